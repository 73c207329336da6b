//! What a copy of a whole database needs: its tables, and SQLite files outside a pool.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::Tx;
use super::sqlite::Sqlite;
use crate::transfer::Obstacle;
use crate::{Error, Result};

/// Long enough for a short command to end. A server never lets go.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const COLUMNS: &str = "
    SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.rowid, c.cid";

pub struct Table {
    pub name: String,
    pub columns: Vec<(String, Kind)>,
}

#[derive(Clone, Copy, strum::EnumString)]
pub enum Kind {
    #[strum(serialize = "BIGINT")]
    Int,
    #[strum(serialize = "TEXT")]
    Text,
    #[strum(serialize = "BLOB")]
    Bytes,
}

impl Table {
    /// The tables that `migrations` make, found by running them. A live database may also hold other programs'.
    pub fn all(migrations: &[&str]) -> Result<Vec<Self>> {
        let mut scratch = Tx::on(Connection::open_in_memory()?);
        migrations.iter().try_for_each(|migration| scratch.define(migration))?;
        let mut tables = Vec::<Self>::new();
        scratch.query(COLUMNS, [], |row| {
            let [name, column] = [row.text(0)?, row.text(1)?].map(|text| text.unwrap_or_default().to_owned());
            let column = (column, row.parsed(2)?.ok_or_else(|| Error::encoding("a column has no type"))?);
            match tables.last_mut().filter(|table| table.name == name) {
                Some(table) => table.columns.push(column),
                None => tables.push(Self { name, columns: vec![column] }),
            }
            Ok(())
        })?;
        Ok(tables)
    }
}

/// Sees one snapshot, and leaves the file as it is.
pub fn read_file<T>(path: &Path, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
    let mut tx = Tx::on(Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?);
    tx.script("BEGIN")?;
    work(&mut tx)
}

/// Fails if any other connection has the file open, also one that is idle.
pub fn write_file_alone<T>(path: &Path, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_TIMEOUT)?;
    let begin = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768; BEGIN EXCLUSIVE";
    connection.execute_batch(begin).map_err(|error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => Obstacle::InUse.into(),
        _ => Error::from(error),
    })?;
    let mut tx = Tx::on(connection);
    work(&mut tx).and_then(|value| tx.script("COMMIT").map(|()| value))
}

impl Tx {
    /// PostgreSQL would plan its first queries as if the table were still empty.
    pub fn note_filled(&mut self, table: &Table) -> Result<()> {
        match self {
            Self::Sqlite(_) => Ok(()),
            Self::Postgres(_) => self.script(&format!("ANALYZE {}", table.name)),
        }
    }

    fn on(connection: Connection) -> Self {
        Self::Sqlite(Box::new(Sqlite(connection)))
    }
}
