use std::fs::{self, File};
use std::path::Path;

use rusqlite::Connection;

use super::pool::Timeouts;
use super::{Access, OnRow, Param, Row};
use crate::{Error, Result};

pub struct Sqlite(pub(super) Connection);

impl Sqlite {
    pub const FIND_TABLE: &str = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?1";

    pub fn connect(path: &Path, timeouts: Timeouts) -> Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).map_err(Error::at(folder))?;
        }
        let connection = Connection::open(path)?;
        connection.busy_timeout(timeouts.lock())?;
        connection.set_prepared_statement_cache_capacity(128);
        if connection.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? != "wal" {
            // Two processes that switch a new file to WAL at once would fail, and not wait for each other.
            let mut lock_path = path.as_os_str().to_owned();
            lock_path.push("-setup");
            let _turn = File::create(&lock_path)
                .and_then(|file| file.lock().map(|()| file))
                .map_err(Error::at(&lock_path))?;
            connection.pragma_update(None, "journal_mode", "wal")?;
        }
        // A page that many commits change is copied out of the log once for each checkpoint, so those are 32 MB apart.
        connection.execute_batch("PRAGMA wal_autocheckpoint = 8000")?;
        Ok(Self(connection))
    }

    /// A commit must be on disk before the spool lets go of its records. Many statements that write keep a journal of
    /// their own, which in a file costs more than they do. A read may sort too much for memory.
    pub(super) fn begin(access: Access) -> &'static str {
        match access {
            Access::Read | Access::Lookup => "PRAGMA temp_store = FILE; BEGIN",
            Access::Write => "PRAGMA temp_store = MEMORY; PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
            Access::Redoable => "PRAGMA temp_store = MEMORY; PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
        }
    }

    pub fn spell(schema: &str) -> String {
        schema.replace("BYTEA", "BLOB").replace("/*narrow*/", "WITHOUT ROWID")
    }

    pub fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.execute_batch(sql)?)
    }

    pub(super) fn run(&mut self, sql: &str, sets: &[&[Param<'_>]], on_row: &mut OnRow<'_>) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        for set in sets {
            for (index, param) in (1_usize..).zip(*set) {
                match param {
                    Param::Int(value) => statement.raw_bind_parameter(index, value),
                    Param::Text(value) => statement.raw_bind_parameter(index, value),
                    Param::Id(value) => statement.raw_bind_parameter(index, value),
                    Param::Bytes(value) => statement.raw_bind_parameter(index, value),
                }?;
            }
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                on_row(&Row::Sqlite(row))?;
            }
        }
        Ok(())
    }
}
