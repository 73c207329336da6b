//! The sessions to review, and their marks.
//!
//! Each session has a lot: the hash that ends its id. The sample is the sessions that were ever marked, and then
//! those with the lowest lots. So every session has the same chance, and reading the sample writes nothing.

use std::collections::HashMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use wakeline_analysis::calibration::{Neighbour, SAMPLE_SIZE, Verdict};
use wakeline_analysis::session::Session;
use wakeline_core::SessionId;

use crate::db::{Tx, params};
use crate::people::audit;
use crate::{AuditEntry, Result, SessionState, Store, sessions};

/// New sessions push others out of the sample while it is being read, so those just behind it may be marked too.
const MARKABLE: usize = 2 * SAMPLE_SIZE;
/// Leaves room for the sessions of only side requests among them.
const BY_LOT: &str = "SELECT facts FROM sessions WHERE state = 'finalized' AND started_at >= ?1
    ORDER BY substr(id, 10) LIMIT 2000";
const NEIGHBOURHOOD: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, PartialEq)]
pub struct Sampled {
    pub session: Session,
    pub owner_name: Option<String>,
    /// `None` until it is marked, and again when its requests have changed.
    pub verdict: Option<Verdict>,
    pub before: Option<Neighbour>,
    pub after: Option<Neighbour>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    pub session_id: SessionId,
    pub verdict: Verdict,
    /// How many requests the reviewer saw. If it is given, it must still be so.
    pub request_count: Option<u64>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MarkRefusal {
    #[error("session {0} is not in the sample")]
    NotSampled(SessionId),
    #[error("session {0} has changed since it was listed. Look at it again")]
    Changed(SessionId),
}

/// What each marked session had when it was marked: its number of requests, and the verdict.
type Marks = HashMap<SessionId, (u64, Option<Verdict>)>;

impl Store {
    /// In the order of their lots.
    pub fn calibration_sample(&self) -> Result<Vec<Sampled>> {
        self.pool.read(|tx| {
            let marks = marks(tx)?;
            let mut found = sessions::find(tx, marks.keys().copied())?;
            found.retain(|stored| stored.state == SessionState::Finalized);
            let unmarked =
                drawn(tx)?.into_iter().map(|session| session.id).filter(|id| !marks.contains_key(id));
            found.extend(sessions::find(tx, unmarked.take(SAMPLE_SIZE.saturating_sub(found.len())))?);
            found.sort_by_key(|stored| stored.session.id.as_bytes()[9..].to_vec());
            let sampled = found.into_iter().map(|stored| {
                let session = stored.session;
                let mark =
                    marks.get(&session.id).filter(|(requests, _)| *requests == session.totals.requests);
                Ok(Sampled {
                    owner_name: stored.owner_name,
                    verdict: mark.and_then(|(_, verdict)| *verdict),
                    before: neighbour(tx, &session, Side::Before)?,
                    after: neighbour(tx, &session, Side::After)?,
                    session,
                })
            });
            sampled.collect()
        })
    }

    /// Stores all of them, or none.
    pub fn mark_sessions(
        &self,
        new: &[Mark],
        entry: &AuditEntry,
    ) -> Result<std::result::Result<(), MarkRefusal>> {
        self.pool.write(|tx| {
            let marks = marks(tx)?;
            let marked = sessions::find(tx, marks.into_keys())?.into_iter();
            let marked = marked.filter(|stored| stored.state == SessionState::Finalized);
            let markable = drawn(tx)?.into_iter().chain(marked.map(|stored| stored.session));
            let counts: HashMap<_, _> =
                markable.map(|session| (session.id, session.totals.requests)).collect();
            let columns = |mark: &Mark| match counts.get(&mark.session_id) {
                None => Err(MarkRefusal::NotSampled(mark.session_id)),
                Some(count) if mark.request_count.is_some_and(|seen| seen != *count) => {
                    Err(MarkRefusal::Changed(mark.session_id))
                }
                Some(count) => Ok(params![mark.session_id, *count, <&str>::from(mark.verdict)]),
            };
            let sql = "INSERT INTO calibration_marks (session_id, request_count, verdict) VALUES (?1, ?2, ?3)
                ON CONFLICT (session_id) DO UPDATE SET request_count = ?2, verdict = ?3";
            match new.iter().map(columns).collect::<std::result::Result<Vec<_>, _>>() {
                Ok(rows) => tx.execute_each(sql, rows).and_then(|()| audit(tx, entry)).map(Ok),
                Err(refusal) => Ok(Err(refusal)),
            }
        })
    }
}

pub fn is_work(session: &Session) -> bool {
    session.totals.has_work()
}

fn marks(tx: &mut Tx) -> Result<Marks> {
    let marks = tx.query("SELECT session_id, request_count, verdict FROM calibration_marks", [], |row| {
        Ok((row.id(0, SessionId::from_bytes)?, (row.int(1)?.unsigned_abs(), row.parsed(2)?)))
    })?;
    Ok(marks.into_iter().collect())
}

fn drawn(tx: &mut Tx) -> Result<Vec<Session>> {
    let since = super::since(tx)?;
    let mut drawn = Vec::new();
    tx.query(BY_LOT, params![since], |row| {
        // The rest need not be decoded.
        if drawn.len() < MARKABLE {
            drawn.extend(Some(row.facts(0)?).filter(is_work));
        }
        Ok(())
    })?;
    Ok(drawn)
}

enum Side {
    Before,
    After,
}

/// The nearest session that only a pause keeps apart from this one, or else the owner's nearest with the same agent.
fn neighbour(tx: &mut Tx, session: &Session, side: Side) -> Result<Option<Neighbour>> {
    let (id, end) = (session.id, session.totals.ended_at);
    let (beyond, order, from, to) = match side {
        Side::Before => ("<", "DESC", session.totals.started_at - NEIGHBOURHOOD, end),
        Side::After => (">", "ASC", end, end + NEIGHBOURHOOD),
    };
    let near = format!(
        "ended_at BETWEEN ?1 AND ?2 AND (ended_at <> ?3 OR id {beyond} ?4) ORDER BY ended_at {order}, id {order}"
    );
    let in_lane =
        format!("SELECT facts FROM sessions WHERE conversation = ?5 AND variant = ?6 AND {near} LIMIT 1");
    let of_owner = format!("SELECT facts FROM sessions WHERE owner_id = ?5 AND {near} LIMIT 20");
    let lane = params![from, to, end, id, session.lane.conversation, session.lane.variant];
    let mut found: Vec<Session> = tx.query(&in_lane, lane, |row| row.facts(0))?;
    if found.is_empty() {
        found = tx.query(&of_owner, params![from, to, end, id, session.owner], |row| row.facts(0))?;
    }
    let nearest = found.iter().find(|other| other.agent == session.agent && is_work(other));
    Ok(nearest.map(|other| Neighbour::of(session, other)))
}
