//! The last 60 days, which are all that a query reads, go through the store's ingest. The time before them is
//! filled with copies, so that tables and indexes have their full size.

use std::time::Duration;

use wakeline_core::OwnerId;
use wakeline_store::{Retention, Store};

use crate::fleet::{NOW, ORGANISATIONS, RECENT};
use crate::sql::Sql;
use crate::{FULL_SIZE, Result, baseline};

const BATCHES: u64 = 60;
/// Each copy lies this many days before the next, and so outside every window.
const COPY_DAYS: u64 = 62;

/// Gives how many it stored.
pub fn recent(store: &Store, sql: &Sql, size: u64) -> Result<u64> {
    // As on a running server, old hourly buckets are not kept.
    let usage = Duration::from_hours(24 * 1000);
    store.purge(&Retention { request_logs: usage, usage, reports: usage, queue: usage }, NOW)?;
    let emails: Vec<_> =
        ORGANISATIONS.iter().flat_map(|one| (0..one.users).map(|user| one.email(user))).collect();
    store
        .name_owners(&Vec::from_iter(emails.iter().map(|email| (OwnerId::of_user(email), email.as_str()))))?;
    if sql.is_postgres() {
        baseline::create(sql)?;
    }
    let mut stored = 0;
    for batch in 0..BATCHES {
        let sessions = ORGANISATIONS.iter().flat_map(|organisation| {
            let count = organisation.sessions * size / FULL_SIZE;
            (count * batch / BATCHES..count * (batch + 1) / BATCHES).map(move |number| {
                organisation.session(number, NOW - RECENT + RECENT.mul_f64(number as f64 / count as f64))
            })
        });
        let (records, rows): (Vec<_>, Vec<_>) = sessions.unzip();
        stored += (records.len() - store.ingest(&records)?.len()) as u64;
        if sql.is_postgres() {
            sql.run(&format!("INSERT INTO workflows VALUES {}", rows.join(", ")))?;
            // Autovacuum would do this, in the time that such growth really takes.
            if [0, 4].contains(&batch) {
                sql.run("ANALYZE")?;
            }
        }
    }
    Ok(stored)
}

pub fn history(sql: &Sql, recent: u64, size: u64) -> Result<()> {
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
             WHERE state = 'open' LIMIT {limit}"
        ))?;
        sql.run(&format!(
            "INSERT INTO governance_buckets SELECT {id}, 0, started_at - {shift}, is_external, sums, instances
             FROM governance_buckets WHERE length(id) = 16 AND is_hourly = 0"
        ))?;
        if sql.is_postgres() {
            let (columns, from) = (baseline::COLUMNS, NOW - RECENT);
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
