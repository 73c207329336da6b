//! How far analysis is behind.

use crate::db::params;
use crate::{Result, Store};

/// In sessions.
pub struct Backlog {
    pub queued: i64,
    pub failed: i64,
}

impl Store {
    pub fn backlog(&self) -> Result<Backlog> {
        self.pool.read(|tx| {
            let sql = "SELECT count(*) FROM analysis_jobs WHERE state = ?1";
            let counts =
                tx.query_each(sql, ["queued", "leased", "failed"].map(|state| params![state]), |row| {
                    row.int(0)
                })?;
            Ok(Backlog { queued: counts[0] + counts[1], failed: counts[2] })
        })
    }
}
