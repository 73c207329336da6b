//! A prompt cache outlives a session, so a report looks at the sessions before and after it in its conversation.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use wakeline_analysis::price::PricedRequest;
use wakeline_analysis::session::Grown;
use wakeline_analysis::trace::Facts;
use wakeline_core::{Lifetime, Purpose, SessionId};

use super::Logged;
use crate::db::{Row, Tx, params};
use crate::{Result, sessions};

/// A thread's last request may be an unnamed sub-agent's, or a side request that does not say so.
const KEPT_OF_A_THREAD: usize = 8;
/// The longest cache lifetime that is paid for.
const LONGEST_LIFETIME: Duration = Duration::from_hours(12);

/// Two, since the last may hold only a side request.
const EARLIER_SESSIONS: &str = "
    SELECT s.id, e.id FROM sessions s JOIN sessions e ON e.conversation = s.conversation
    WHERE s.id = ?1 AND e.started_at < s.started_at AND e.request_count > 0 ORDER BY e.ended_at DESC LIMIT 2";
/// A thread that was silent for more requests than these is not found.
const LAST_REQUESTS: &str = "
    SELECT r.facts, (SELECT facts FROM request_logs WHERE id = r.id)
    FROM (SELECT id, facts FROM requests WHERE session_id = ?1 AND started_at < ?2 ORDER BY started_at DESC, id DESC LIMIT 64) r";

const NEXT_SESSION: &str = "
    SELECT s.id, n.id FROM sessions s JOIN sessions n ON n.conversation = s.conversation
    WHERE s.id = ?1 AND n.started_at > s.ended_at AND n.request_count > 0 ORDER BY n.started_at LIMIT 1";
const FIRST_REQUESTS: &str =
    "SELECT facts FROM requests WHERE session_id = ?1 ORDER BY started_at, id LIMIT 8";
const LATER: &str = "SELECT id, state FROM sessions WHERE conversation = ?1 AND started_at > ?2 AND request_count > 0 ORDER BY started_at LIMIT 2";
const JUST_BEFORE: &str = "
    SELECT id, state FROM sessions WHERE conversation = ?1 AND ended_at < ?2 AND ended_at >= ?3 AND request_count > 0
    ORDER BY ended_at DESC LIMIT 1";

/// Gives a session that resumes a conversation the last requests of each of its threads.
pub fn fill_earlier(tx: &mut Tx, sessions: &mut [Facts]) -> Result<()> {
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
        let threads = facts.requests.iter().map(|priced| priced.request.origin.thread.as_ref());
        let mut wanted: HashMap<_, _> =
            threads.map(|thread| (thread.cloned(), 0..KEPT_OF_A_THREAD)).collect();
        rows.retain(|(PricedRequest { request, .. }, _)| {
            request.context_tokens.is_some()
                && request.origin.purpose != Purpose::Side
                && wanted.get_mut(&request.origin.thread).and_then(Iterator::next).is_some()
        });
        rows.reverse();
        facts.earlier = rows;
    }
    Ok(())
}

/// Only a session that paid for a longer lifetime needs to know.
pub fn fill_resumed_by(tx: &mut Tx, sessions: &mut [Facts]) -> Result<()> {
    let paid = sessions
        .iter()
        .filter(|facts| facts.session.external_id.is_some() && facts.requests.iter().any(pays_to_keep));
    let next: HashMap<_, _> = tx
        .query_each(NEXT_SESSION, paid.map(|facts| params![facts.session.id]), |row| {
            Ok((row.id(0, SessionId::from_bytes)?, row.id(1, SessionId::from_bytes)?))
        })?
        .into_iter()
        .collect();
    for facts in sessions {
        let Some(id) = next.get(&facts.session.id) else { continue };
        let first: Vec<PricedRequest> = tx.query(FIRST_REQUESTS, params![*id], |row| row.facts(0))?;
        facts.resumed_by = first.into_iter().find(|PricedRequest { request, .. }| {
            request.context_tokens.is_some() && request.origin.purpose != Purpose::Side
        });
    }
    Ok(())
}

/// Has the reports made again that would have looked at these sessions' new requests.
pub fn reopen_neighbours(tx: &mut Tx, runs: &[Grown<'_>]) -> Result<()> {
    let finalized =
        |row: &Row<'_>| Ok((row.text(1)? == Some("finalized")).then_some(row.id(0, SessionId::from_bytes)?));
    let named = || runs.iter().filter(|run| run.session.external_id.is_some() && !run.added.is_empty());
    let start = |run: &Grown<'_>| (run.session.lane.conversation, run.session.totals.started_at);
    let sets = named().map(start).map(|(conversation, at)| params![conversation, at]);
    let mut ids = tx.query_each(LATER, sets, finalized)?;
    // A resume counts by its first turn, which may follow a side request or a failure.
    let resumes = named().filter(|run| {
        let is_near_start = run.session.totals.requests <= (run.added.len() + KEPT_OF_A_THREAD) as u64;
        is_near_start && run.added.iter().copied().any(pays_to_keep)
    });
    let sets = resumes.map(start).map(|(conversation, at)| params![conversation, at, at - LONGEST_LIFETIME]);
    ids.extend(tx.query_each(JUST_BEFORE, sets, finalized)?);
    sessions::reopen(tx, ids.into_iter().flatten().collect::<BTreeSet<_>>())
}

fn pays_to_keep(priced: &PricedRequest) -> bool {
    let bill = &priced.request.bill;
    matches!(bill.terms.asked_lifetime, Some(Lifetime::OneHour | Lifetime::TwelveHours))
        || bill
            .parts
            .iter()
            .filter_map(|part| part.lifetimes)
            .any(|split| split.one_hour + split.twelve_hours > 0)
}
