//! The last 60 days, which are all that a query reads, go through the store's ingest. The time before them is
//! filled with copies, so that tables and indexes have their full size.

use std::time::Duration;

use anyhow::Result;
use wakeline_core::Time;
use wakeline_store::{Retention, Store};

use super::{FULL_SIZE, ORGANISATIONS, RECENT, baseline};
use crate::sql::Sql;
use crate::traffic::{ingest, name_users};

const BATCHES: u64 = 60;
/// Each copy lies this many days before the next, and so outside every window.
const COPY_DAYS: u64 = 62;

/// Gives how many it stored.
pub fn recent(store: &Store, sql: &Sql, size: u64, now: Time) -> Result<u64> {
    // As on a running server, old hourly buckets are not kept.
    let usage = Duration::from_hours(24 * 1000);
    store.purge(&Retention { request_logs: usage, usage, reports: usage, queue: usage }, now)?;
    name_users(store, ORGANISATIONS.iter().flat_map(|one| (0..one.users).map(|user| one.email(user))))?;
    if sql.is_postgres() {
        baseline::create(sql)?;
    }
    let mut stored = 0;
    for batch in 0..BATCHES {
        let sessions = ORGANISATIONS.iter().flat_map(|organisation| {
            let count = organisation.sessions * size / FULL_SIZE;
            (count * batch / BATCHES..count * (batch + 1) / BATCHES).map(move |number| {
                organisation.session(number, now - RECENT + RECENT.mul_f64(number as f64 / count as f64))
            })
        });
        let (records, rows): (Vec<_>, Vec<_>) = sessions.unzip();
        ingest(store, &records)?;
        stored += records.len() as u64;
        if sql.is_postgres() {
            sql.run(&format!("INSERT INTO workflows VALUES {}", rows.join(", ")))?;
        }
        sql.analyze_after(batch)?;
    }
    // This leaves the server's worker nothing to do while answers are timed.
    while store.finalize_idle(false, now)? > 0 {}
    Ok(stored)
}

pub fn history(sql: &Sql, recent: u64, size: u64, now: Time) -> Result<()> {
    let indexes = sql.run(match sql.is_postgres() {
        true => "SET maintenance_work_mem = '512MB';
                 SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'sessions' AND indexname NOT LIKE '%pkey'",
        false => "SELECT name, sql FROM sqlite_schema WHERE type = 'index' AND tbl_name = 'sessions' AND sql IS NOT NULL",
    })?;
    for index in &indexes {
        sql.run(&format!("DROP INDEX {}", index[0]))?;
    }
    for copy in 1..size.div_ceil(recent) {
        let (days, limit) = (copy * COPY_DAYS, recent.min(size - copy * recent));
        let shift = days * 86_400_000;
        let id = match sql.is_postgres() {
            true => format!("'\\x{copy:02x}'::BYTEA || id"),
            false => format!("unhex('{copy:02x}' || hex(id))"),
        };
        let same = "conversation, variant, owner_id, caller, agent, external_id, request_count, active_ms, watermark,
                    instance, bypasses_gateway, facts";
        sql.run(&format!(
            "INSERT INTO sessions (id, started_at, ended_at, state, {same})
             SELECT {id}, started_at - {shift}, ended_at - {shift}, 'finalized', {same} FROM sessions
             WHERE length(id) = 16 LIMIT {limit}"
        ))?;
        sql.run(&format!(
            "INSERT INTO governance_buckets SELECT {id}, 0, started_at - {shift}, is_external, sums, instances
             FROM governance_buckets WHERE length(id) = 16 AND is_hourly = 0"
        ))?;
        if sql.is_postgres() {
            let (columns, from) = (baseline::COLUMNS, now - RECENT);
            sql.run(&format!(
                "INSERT INTO workflows SELECT {columns}, created_at - interval '{days} days' FROM workflows
                 WHERE created_at >= '{from}' LIMIT {limit}"
            ))?;
        }
    }
    for index in &indexes {
        sql.run(&index[1])?;
    }
    if sql.is_postgres() {
        baseline::index(sql)?;
        sql.run("VACUUM ANALYZE")?;
    }
    Ok(())
}
