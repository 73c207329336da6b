//! A month of a busy gateway's traffic.

mod exchange;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use wakeline_core::{McpCall, Name, Origin, Outcome, OwnerId, Record, RequestId, Time};
use wakeline_store::Store;

use self::exchange::exchange;
use crate::sql::Sql;

/// Sessions in progress at once.
const CONCURRENT: u64 = 200;
const BATCH: u64 = 1000;
const HOUR: Duration = Duration::from_hours(1);
const MONTH: Duration = Duration::from_hours(30 * 24);

/// `sessions` is a multiple of [`CONCURRENT`].
pub fn month(store: &Store, sql: &Sql, [sessions, turns]: [u64; 2], now: Time) -> Result<Value> {
    let (requests, wave, start) = (sessions * turns, CONCURRENT * turns, now - MONTH - HOUR);
    let turn = |n: u64| {
        let at = start
            + MONTH.mul_f64((n / wave * wave) as f64 / requests as f64)
            + Duration::from_millis(n % wave * 50);
        exchange(n, n / wave * CONCURRENT + n % CONCURRENT, n % wave / CONCURRENT, at, None)
    };
    name_users(store, (0..500).map(|user| format!("user{user}@example.com")))?;
    let mut ingesting = Duration::ZERO;
    for first in (0..requests).step_by(BATCH as usize) {
        let batch: Vec<_> = (first..requests.min(first + BATCH)).flat_map(turn).collect();
        let started = Instant::now();
        ingest(store, &batch)?;
        ingesting += started.elapsed();
        sql.analyze_after(first / BATCH)?;
    }
    let [from, before] = [12, 14].map(|days| start + HOUR * 24 * days);
    let two_days = format!("started_from={from}&started_before={before}");
    Ok(json!({ "seconds": ingesting.as_secs_f64(), "two_days": two_days }))
}

/// The sessions are named like `open-500` and `finalized-500`.
pub fn outliers(store: &Store, mcp_calls: u64, now: Time) -> Result<Value> {
    let mut requests = 0;
    for (state, start) in [("finalized", now - HOUR), ("open", now - HOUR / 60)] {
        for length in [500, 1000, 10_000] {
            let (name, session) = (Name::new(&format!("{state}-{length}")), u64::MAX - requests);
            let turn = |turn| {
                exchange(session - turn, session, turn, start + Duration::from_millis(turn), Some(&name))
            };
            ingest(store, &Vec::from_iter((0..length).flat_map(turn)))?;
            requests += length;
        }
    }
    let call = |number: u64| {
        let at = now - MONTH.mul_f64(number as f64 / mcp_calls as f64);
        Record::McpCall(Box::new(McpCall {
            id: RequestId::new(at, number),
            origin: Origin {
                owner: OwnerId::of_user(&format!("user{}@example.com", number % 500)),
                ..Origin::default()
            },
            server: "tracker".into(),
            tool: "search".into(),
            started_at: at,
            ended_at: at,
            outcome: Outcome::Succeeded,
            ..McpCall::default()
        }))
    };
    Vec::from_iter((0..mcp_calls).map(call))
        .chunks(BATCH as usize)
        .try_for_each(|batch| ingest(store, batch))?;
    Ok(json!({ "requests": requests }))
}

pub fn name_users(store: &Store, emails: impl Iterator<Item = String>) -> Result<()> {
    let emails = Vec::from_iter(emails);
    Ok(store
        .name_owners(&Vec::from_iter(emails.iter().map(|email| (OwnerId::of_user(email), email.as_str()))))?)
}

pub fn ingest(store: &Store, records: &[Record]) -> Result<()> {
    ensure!(store.ingest(records)?.is_empty(), "the store set records aside");
    Ok(())
}
