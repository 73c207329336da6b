//! Rows of the `reported_calls` table.

use std::collections::{BTreeSet, HashMap};

use wakeline_analysis::session::IDLE_GAP;
use wakeline_analysis::trace::Facts;
use wakeline_core::{ConversationId, Record, ReportedCall, SessionId};

use crate::db::{Tx, packed, params};
use crate::{Result, sessions};

fn reports(records: &[Record]) -> impl Iterator<Item = &ReportedCall> {
    records
        .iter()
        .filter_map(|record| if let Record::ReportedCall(call) = record { Some(&**call) } else { None })
}

/// A source's later word on a call replaces its earlier one.
pub fn insert(tx: &mut Tx, records: &[Record]) -> Result<()> {
    let row = |call: &ReportedCall| {
        Ok(params![
            call.conversation,
            call.result.key,
            call.source as i64,
            call.at,
            packed(call)?,
            call.at.day()
        ])
    };
    let changed = tx.query_each(
        "INSERT INTO reported_calls (conversation, id, source, ended_at, day, facts) VALUES (?1, ?2, ?3, ?4, ?6, ?5)
         ON CONFLICT (conversation, id, source) DO UPDATE SET ended_at = ?4, day = excluded.day, facts = ?5
         WHERE reported_calls.ended_at <= ?4 AND reported_calls.facts <> ?5 RETURNING conversation, ended_at",
        reports(records).map(row).collect::<Result<Vec<_>>>()?,
        |row| Ok((row.id(0, ConversationId::from_bytes)?, row.int(1)?)),
    )?;
    let mut spans = HashMap::<_, (i64, i64)>::new();
    for (conversation, at) in changed {
        spans
            .entry(conversation)
            .and_modify(|span| *span = (span.0.min(at), span.1.max(at)))
            .or_insert((at, at));
    }
    let reach = IDLE_GAP.as_millis() as i64;
    let sets = spans.into_iter().map(|(conversation, (from, to))| params![conversation, from - reach, to]);
    let sql = "SELECT id FROM sessions WHERE conversation = ?1 AND ended_at >= ?2 AND started_at <= ?3";
    let touched: BTreeSet<_> =
        tx.query_each(sql, sets, |row| row.id(0, SessionId::from_bytes))?.into_iter().collect();
    sessions::reopen(tx, touched)
}

/// Gives each session the calls that ended in it, or before it went idle, by the clock of any of its sources.
pub fn fill(tx: &mut Tx, sessions: &mut [Facts]) -> Result<()> {
    let sets = (0_i64..).zip(sessions.iter()).map(|(index, Facts { session, requests, .. })| {
        let (from, to) = requests
            .iter()
            .flat_map(|priced| &priced.request.observed)
            .fold((session.totals.started_at, session.totals.ended_at), |(from, to), part| {
                (from.min(part.started_at), to.max(part.ended_at))
            });
        params![index, session.lane.conversation, from, to + IDLE_GAP]
    });
    let sql = "SELECT CAST(?1 AS BIGINT), facts FROM reported_calls WHERE conversation = ?2 AND ended_at BETWEEN ?3 AND ?4";
    for (index, call) in tx.query_each(sql, sets, |row| Ok((row.int(0)?, row.facts(1)?)))? {
        sessions[index as usize].reported.push(call);
    }
    Ok(())
}
