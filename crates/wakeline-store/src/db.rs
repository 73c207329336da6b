//! Connections and transactions. This is all that knows of two engines.
//!
//! Queries number their parameters `?1`, `?2`, and use three types: BIGINT, TEXT and BYTEA.

mod alone;
mod postgres;
mod sqlite;
mod triggers;
mod value;

use std::path::PathBuf;

use parking_lot::Mutex;
use wakeline_core::Credential;

use self::postgres::Postgres;
use self::sqlite::Sqlite;
pub use self::triggers::Trigger;
pub use self::value::{Param, Row, packed};
use crate::Result;

const MAX_IDLE_CONNECTIONS: usize = 4;

#[derive(Clone, Debug)]
pub enum Location {
    Sqlite(PathBuf),
    /// A URL, which may hold a password.
    Postgres(Credential),
}

/// `params![a, b]` converts each value to a [`Param`].
macro_rules! params {
    ($($value:expr),* $(,)?) => { [$($crate::db::Param::from($value)),*] };
}
pub(crate) use params;

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    /// A write whose commit does not wait for the disk.
    Redoable,
}

pub struct Pool {
    location: Location,
    idle: Mutex<Vec<Tx>>,
}

impl Pool {
    pub fn new(location: Location) -> Self {
        Self { location, idle: Mutex::default() }
    }

    /// Sees one snapshot, and never waits for a writer.
    pub fn read<T>(&self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Read, work)
    }

    /// Writers take turns, across processes too, so `work` may read and then write without further locks.
    pub fn write<T>(&self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Write, work)
    }

    /// As [`write`](Self::write), for work that what is stored will call for again if a power cut undoes it.
    pub fn write_redoable<T>(&self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Redoable, work)
    }

    fn transact<T>(&self, access: Access, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut tx = self.begin(access)?;
        let result = work(&mut tx).and_then(|value| tx.script("COMMIT").map(|()| value));
        if result.is_ok() || tx.script("ROLLBACK").is_ok() {
            let mut idle = self.idle.lock();
            if idle.len() < MAX_IDLE_CONNECTIONS {
                idle.push(tx);
            }
        }
        result
    }

    fn begin(&self, access: Access) -> Result<Tx> {
        let idle = self.idle.lock().pop();
        if let Some(mut tx) = idle {
            match tx.begin(access) {
                // The server may have closed an idle connection. A new one tells whether it is really away.
                Err(_) if matches!(tx, Tx::Postgres(_)) => {}
                begun => return begun.map(|()| tx),
            }
        }
        let mut tx = match &self.location {
            Location::Sqlite(path) => Tx::Sqlite(Box::new(Sqlite::connect(path)?)),
            Location::Postgres(url) => Tx::Postgres(Box::new(Postgres::connect(url)?)),
        };
        tx.begin(access).map(|()| tx)
    }
}

/// A connection, inside a transaction.
pub enum Tx {
    Sqlite(Box<Sqlite>),
    Postgres(Box<Postgres>),
}

impl Tx {
    pub fn execute<'a>(&mut self, sql: &str, params: impl AsRef<[Param<'a>]>) -> Result<()> {
        self.execute_each(sql, [params])
    }

    /// Runs one statement for each set of parameters, with no round trip between them.
    pub fn execute_each<'a, P: AsRef<[Param<'a>]>>(
        &mut self,
        sql: &str,
        sets: impl IntoIterator<Item = P>,
    ) -> Result<()> {
        self.query_each(sql, sets, |_| Ok(())).map(drop)
    }

    pub fn query<'a, T>(
        &mut self,
        sql: &str,
        params: impl AsRef<[Param<'a>]>,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.query_each(sql, [params], read)
    }

    pub fn query_one<'a, T>(
        &mut self,
        sql: &str,
        params: impl AsRef<[Param<'a>]>,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.query(sql, params, read)?.into_iter().next())
    }

    /// The rows of one query for each set of parameters, all in one list.
    pub fn query_each<'a, P: AsRef<[Param<'a>]>, T>(
        &mut self,
        sql: &str,
        sets: impl IntoIterator<Item = P>,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut sets, mut rows) = (sets.into_iter().peekable(), Vec::new());
        let mut collect = |row: &Row<'_>| read(row).map(|row| rows.push(row));
        match self {
            _ if sets.peek().is_none() => {}
            Self::Sqlite(connection) => connection.run(sql, sets, &mut collect)?,
            Self::Postgres(connection) => connection.run(sql, sets, &mut collect)?,
        }
        Ok(rows)
    }

    /// How many rows an insert should take, down to one. Few sizes, since each is a statement to prepare and to keep.
    pub fn rows_at_once(&self) -> &'static [usize] {
        match self {
            // For more than one, it would copy each page that changes into a journal.
            Self::Sqlite(_) => &[1],
            // A statement costs more than a small row does.
            Self::Postgres(_) => &[32, 4, 1],
        }
    }

    /// Runs statements that define tables, in the engine's own spelling of the types.
    pub fn define(&mut self, schema: &str) -> Result<()> {
        match self {
            Self::Sqlite(_) => self.script(&Sqlite::spell(schema)),
            Self::Postgres(_) => self.script(schema),
        }
    }

    pub fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = match self {
            Self::Sqlite(_) => Sqlite::FIND_TABLE,
            Self::Postgres(_) => Postgres::FIND_TABLE,
        };
        Ok(self.query_one(sql, params![name], |_| Ok(()))?.is_some())
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        self.script(match self {
            Self::Sqlite(_) => Sqlite::begin(access),
            Self::Postgres(_) => Postgres::begin(access),
        })
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.script(sql),
            Self::Postgres(connection) => connection.script(sql),
        }
    }
}
