//! Jobs that only one process should do at a time.

use std::fs::{File, TryLockError};

use super::{Location, Pool, params};
use crate::{Error, Result};

impl Pool {
    /// `None` if someone else is doing `job`. Writers are not held up, and a crash frees the job at once.
    pub fn alone<T>(&self, job: &str, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        match &self.location {
            Location::Sqlite(path) => {
                let mut path = path.as_os_str().to_owned();
                path.push(format!("-{job}"));
                let turn = File::create(&path).map_err(Error::at(&path))?;
                match turn.try_lock() {
                    Ok(()) => work().map(Some),
                    Err(TryLockError::WouldBlock) => Ok(None),
                    Err(TryLockError::Error(cause)) => Err(Error::at(path)(cause)),
                }
            }
            Location::Postgres(_) => self.read(|tx| {
                let sql =
                    "SELECT 1 WHERE pg_try_advisory_xact_lock(hashtext(current_schema()), hashtext(?1))";
                tx.query_one(sql, params![job], |_| Ok(()))?.map(|()| work()).transpose()
            }),
        }
    }
}
