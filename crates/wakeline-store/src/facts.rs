//! Reads all that is stored of some sessions, in a few queries however many they are.

mod neighbours;

use std::collections::HashMap;

use wakeline_analysis::price::PricedRequest;
use wakeline_analysis::trace::Facts;
use wakeline_core::{RequestLog, SessionId};

pub use self::neighbours::reopen_neighbours;
use crate::db::{Tx, params};
use crate::{Result, StoredSession, blocks, mcp_calls, reported_calls};

type Logged = (PricedRequest, Option<RequestLog>);

/// In the order of `sessions`.
pub fn load(tx: &mut Tx, sessions: &[StoredSession]) -> Result<Vec<Facts>> {
    let mut rows: HashMap<SessionId, Vec<Logged>> = HashMap::new();
    // For a join, PostgreSQL reads all the logs for each session, until it has statistics of the new rows.
    tx.query_each(
        "SELECT session_id, facts, (SELECT facts FROM request_logs WHERE id = r.id) FROM requests r WHERE session_id = ?1",
        sessions.iter().map(|stored| params![stored.session.id]),
        |row| {
            rows.entry(row.id(0, SessionId::from_bytes)?).or_default().push((row.facts(1)?, row.optional_facts(2)?));
            Ok(())
        },
    )?;
    let with_requests = |StoredSession { session, .. }: &StoredSession| {
        let mut rows = rows.remove(&session.id).unwrap_or_default();
        rows.sort_by_cached_key(|(priced, _)| (priced.request.started_at, priced.request.id));
        let (requests, logs) = rows.into_iter().unzip();
        Facts {
            session: session.clone(),
            requests,
            logs,
            earlier: Vec::new(),
            resumed_by: None,
            blocks: HashMap::new(),
            mcp_calls: Vec::new(),
            reported: Vec::new(),
        }
    };
    let mut facts: Vec<_> = sessions.iter().map(with_requests).collect();
    neighbours::fill_earlier(tx, &mut facts)?;
    neighbours::fill_resumed_by(tx, &mut facts)?;
    fill_blocks(tx, &mut facts)?;
    mcp_calls::fill(tx, &mut facts)?;
    reported_calls::fill(tx, &mut facts)?;
    Ok(facts)
}

/// The earlier requests pass for the session's own while the blocks are read.
fn fill_blocks(tx: &mut Tx, sessions: &mut [Facts]) -> Result<()> {
    let own: Vec<_> = sessions.iter().map(|facts| facts.requests.len()).collect();
    for facts in &mut *sessions {
        let (requests, logs): (Vec<_>, Vec<_>) = facts.earlier.drain(..).unzip();
        facts.requests.extend(requests);
        facts.logs.extend(logs);
    }
    blocks::fill(tx, sessions)?;
    for (facts, own) in sessions.iter_mut().zip(own) {
        facts.earlier = facts.requests.drain(own..).zip(facts.logs.drain(own..)).collect();
    }
    Ok(())
}
