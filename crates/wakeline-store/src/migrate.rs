//! Brings a database's schema up to date. Processes that race take turns, and all but one find nothing to do.

use crate::db::{Pool, Tx};
use crate::{Error, Obstacle, Result, settings};

/// A database's format is the number of these that it has had.
const MIGRATIONS: [&str; 1] = [include_str!("../migrations/0001_first.sql")];
const FORMAT: &str = "format";
/// Set in a file whose rows have gone to another database.
pub const MOVED: &str = "moved";
/// Another process's migration may hold the writers' lock for longer than one wait lasts.
const WAITS: usize = 6;

pub fn run(pool: &Pool) -> Result<()> {
    if pool.read(pending)?.is_empty() {
        return Ok(());
    }
    let migrate = || {
        pool.write(|tx| {
            pending(tx)?.iter().try_for_each(|migration| tx.define(migration))?;
            settings::set(tx, FORMAT, &MIGRATIONS.len().to_string())
        })
    };
    (1..WAITS)
        .map(|_| migrate())
        .find(|done| !done.as_ref().is_err_and(Error::is_locked))
        .unwrap_or_else(migrate)
}

fn pending(tx: &mut Tx) -> Result<&'static [&'static str]> {
    let found = applied(tx)?.len();
    if found > 0 && settings::get(tx, MOVED)?.is_some() {
        return Err(Obstacle::Moved.into());
    }
    Ok(&MIGRATIONS[found..])
}

pub fn applied(tx: &mut Tx) -> Result<&'static [&'static str]> {
    let stored = if tx.has_table("settings")? { settings::get(tx, FORMAT)? } else { None };
    let found: usize = stored.map_or(Ok(0), |format| format.parse()).map_err(Error::encoding)?;
    MIGRATIONS.get(..found).ok_or(Error::Newer { found, known: MIGRATIONS.len() })
}
