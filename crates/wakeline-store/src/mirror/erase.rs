//! A deleted row is only hidden at first. This removes its earlier versions, and then the row that hides them.

use std::time::{Duration, Instant};

use super::server::TIMEOUT;
use super::tables::{OWNERS, TABLES, Table};
use super::{Mirror, schema};
use crate::Result;

/// For rewriting one partition.
const REWRITE_TIMEOUT: Duration = Duration::from_hours(1);

impl Mirror {
    /// `None` if another process is erasing, or if the tables are about to be made anew.
    pub(super) fn erase(&self, only_after_an_owner: bool) -> Result<Option<()>> {
        let erased = self.pool.alone("erase", || {
            let position = self.measure()?;
            let agrees = self.agrees_with(position.as_ref(), Instant::now() + TIMEOUT)?;
            let Some(version) = position.filter(|_| agrees).map(|at| at.progress.finished()) else {
                return Ok(None);
            };
            if !only_after_an_owner || !self.partitions(&TABLES[OWNERS], version)?.is_empty() {
                // The owner goes last, so that an erasure that was interrupted is taken up again.
                TABLES.iter().rev().try_for_each(|table| self.erase_from(table, version))?;
            }
            Ok(Some(()))
        });
        erased.map(Option::flatten)
    }

    fn erase_from(&self, table: &Table, version: i64) -> Result<()> {
        let (name, partitions) = (self.server.name_of(table), self.partitions(table, version)?);
        let run = |sql: String| {
            let query = self.server.query(&sql).with_setting("optimize_throw_if_noop", "1");
            // On every replica, before the next statement.
            let query = query.with_setting("alter_sync", "2").with_setting("mutations_sync", "2");
            self.server.execute(query, REWRITE_TIMEOUT)
        };
        if !partitions.is_empty() {
            // An insert that came late would bring back a row, with nothing left to hide it.
            run(format!(
                "ALTER TABLE {name} DROP CONSTRAINT is_current, ADD {}",
                schema::fence(version + 1)
            ))?;
        }
        partitions.iter().try_for_each(|id| {
            run(format!("OPTIMIZE TABLE {name} PARTITION ID '{id}' FINAL"))?;
            run(format!("ALTER TABLE {name} DELETE IN PARTITION ID '{id}' WHERE {}", hides(table, version)))
        })
    }

    fn partitions(&self, table: &Table, version: i64) -> Result<Vec<String>> {
        let (name, hides) = (self.server.name_of(table), hides(table, version));
        let query = self.server.query(&format!("SELECT DISTINCT _partition_id FROM {name} WHERE {hides}"));
        self.server.rows(query.with_setting("final", "0"), Instant::now() + TIMEOUT, |row| {
            Ok(row.text(0)?.unwrap_or_default().into())
        })
    }
}

fn hides(table: &Table, version: i64) -> String {
    format!("is_deleted AND version <= {version} AND NOT ({})", schema::is_mark(table))
}
