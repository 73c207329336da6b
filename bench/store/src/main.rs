//! What the benchmark cannot do from outside: store a past, and purge as of a day to come. It prints its figures as
//! JSON. Being a program of its own, it keeps the product's code out of the load generator.

mod fleet;
mod sql;
mod traffic;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use serde_json::{Value, json};
use wakeline_core::{Clock, Credential, Time};
use wakeline_store::{Location, Retention, Store};

use crate::sql::Sql;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Options {
    /// `sqlite://FILE` or `postgres://…`
    database: String,
    #[command(subcommand)]
    job: Job,
}

#[derive(Subcommand)]
enum Job {
    /// Stores a month of sessions of 500 users, and leaves them to the worker
    Traffic { sessions: u64, turns: u64 },
    /// Adds sessions of 500, 1,000 and 10,000 requests, both open and idle, and this many MCP calls
    Outliers { mcp_calls: u64 },
    /// Stores two organisations' sessions, and on PostgreSQL counts them with GitLab's queries
    Fleet { sessions: u64 },
    /// Lets everything expire
    Purge,
}

fn main() -> Result<()> {
    let Options { database, job } = Options::parse();
    let location = match database.strip_prefix("sqlite://") {
        Some(file) => Location::Sqlite(file.into()),
        None => Location::Postgres(Credential::new(database)),
    };
    let store = Store::open(location.clone(), Default::default())?;
    let (sql, now) = (Sql::open(&location)?, Clock::system().now());
    let figures = match job {
        Job::Traffic { sessions, turns } => traffic::month(&store, &sql, [sessions, turns], now),
        Job::Outliers { mcp_calls } => traffic::outliers(&store, mcp_calls, now),
        Job::Fleet { sessions } => fleet::fill_and_count(&store, &sql, sessions, now),
        Job::Purge => purge(&store, &sql, now),
    };
    Ok(writeln!(io::stdout(), "{}", figures?)?)
}

/// The time leaves out the pauses that a server makes between batches.
fn purge(store: &Store, sql: &Sql, now: Time) -> Result<Value> {
    let bytes = sql.number(match sql.is_postgres() {
        true => "pg_database_size(current_database())",
        false => "(SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)",
    })?;
    let later = now + Duration::from_hours(24 * 365);
    while store.finalize_idle(false, later)? > 0 {}
    let (mut batches, mut has_more) = (Vec::new(), true);
    while has_more {
        let started = Instant::now();
        has_more = store.purge(&Retention::default(), later)?;
        batches.push(started.elapsed().as_secs_f64());
    }
    for table in ["sessions", "requests", "request_logs", "blocks", "reports", "mcp_calls"] {
        ensure!(sql.number(&format!("(SELECT count(*) FROM {table})"))? == 0, "the purge left some {table}");
    }
    let longest = batches.iter().copied().fold(0.0, f64::max);
    Ok(json!({ "bytes": bytes, "seconds": batches.iter().sum::<f64>(), "longest_ms": longest * 1000.0 }))
}
