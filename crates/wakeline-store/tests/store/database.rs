//! A database of a test's own.

use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;
use tokio_postgres::{NoTls, SimpleQueryMessage};
use wakeline_analysis::price::PriceTerms;
use wakeline_core::Credential;
use wakeline_store::{Location, Store};

pub struct Database {
    pub location: Location,
    pub folder: TempDir,
}

impl Database {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self { location: Location::Sqlite(folder.path().join("test.db")), folder }
    }

    pub fn postgres() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let url =
            std::env::var("WAKELINE_TEST_POSTGRES").expect("`scripts/test` starts PostgreSQL and sets this");
        let name = format!("test_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::SeqCst));
        let own = format!("{url}?application_name={name}&options=-csearch_path%3D{name}");
        let database =
            Self { location: Location::Postgres(Credential::new(own)), folder: TempDir::new().unwrap() };
        database.sql(&format!("DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}"));
        database
    }

    pub fn open(&self) -> Store {
        Store::open(self.location.clone(), PriceTerms::default()).unwrap()
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.location, Location::Sqlite(_))
    }

    /// Runs SQL past the store, and gives the first column of its rows.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        match &self.location {
            Location::Sqlite(path) => {
                let connection = rusqlite::Connection::open(path).unwrap();
                let mut statement = connection.prepare(sql).unwrap();
                let text = |row: &rusqlite::Row<'_>| {
                    row.get(0).or_else(|_| row.get::<_, i64>(0).map(|n| n.to_string()))
                };
                statement.query_map([], text).unwrap().map(Result::unwrap).collect()
            }
            Location::Postgres(url) => {
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                    let (client, connection) = tokio_postgres::connect(url.expose(), NoTls).await.unwrap();
                    tokio::spawn(connection);
                    let first = |message: &SimpleQueryMessage| match message {
                        SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
                        _ => None,
                    };
                    client.simple_query(sql).await.unwrap().iter().filter_map(first).collect()
                })
            }
        }
    }

    pub fn count(&self, table: &str) -> usize {
        self.sql(&format!("SELECT count(*) FROM {table}"))[0].parse().unwrap()
    }
}
