//! Copies a whole database: to a backup, from one, or from SQLite to PostgreSQL. The target gets all or nothing.

mod table;

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::db::{self, DEFAULT_TIMEOUT, Pool, Table, Tx, params};
use crate::{Error, Location, Result, migrate, owners, settings};

/// Starting Wakeline once fills these, so rows in them do not make a database worth keeping.
const FILLED_BY_A_START: [&str; 3] = ["settings", "owners", "sign_ins"];
/// Counting a large table takes far longer than any query of a server's.
const TIMEOUT: Duration = Duration::from_hours(1);

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("it is not a Wakeline database")]
    Foreign,
    #[error("the target database is not empty: its table `{0}` has rows")]
    NotEmpty(String),
    #[error("another process has the database open. Stop `wakeline serve` and every `wakeline run` first")]
    InUse,
    #[error("table `{table}` has {expected} rows, but {copied} arrived")]
    Miscount { table: String, expected: i64, copied: i64 },
    #[error("it was moved to PostgreSQL. Set `database.url` to the new database")]
    Moved,
}

/// Copies one snapshot into an empty file, and holds up no writer. Gives the number of rows.
pub fn back_up(source: Location, file: PathBuf) -> Result<u64> {
    patient_pool(source)?.read(|source| fill(Location::Sqlite(file), source))
}

pub fn restore(file: &Path, target: Location) -> Result<u64> {
    db::read_file(file, |source| fill(target, source))
}

/// Nothing else may have `file` open. Afterwards nothing can, so no record can be left behind in it.
pub fn move_out(file: &Path, target: Location) -> Result<u64> {
    db::write_file_alone(file, |source| {
        let rows = fill(target, source)?;
        settings::set(source, migrate::MOVED, "").map(|()| rows)
    })
}

fn fill(target: Location, source: &mut Tx) -> Result<u64> {
    match target {
        Location::Sqlite(file) => db::write_file_alone(&file, |target| copy(source, target)),
        server => patient_pool(server)?.write(|target| copy(source, target)),
    }
}

/// A database that is away is still found out in the usual time.
fn patient_pool(location: Location) -> Result<Pool> {
    Pool::closed(location.clone(), DEFAULT_TIMEOUT).twin().read(|_| Ok(()))?;
    Ok(Pool::closed(location, TIMEOUT).twin())
}

/// The target gets the source's format, and is brought up to date when it is next opened.
fn copy(source: &mut Tx, target: &mut Tx) -> Result<u64> {
    let schema = migrate::applied(source)?;
    if schema.is_empty() {
        return Err(Obstacle::Foreign.into());
    }
    clear(target)?;
    schema.iter().try_for_each(|migration| target.define(migration))?;
    let rows =
        Table::all(schema)?.iter().map(|table| table::copy(table, source, target)).sum::<Result<u64>>()?;
    target.execute("DELETE FROM settings WHERE name = ?1", params![migrate::MOVED])?;
    owners::forget_imports(target).map(|()| rows)
}

/// Drops the tables of a database that has recorded nothing.
fn clear(target: &mut Tx) -> Result<()> {
    Table::all(migrate::applied(target)?)?.into_iter().try_for_each(|Table { name, .. }| {
        let any_row = target.query_one(&format!("SELECT 1 FROM {name} LIMIT 1"), params![], |_| Ok(()))?;
        if any_row.is_some() && !FILLED_BY_A_START.contains(&name.as_str()) {
            return Err(Error::from(Obstacle::NotEmpty(name)));
        }
        target.define(&format!("DROP TABLE {name}"))
    })
}
