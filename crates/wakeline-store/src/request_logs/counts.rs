//! Daily counts of requests, so that an exact total of logs does not read them all.
//!
//! Every request is stored with a log, and only retention takes the log alone. So the counts are also those of the
//! logs, on the days that retention has never reached.

use std::collections::BTreeMap;

use wakeline_analysis::price::PricedRequest;
use wakeline_core::{RequestId, Time};
use xxhash_rust::xxh3::xxh3_128;

use crate::db::{Pool, Tx, packed, params};
use crate::listing::Conditions;
use crate::settings::Horizon;
use crate::{Result, spend};

const WHOLE_FROM: Horizon = Horizon("request_logs_whole_from");

/// Adds requests, or with a `sign` of -1 takes them out.
pub fn add<'a>(tx: &mut Tx, requests: impl Iterator<Item = &'a PricedRequest>, sign: i64) -> Result<()> {
    let mut counts: BTreeMap<_, i64> = BTreeMap::new();
    for PricedRequest { request, .. } in requests {
        let (origin, outcome) = (&request.origin, <&str>::from(request.outcome));
        // Logs are ordered and expire by id.
        *counts
            .entry((request.id.time().day(), origin.owner, &origin.agent, &request.model, outcome))
            .or_default() += sign;
    }
    let rows = counts.iter().map(|(key @ (day, owner, agent, model, outcome), count)| {
        let id = spend::id(*day, xxh3_128(&packed(key)?));
        Ok(params![id, *owner, agent.as_ref(), model.as_ref(), *outcome, *count])
    });
    tx.execute_each(
        "INSERT INTO request_counts (id, owner_id, agent, model, outcome, requests) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT (id) DO UPDATE SET requests = request_counts.requests + excluded.requests",
        rows.collect::<Result<Vec<_>>>()?,
    )
}

/// An id from which on every request has its log, and how many of those requests meet `conditions`.
pub(super) fn with_logs(tx: &mut Tx, conditions: Conditions<'_>) -> Result<(RequestId, u64)> {
    let day = WHOLE_FROM.get(tx)?.day();
    let conditions = conditions.and("r.id >= ?", Some(spend::before(day)));
    let sql =
        format!("SELECT CAST(sum(requests) AS BIGINT) FROM request_counts r WHERE {}", conditions.sql());
    Ok((RequestId::before_all_at(Time::of_day(day)), conditions.number(tx, &sql)?))
}

/// Comes before logs that are older than `cutoff` are deleted.
pub fn note_expiry(pool: &Pool, cutoff: Time) -> Result<()> {
    WHOLE_FROM.advance(pool, Time::of_day(cutoff.day() + 1))
}
