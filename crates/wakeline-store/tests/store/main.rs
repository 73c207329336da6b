//! Every test here runs on SQLite and on a real PostgreSQL.
#![cfg(test)]

/// Makes two tests of each function, which takes a fresh [`Database`].
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod on_sqlite {
            $(#[test] fn $test() { super::$test(&crate::database::Database::sqlite()) })+
        }
        mod on_postgres {
            $(#[test] fn $test() { super::$test(&crate::database::Database::postgres()) })+
        }
    };
}

mod budgets;
mod calibration;
mod database;
mod declarations;
mod explorer;
mod facts;
mod governance;
mod ingest;
mod mirror;
mod people;
mod poison;
mod replicas;
mod resumed;
mod retention;
mod schema;
mod sources;
mod spend;
mod spool;
mod sub_agents;
mod tallies;
mod warehouse;
mod worker;
