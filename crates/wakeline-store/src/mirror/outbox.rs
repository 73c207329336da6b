//! The keys of the rows that have changed, in the order of their commits.
//!
//! The table and its triggers exist only while there is a mirror. So they cost nothing without one, and with one they
//! catch every process's changes, whatever its configuration.

use std::time::Duration;

use super::progress::Progress;
use super::tables::{Key, TABLES, Table};
use crate::db::{Trigger, Tx, params};
use crate::{Error, Result, Store};

/// Older changes are dropped, and the mirror then has to be filled again.
pub const CAPACITY: u64 = 2_000_000;
/// A mirror that leaves a change waiting this long is taken to be gone.
const PATIENCE: Duration = Duration::from_hours(7 * 24);
const OUR_TRIGGERS: &str = "mirror_%";

#[derive(Default)]
pub struct Backlog {
    /// The number of the last change that waits, or 0.
    pub last: i64,
    /// Of the first one.
    pub age: Duration,
}

pub struct Change {
    pub number: i64,
    pub table: String,
    pub key: Key,
}

impl Store {
    /// Stops noting changes for a mirror, and says whether they were being noted.
    pub fn forget_mirror(&self) -> Result<bool> {
        self.pool.write(|tx| {
            let was_open = tx.has_table("mirror_outbox")?;
            close(tx).and_then(|()| Progress::delete(tx)).map(|()| was_open)
        })
    }

    /// Also when the outbox was dropped by hand, since its triggers then make every write fail. Retention goes on
    /// whether or not this works.
    pub(crate) fn forget_absent_mirror(&self) {
        let cause = self.pool.read(|tx| {
            Ok(match backlog(tx)? {
                Some(backlog) => (backlog.age > PATIENCE).then_some("nothing was copied for a week"),
                None => (!tx.triggers(OUR_TRIGGERS)?.is_empty()).then_some("a part of the outbox is missing"),
            })
        });
        if let Ok(Some(cause)) = cause
            && self.forget_mirror().is_ok()
        {
            tracing::warn!("changes are no longer noted for ClickHouse, since {cause}");
        }
    }
}

/// Leaves it open and empty. Gives a number that is below those of all later changes.
pub fn start_over(tx: &mut Tx) -> Result<i64> {
    if !is_open(tx)? {
        close(tx)?;
        let (serial_key, now) = (tx.serial_key(), tx.now());
        tx.define(&format!(
            "CREATE TABLE mirror_outbox (number {serial_key}, source TEXT NOT NULL, id BYTEA, parts TEXT,
                noted_at BIGINT NOT NULL DEFAULT ({now}))"
        ))?;
        triggers().try_for_each(|trigger| tx.add_trigger(&trigger))?;
    }
    let sql = "INSERT INTO mirror_outbox (source) VALUES ('') RETURNING number";
    let number = tx.query_one(sql, [], |row| row.int(0))?.ok_or_else(|| Error::encoding("no number"))?;
    tx.execute("DELETE FROM mirror_outbox", []).map(|()| number)
}

/// `None` if it is not open.
pub fn backlog(tx: &mut Tx) -> Result<Option<Backlog>> {
    if !is_open(tx)? {
        return Ok(None);
    }
    let sql = format!(
        "SELECT (SELECT max(number) FROM mirror_outbox), {} - noted_at FROM mirror_outbox ORDER BY number LIMIT 1",
        tx.now()
    );
    let backlog = tx.query_one(&sql, [], |row| {
        Ok(Backlog { last: row.int(0)?, age: Duration::from_millis(row.int(1)?.try_into().unwrap_or(0)) })
    })?;
    Ok(Some(backlog.unwrap_or_default()))
}

pub fn after(tx: &mut Tx, number: i64, limit: usize) -> Result<Vec<Change>> {
    let sql =
        "SELECT number, source, id, parts FROM mirror_outbox WHERE number > ?1 ORDER BY number LIMIT ?2";
    tx.query(sql, params![number, limit as u64], |row| {
        let key = row.bytes(2)?.or(row.text(3)?.map(str::as_bytes)).unwrap_or_default().into();
        Ok(Change { number: row.int(0)?, table: row.text(1)?.unwrap_or_default().into(), key })
    })
}

pub fn trim(tx: &mut Tx, applied: i64) -> Result<()> {
    tx.execute("DELETE FROM mirror_outbox WHERE number <= ?1", params![applied])
}

/// A database that was moved or restored may have come without its triggers.
fn is_open(tx: &mut Tx) -> Result<bool> {
    let found = tx.triggers(OUR_TRIGGERS)?;
    Ok(triggers().all(|trigger| found.contains(&trigger.name)))
}

fn close(tx: &mut Tx) -> Result<()> {
    tx.triggers(OUR_TRIGGERS)?.iter().try_for_each(|name| tx.drop_trigger(name))?;
    tx.define("DROP TABLE IF EXISTS mirror_outbox")
}

fn triggers() -> impl Iterator<Item = Trigger> {
    let bound = Trigger {
        name: "mirror_bound".into(),
        after: "INSERT ON mirror_outbox".into(),
        when: "NEW.number % 1000 = 0",
        statement: format!("DELETE FROM mirror_outbox WHERE number <= NEW.number - {CAPACITY}"),
    };
    let events = [("insert", "NEW"), ("update", "NEW"), ("delete", "OLD")];
    TABLES.iter().flat_map(move |table| events.map(|(event, row)| noting(table, event, row))).chain([bound])
}

fn noting(table: &Table, event: &str, row: &str) -> Trigger {
    let (name, column) = (table.name, if table.key().len() == 1 { "id" } else { "parts" });
    Trigger {
        name: format!("mirror_{name}_{event}"),
        after: format!("{event} ON {name}"),
        when: "TRUE",
        statement: format!(
            "INSERT INTO mirror_outbox (source, {column}) VALUES ('{name}', {})",
            table.key_of(row)
        ),
    }
}
