//! Some agents' telemetry gives a sub-agent a session id of its own, and says elsewhere whose it is. The links are
//! stored, so they hold whichever batch or replica brought them, and whenever.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use wakeline_analysis::merge::Observation;
use wakeline_analysis::price::PricedRequest;
use wakeline_core::{ConversationId, Name, Record, Source, SubAgent};

use crate::db::{Tx, packed, params};
use crate::{Result, halves};

/// No agent nests deeper, and links that form a ring must end somewhere.
const MAX_DEPTH: usize = 8;

/// `records`, with those of sub-agents under their root session. What was stored before its link is among them again.
pub fn under_roots<'a>(tx: &mut Tx, records: &'a [Record]) -> Result<Cow<'a, [Record]>> {
    let mut earlier = Vec::new();
    for child in link(tx, records)? {
        earlier.extend(recall(tx, child)?);
    }
    let roots = roots(tx, earlier.iter().chain(records).filter_map(conversation).collect())?;
    if roots.is_empty() {
        return Ok(records.into());
    }
    let rooted = |mut record: Record| {
        match (conversation(&record).and_then(|id| roots.get(&id)), &mut record) {
            (Some((_, root)), Record::Request(facts)) => {
                let origin = &mut facts.0.origin;
                let own = origin.external_session.replace(root.clone());
                origin.thread = origin.thread.take().or(own);
            }
            (Some((root, _)), Record::ReportedCall(call)) => call.conversation = *root,
            _ => {}
        }
        record
    };
    Ok(earlier.into_iter().chain(records.iter().cloned()).map(rooted).collect())
}

/// That of a record from telemetry. The other sources name the root themselves.
fn conversation(record: &Record) -> Option<ConversationId> {
    match record {
        Record::Request(facts) if facts.0.sources == Source::Telemetry => Some(facts.0.origin.conversation()),
        Record::ReportedCall(call) if call.source == Source::Telemetry => Some(call.conversation),
        _ => None,
    }
}

/// Stores the links, and gives the children of those that are new.
fn link(tx: &mut Tx, records: &[Record]) -> Result<Vec<ConversationId>> {
    let spawned = halves::spawned(tx, records)?;
    let rows = records.iter().chain(&spawned).filter_map(|record| match record {
        Record::SubAgent(link) if link.child != link.parent => {
            Some(packed(link).map(|facts| params![link.conversations()[0], link.owner, link.at, facts]))
        }
        _ => None,
    });
    tx.query_each(
        "INSERT INTO sub_agents (id, owner_id, started_at, facts) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (id) DO NOTHING RETURNING id",
        rows.collect::<Result<Vec<_>>>()?,
        |row| row.id(0, ConversationId::from_bytes),
    )
}

/// The telemetry that is stored under `child`. A request that comes again replaces itself, but a call has to go.
fn recall(tx: &mut Tx, child: ConversationId) -> Result<Vec<Record>> {
    let sql = "SELECT r.facts, l.facts FROM sessions s JOIN requests r ON r.session_id = s.id
               LEFT JOIN request_logs l ON l.id = r.id WHERE s.conversation = ?1";
    let requests = tx.query(sql, params![child], |row| {
        Ok(Observation { request: row.facts::<PricedRequest>(0)?.request, log: row.optional_facts(1)? })
    })?;
    let parts = requests.iter().flat_map(Observation::parts);
    let requests = parts.map(|part| Record::Request(Box::new((part.request, part.log.unwrap_or_default()))));
    let sql = "DELETE FROM reported_calls WHERE conversation = ?1 AND source = ?2 RETURNING facts";
    let calls = tx
        .query(sql, params![child, Source::Telemetry as i64], |row| row.facts(0).map(Record::ReportedCall))?;
    Ok(requests.filter(|record| conversation(record).is_some()).chain(calls).collect())
}

/// For each of `conversations` that is a sub-agent's, the root's conversation and session id.
fn roots(
    tx: &mut Tx,
    conversations: BTreeSet<ConversationId>,
) -> Result<BTreeMap<ConversationId, (ConversationId, Name)>> {
    let (mut parents, mut wanted) = (BTreeMap::new(), conversations.clone());
    for _ in 0..MAX_DEPTH {
        let sets = std::mem::take(&mut wanted).into_iter().map(|id| params![id]);
        for link in
            tx.query_each("SELECT facts FROM sub_agents WHERE id = ?1", sets, |row| row.facts::<SubAgent>(0))?
        {
            let [child, parent] = link.conversations();
            parents.insert(child, (parent, link.parent));
            wanted.insert(parent);
        }
    }
    let root =
        |id| std::iter::successors(parents.get(id), |(parent, _)| parents.get(parent)).take(MAX_DEPTH).last();
    Ok(conversations.iter().filter_map(|id| Some((*id, root(id)?.clone()))).collect())
}
