//! Reads all that is stored of some sessions, in a few queries however many they are.

use std::collections::{HashMap, HashSet};

use wakeline_analysis::price::PricedRequest;
use wakeline_analysis::trace::Facts;
use wakeline_core::{Purpose, RequestLog, SessionId};

use crate::db::{Tx, params};
use crate::{Result, StoredSession, blocks, mcp_calls, reported_calls};

type Logged = (PricedRequest, Option<RequestLog>);

/// Two, since the last may hold only a side request.
const EARLIER_SESSIONS: &str = "
    SELECT s.id, e.id FROM sessions s JOIN sessions e ON e.conversation = s.conversation
    WHERE s.id = ?1 AND e.started_at < s.started_at AND e.request_count > 0 ORDER BY e.ended_at DESC LIMIT 2";
/// A thread that was silent for more requests than these is not found.
const LAST_REQUESTS: &str = "
    SELECT r.facts, l.facts
    FROM (SELECT id, facts FROM requests WHERE session_id = ?1 AND started_at < ?2 ORDER BY started_at DESC, id DESC LIMIT 64) r
    LEFT JOIN request_logs l ON l.id = r.id";

/// In the order of `sessions`.
pub fn load(tx: &mut Tx, sessions: &[StoredSession]) -> Result<Vec<Facts>> {
    let mut rows: HashMap<SessionId, Vec<Logged>> = HashMap::new();
    tx.query_each(
        "SELECT r.session_id, r.facts, l.facts FROM requests r LEFT JOIN request_logs l ON l.id = r.id WHERE r.session_id = ?1",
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
            blocks: HashMap::new(),
            mcp_calls: Vec::new(),
            reported: Vec::new(),
        }
    };
    let mut facts: Vec<_> = sessions.iter().map(with_requests).collect();
    fill_earlier(tx, &mut facts)?;
    fill_blocks(tx, &mut facts)?;
    mcp_calls::fill(tx, &mut facts)?;
    reported_calls::fill(tx, &mut facts)?;
    Ok(facts)
}

/// Gives a session that resumes a conversation the last turn, and the last compaction, of each of its threads.
fn fill_earlier(tx: &mut Tx, sessions: &mut [Facts]) -> Result<()> {
    let named = sessions.iter().filter(|facts| facts.session.external_id.is_some());
    let mut earlier: HashMap<_, Vec<_>> = HashMap::new();
    tx.query_each(EARLIER_SESSIONS, named.map(|facts| params![facts.session.id]), |row| {
        earlier.entry(row.id(0, SessionId::from_bytes)?).or_default().push(row.id(1, SessionId::from_bytes)?);
        Ok(())
    })?;
    for facts in sessions {
        let Some(ids) = earlier.get(&facts.session.id) else { continue };
        let sets = ids.iter().map(|id| params![*id, facts.session.totals.started_at]);
        let mut rows: Vec<Logged> =
            tx.query_each(LAST_REQUESTS, sets, |row| Ok((row.facts(0)?, row.optional_facts(1)?)))?;
        rows.sort_by_key(|(priced, _)| std::cmp::Reverse((priced.request.started_at, priced.request.id)));
        let mut wanted: HashSet<_> = facts
            .requests
            .iter()
            .flat_map(|priced| {
                [Purpose::Turn, Purpose::Compaction]
                    .map(|it| (priced.request.origin.thread.clone(), it as u8))
            })
            .collect();
        rows.retain(|(PricedRequest { request, .. }, _)| {
            request.context_tokens.is_some()
                && wanted.remove(&(request.origin.thread.clone(), request.origin.purpose as u8))
        });
        rows.reverse();
        facts.earlier = rows;
    }
    Ok(())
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
