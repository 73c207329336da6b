//! A connection past the store.

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};
use wakeline_store::Location;

pub enum Sql {
    Sqlite(rusqlite::Connection),
    Postgres(Client, Runtime),
}

impl Sql {
    pub fn open(location: &Location) -> Result<Self> {
        match location {
            Location::Sqlite(file) => Ok(Self::Sqlite(rusqlite::Connection::open(file)?)),
            Location::Postgres(url) => {
                let runtime = Builder::new_current_thread().enable_all().build()?;
                let (client, connection) = runtime.block_on(tokio_postgres::connect(url.expose(), NoTls))?;
                runtime.spawn(connection);
                Ok(Self::Postgres(client, runtime))
            }
        }
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(..))
    }

    pub fn number(&self, expression: &str) -> Result<u64> {
        Ok(self.run(&format!("SELECT CAST({expression} AS TEXT)"))?.concat().concat().parse()?)
    }

    /// Autovacuum would do this early on, in the time that such growth really takes.
    pub fn analyze_after(&self, batch: u64) -> Result<()> {
        if self.is_postgres() && [0, 4].contains(&batch) {
            self.run("ANALYZE")?;
        }
        Ok(())
    }

    /// Runs one statement, whose columns must be text on SQLite.
    pub fn run(&self, sql: &str) -> Result<Vec<Vec<String>>> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare(sql)?;
                let columns = statement.column_count();
                let rows =
                    statement.query_map([], |row| (0..columns).map(|column| row.get(column)).collect())?;
                Ok(rows.collect::<rusqlite::Result<_>>()?)
            }
            Self::Postgres(client, runtime) => {
                let texts = |message: &SimpleQueryMessage| match message {
                    SimpleQueryMessage::Row(row) => Some(
                        (0..row.len()).map(|column| row.get(column).unwrap_or_default().into()).collect(),
                    ),
                    _ => None,
                };
                Ok(runtime.block_on(client.simple_query(sql))?.iter().filter_map(texts).collect())
            }
        }
    }
}
