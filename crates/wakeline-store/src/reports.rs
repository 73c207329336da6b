//! Finalizes idle sessions, and reads a session with its report.

use wakeline_analysis::price::PricedRequest;
use wakeline_analysis::report::{OutcomeReport, Policy, Report};
use wakeline_analysis::session::{IDLE_GAP, Session};
use wakeline_core::{SessionId, Time};

use crate::db::{Tx, params};
use crate::{Error, Result, SessionState, Store, StoredSession, requests, sessions};

const DUE: &str =
    "SELECT facts FROM sessions WHERE state = 'open' AND ended_at < ?1 ORDER BY ended_at LIMIT 200";

#[derive(Debug)]
pub struct SessionDetail {
    pub stored: StoredSession,
    /// In order of start.
    pub requests: Vec<PricedRequest>,
    /// `None` when there is no stored report and analysis is off.
    pub report: Option<Report>,
}

impl Store {
    /// Finalizes a batch of the sessions that have been idle past the gap, and gives how many: call it until
    /// that is 0. With no `policy`, analysis is off and no reports are written.
    pub fn finalize_due(&self, policy: Option<&Policy>, now: Time) -> Result<usize> {
        let cutoff = now - IDLE_GAP;
        if self.pool.read(|tx| tx.query_one(DUE, params![cutoff], |_| Ok(())))?.is_none() {
            return Ok(0);
        }
        self.pool.write(|tx| {
            let due: Vec<Session> = tx.query(DUE, params![cutoff], |row| row.facts(0))?;
            due.iter().try_for_each(|session| finalize(tx, session, policy, now))?;
            Ok(due.len())
        })
    }

    /// An id that was joined to another session gives that one.
    pub fn session(
        &self,
        id: SessionId,
        policy: Option<&Policy>,
        now: Time,
    ) -> Result<Option<SessionDetail>> {
        self.pool.read(|tx| {
            let Some(stored) = sessions::find(tx, id)? else { return Ok(None) };
            let requests = requests::of_session(tx, stored.session.id)?;
            let kept =
                if stored.state == SessionState::Finalized { latest(tx, stored.session.id)? } else { None };
            // A report from before the last requests arrived is not shown as theirs.
            let report = kept
                .filter(|report| report.cost.requests == stored.session.totals.requests)
                .or_else(|| policy.map(|policy| Report::of(&stored.session, &requests, policy, true, now)));
            Ok(Some(SessionDetail { stored, requests, report }))
        })
    }
}

fn finalize(tx: &mut Tx, session: &Session, policy: Option<&Policy>, now: Time) -> Result<()> {
    let requests = requests::of_session(tx, session.id)?;
    let report = policy.map(|policy| Report::of(session, &requests, policy, false, now));
    let outcome =
        report.as_ref().map_or_else(|| OutcomeReport::of(&requests).state, |report| report.outcome.state);
    if let Some(report) = report {
        tx.execute(
            "INSERT INTO reports (session_id, revision, created_at, body)
             VALUES (?1, (SELECT coalesce(max(revision), 0) + 1 FROM reports WHERE session_id = ?1), ?2, ?3)",
            params![session.id, now, serde_json::to_string(&report).map_err(Error::encoding)?.as_str()],
        )?;
    }
    tx.execute(
        "UPDATE sessions SET state = 'finalized', outcome = ?2 WHERE id = ?1",
        params![session.id, <&str>::from(outcome)],
    )
}

fn latest(tx: &mut Tx, session: SessionId) -> Result<Option<Report>> {
    tx.query_one(
        "SELECT body FROM reports WHERE session_id = ?1 ORDER BY revision DESC LIMIT 1",
        params![session],
        |row| serde_json::from_str(row.text(0)?.unwrap_or_default()).map_err(Error::encoding),
    )
}
