//! Connections and transactions. This is all that knows of two engines.
//!
//! Queries number their parameters `?1`, `?2`, and use three types: BIGINT, TEXT and BYTEA.

mod alone;
mod pool;
mod postgres;
mod sqlite;
mod triggers;
mod value;
mod whole;

use std::path::PathBuf;

use wakeline_core::Credential;

pub use self::pool::{DEFAULT_TIMEOUT, Pool};
use self::postgres::Postgres;
use self::sqlite::Sqlite;
pub use self::triggers::Trigger;
pub use self::value::{Param, Row, packed};
pub use self::whole::{Kind, Table, read_file, write_file_alone};
use crate::Result;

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

type OnRow<'a> = dyn FnMut(&Row<'_>) -> Result<()> + 'a;

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    /// A read of a few rows by their keys.
    Lookup,
    Write,
    /// A write whose commit does not wait for the disk.
    Redoable,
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
        let (sets, mut rows) = (Vec::from_iter(sets), Vec::new());
        let sets = Vec::from_iter(sets.iter().map(P::as_ref));
        self.run(sql, &sets, &mut |row| read(row).map(|row| rows.push(row)))?;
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
            Self::Postgres(connection) => connection.define(schema),
        }
    }

    pub fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = match self {
            Self::Sqlite(_) => Sqlite::FIND_TABLE,
            Self::Postgres(_) => Postgres::FIND_TABLE,
        };
        Ok(self.query_one(sql, params![name], |_| Ok(()))?.is_some())
    }

    /// Not generic, or each query would have its own copy of both drivers.
    fn run(&mut self, sql: &str, sets: &[&[Param<'_>]], on_row: &mut OnRow<'_>) -> Result<()> {
        match self {
            _ if sets.is_empty() => Ok(()),
            Self::Sqlite(connection) => connection.run(sql, sets, on_row),
            Self::Postgres(connection) => connection.run(sql, sets, on_row),
        }
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.script(Sqlite::begin(access)),
            Self::Postgres(connection) => connection.begin(access),
        }
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.script(sql),
            Self::Postgres(connection) => connection.script(sql),
        }
    }
}
