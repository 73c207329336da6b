//! Rows of the `sessions` table.

use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_analysis::governance::bypasses_gateway;
use wakeline_analysis::report::{OutcomeState, Summary};
use wakeline_analysis::session::{Session, Totals};
use wakeline_core::{OwnerId, RequestId, SessionId, Time};

use crate::db::{Param, Row, Tx, packed, params};
use crate::governance::Ledger;
use crate::listing::Listing;
use crate::{Result, Store, explorer, requests, tallies};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SessionState {
    #[default]
    Open,
    Finalized,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredSession {
    pub session: Session,
    pub state: SessionState,
    /// Set when the session is finalized.
    pub outcome: Option<OutcomeState>,
    pub owner_name: Option<String>,
    /// Of its stored report, unless it has gained facts since.
    pub summary: Option<Summary>,
    /// Counts the changes to its facts.
    pub watermark: i64,
    /// The watermark that its last report was made at, even if that report has expired.
    pub report_watermark: Option<i64>,
}

pub const LISTING: Listing = Listing {
    columns: "s.facts, s.state, s.outcome, o.name, s.summary, s.watermark, s.report_watermark",
    from: "sessions s",
    extra: "LEFT JOIN owners o ON o.id = s.owner_id",
    order: "s.started_at DESC, s.id DESC",
    is_capped: true,
};

const DELETE: [&str; 8] = [
    "DELETE FROM request_logs WHERE id IN (SELECT id FROM requests WHERE session_id = ?1)",
    "DELETE FROM requests WHERE session_id = ?1",
    "DELETE FROM calibration_marks WHERE session_id = ?1",
    "DELETE FROM session_facets WHERE session_id = ?1",
    "DELETE FROM reports WHERE session_id = ?1",
    "DELETE FROM analysis_jobs WHERE session_id = ?1",
    "DELETE FROM session_redirects WHERE session_id = ?1",
    "DELETE FROM sessions WHERE id = ?1",
];

/// What new facts do to a session.
const REOPEN: &str = "state = 'open', watermark = sessions.watermark + 1, outcome = NULL, summary = NULL,
    confidence = 'low', score_tenths = NULL, coverage_percent = NULL,
    group_0 = NULL, group_1 = NULL, group_2 = NULL, group_3 = NULL";

impl Store {
    /// The sessions that these requests belong to, each once, in the order of their first request.
    pub fn sessions_of(&self, requests: &[RequestId]) -> Result<Vec<SessionId>> {
        let sql = "SELECT session_id FROM requests WHERE id = ?1 AND session_id IS NOT NULL";
        let sets = requests.iter().map(|id| params![*id]);
        let mut sessions =
            self.pool.read(|tx| tx.query_each(sql, sets, |row| row.id(0, SessionId::from_bytes)))?;
        let mut seen = HashSet::new();
        sessions.retain(|id| seen.insert(*id));
        Ok(sessions)
    }
}

/// An id that was joined to another session gives that one.
pub fn find(tx: &mut Tx, ids: impl IntoIterator<Item = SessionId>) -> Result<Vec<StoredSession>> {
    let Listing { columns, from, extra, .. } = LISTING;
    let wanted = "coalesce((SELECT session_id FROM session_redirects WHERE id = ?1), ?1)";
    let sql = format!("SELECT {columns} FROM {from} {extra} WHERE s.id = {wanted}");
    tx.query_each(&sql, ids.into_iter().map(|id| params![id]), stored)
}

/// Those that overlap any span. Spans that overlap are read as one, or an owner's many parallel sessions would each
/// fetch all the others. A session that reaches across a gap between spans still comes twice.
pub fn of_owners_between(
    tx: &mut Tx,
    spans: impl IntoIterator<Item = (OwnerId, (Time, Time))>,
) -> Result<Vec<Session>> {
    let mut spans = Vec::from_iter(spans);
    spans.sort_unstable();
    spans.dedup_by(|(owner, (from, to)), (earlier_owner, (_, end))| {
        let overlaps = owner == earlier_owner && from <= end;
        *end = if overlaps { (*end).max(*to) } else { *end };
        overlaps
    });
    // Only a session longer than a day can end over a day after the span, so the owner's later ones are not read.
    // Without the `+ 0`, SQLite goes by the start, and reads all the earlier ones.
    let sql = "SELECT facts FROM sessions WHERE owner_id = ?1 AND ended_at >= ?2 AND ended_at - started_at > 86400000
                   AND started_at + 0 <= ?3 AND ended_at - 86400000 > ?3
               UNION ALL
               SELECT facts FROM sessions WHERE owner_id = ?1 AND ended_at >= ?2 AND ended_at <= ?3 + 86400000
                   AND started_at + 0 <= ?3";
    tx.query_each(sql, spans.into_iter().map(|(owner, (from, to))| params![owner, from, to]), |row| {
        row.facts(0)
    })
}

/// Stores sessions that are new or have changed. Each is open again, until it is finalized anew.
pub fn save<'a>(tx: &mut Tx, sessions: impl IntoIterator<Item = &'a Session>) -> Result<()> {
    let sql = format!(
        "INSERT INTO sessions (id, conversation, variant, owner_id, agent, external_id, caller, started_at, ended_at,
            request_count, active_ms, cost_nano, facts, team, instance, bypasses_gateway, state, confidence, watermark)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, 'open', 'low', 1)
         ON CONFLICT (id) DO UPDATE SET conversation = ?2, variant = ?3, agent = ?5, external_id = ?6, started_at = ?8,
            ended_at = ?9, request_count = ?10, active_ms = ?11, cost_nano = ?12, facts = ?13, team = ?14,
            instance = ?15, bypasses_gateway = ?16, traits = -1, {REOPEN}"
    );
    let sessions = Vec::from_iter(sessions);
    explorer::index(tx, sessions.iter().copied())?;
    write_counted(tx, &sql, &sessions, columns)
}

/// Stores a change that leaves the sessions' requests, and so their reports, as they are.
pub fn restate(tx: &mut Tx, sessions: &[Session]) -> Result<()> {
    let sql = "UPDATE sessions SET facts = ?2, instance = ?3, bypasses_gateway = ?4 WHERE id = ?1";
    write_counted(tx, sql, &Vec::from_iter(sessions), |session, instance| {
        Ok(params![session.id, packed(session)?, instance, bypasses_gateway(session)])
    })
}

/// Removes sessions, with all that is stored of them.
pub fn delete(tx: &mut Tx, ids: &[SessionId]) -> Result<()> {
    let ledger = Ledger::without(tx, ids.iter().copied())?;
    DELETE.iter().try_for_each(|sql| tx.execute_each(sql, ids.iter().map(|id| params![*id])))?;
    tallies::put(tx, &[], ids)?;
    ledger.close(tx)
}

fn write_counted<'a, const N: usize>(
    tx: &mut Tx,
    sql: &str,
    sessions: &[&'a Session],
    columns: fn(&'a Session, Option<i64>) -> Result<[Param<'a>; N]>,
) -> Result<()> {
    let mut ledger = Ledger::without(tx, sessions.iter().map(|session| session.id))?;
    let rows =
        sessions.iter().zip(ledger.add(tx, sessions)?).map(|(session, instance)| columns(session, instance));
    tx.execute_each(sql, rows.collect::<Result<Vec<_>>>()?)?;
    tallies::follow(tx, sessions.iter().copied())?;
    ledger.close(tx)
}

pub fn reopen(tx: &mut Tx, ids: impl IntoIterator<Item = SessionId>) -> Result<()> {
    tx.execute_each(
        &format!("UPDATE sessions SET {REOPEN} WHERE id = ?1"),
        ids.into_iter().map(|id| params![id]),
    )
}

/// Moves each absorbed session's requests to its survivor, and leaves a redirect. Pairs are (absorbed, survivor).
pub fn join(tx: &mut Tx, pairs: &[(SessionId, SessionId)]) -> Result<()> {
    for sql in [
        "UPDATE requests SET session_id = ?2 WHERE session_id = ?1",
        "UPDATE session_redirects SET session_id = ?2 WHERE session_id = ?1",
    ] {
        tx.execute_each(sql, pairs.iter().map(|(absorbed, survivor)| params![*absorbed, *survivor]))?;
    }
    redirect(tx, pairs)?;
    delete(tx, &Vec::from_iter(pairs.iter().map(|(absorbed, _)| *absorbed)))
}

/// Makes the first id of each pair lead to the second.
pub fn redirect(tx: &mut Tx, pairs: &[(SessionId, SessionId)]) -> Result<()> {
    let sql = "INSERT INTO session_redirects (id, session_id) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET session_id = ?2";
    tx.execute_each(sql, pairs.iter().map(|(from, to)| params![*from, *to]))
}

/// Totals sessions again, after some of their requests changed.
pub fn retotal(tx: &mut Tx, changed: &[requests::Placed<'_>]) -> Result<()> {
    let ids: BTreeSet<_> = changed.iter().filter_map(|(_, session)| *session).collect();
    let sets = ids.into_iter().map(|id| params![id]);
    let mut sessions: Vec<Session> =
        tx.query_each("SELECT facts FROM sessions WHERE id = ?1", sets, |row| row.facts(0))?;
    for session in &mut sessions {
        // Retention may be part-way through its requests.
        let totals = Totals::over(&requests::of_session(tx, session.id)?);
        if let Some(totals) = totals.filter(|totals| totals.requests == session.totals.requests) {
            session.totals = totals;
        }
    }
    save(tx, &sessions)
}

pub fn stored(row: &Row<'_>) -> Result<StoredSession> {
    Ok(StoredSession {
        session: row.facts(0)?,
        state: row.parsed(1)?.unwrap_or_default(),
        outcome: row.parsed(2)?,
        owner_name: row.text(3)?.map(String::from),
        summary: row.optional_facts(4)?,
        watermark: row.int(5)?,
        report_watermark: row.optional_int(6)?,
    })
}

fn columns(session: &Session, instance: Option<i64>) -> Result<[Param<'_>; 16]> {
    let totals = &session.totals;
    Ok(params![
        session.id,
        session.lane.conversation,
        session.lane.variant,
        session.owner,
        session.agent.as_ref(),
        session.external_id.as_ref(),
        <&str>::from(session.caller),
        totals.started_at,
        totals.ended_at,
        totals.requests,
        totals.activity.millis(),
        totals.spend.total().map(|cost| cost.columns().0),
        packed(session)?,
        totals.team(),
        instance,
        bypasses_gateway(session),
    ])
}
