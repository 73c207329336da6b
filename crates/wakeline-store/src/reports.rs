//! Makes reports, stores them, and reads a session with its own.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use wakeline_analysis::report::{OutcomeState, Policy, Report, Setting, Unranked};
use wakeline_analysis::score::Group;
use wakeline_analysis::session::Session;
use wakeline_analysis::tally::Tally;
use wakeline_analysis::trace::{Facts, Listing, Trace};
use wakeline_core::{SessionId, Time};

use crate::db::{Row, Tx, packed, params};
use crate::peers::{Entrant, Peers};
use crate::{Error, Result, SessionState, Store, StoredSession, bulk, facts, sessions, tallies};

#[derive(Debug)]
pub struct SessionDetail {
    pub stored: StoredSession,
    pub facts: Facts,
    pub activity: Listing,
    /// `None` when it has expired, or when there is none and analysis is off.
    pub report: Option<Report>,
    /// The session has gained facts, or the settings have changed, since the report was made.
    pub report_is_stale: bool,
}

/// A report that waits for its peers.
pub struct Prepared {
    unranked: Unranked,
    /// The session's earlier reports, if some of its logs have expired.
    earlier: Vec<Report>,
    watermark: i64,
    entrant: Entrant,
}

/// A report that is not stored yet.
pub struct Draft {
    pub report: Report,
    watermark: i64,
    entrant: Entrant,
}

impl Store {
    /// The sessions' reports, in no order. Only a session whose report is not up to date has its facts read.
    pub fn reports(
        &self,
        sessions: &[StoredSession],
        policy: Option<&Policy>,
        now: Time,
    ) -> Result<Vec<Report>> {
        let (reported, others): (Vec<_>, Vec<_>) =
            sessions.iter().partition(|stored| stored.report_watermark == Some(stored.watermark));
        let stored = self.pool.read(|tx| latest(tx, reported.iter().map(|stored| stored.session.id)))?;
        let mut reports: Vec<_> = stored.into_values().collect();
        for stored in others {
            reports.extend(self.session(stored.session.id, policy, now)?.and_then(|detail| detail.report));
        }
        Ok(reports)
    }

    /// An id that was joined to another session gives that one. With no `policy`, analysis is off.
    pub fn session(
        &self,
        id: SessionId,
        policy: Option<&Policy>,
        now: Time,
    ) -> Result<Option<SessionDetail>> {
        self.pool.look_up(|tx| {
            let found = sessions::find(tx, [id])?;
            let facts = facts::load(tx, &found)?;
            let Some((stored, facts)) = found.into_iter().zip(facts).next() else { return Ok(None) };
            let trace = Trace::of(&facts);
            let activity = Listing::of(&trace);
            let has_new_facts = stored.report_watermark != Some(stored.watermark);
            let (report, report_is_stale) = match policy.filter(|_| has_new_facts && facts.is_whole()) {
                Some(policy) => {
                    let prepared = prepare(tx, (&stored, &facts, &trace), policy, now)?;
                    let report = rank(tx, vec![prepared])?.pop();
                    (report.map(|draft| Report { provisional: true, ..draft.report }), false)
                }
                None => {
                    let report = latest(tx, [stored.session.id])?.into_values().next();
                    let differs = |report: &Report| {
                        policy.is_some_and(|policy| policy.version() != report.versions.settings)
                    };
                    let is_stale = report.as_ref().is_some_and(|report| has_new_facts || differs(report));
                    (report, is_stale)
                }
            };
            Ok(Some(SessionDetail { stored, facts, activity, report, report_is_stale }))
        })
    }
}

/// The part of the work that needs the facts.
pub fn prepare(
    tx: &mut Tx,
    (stored, facts, trace): (&StoredSession, &Facts, &Trace<'_>),
    policy: &Policy,
    now: Time,
) -> Result<Prepared> {
    let (session, is_open) = (&stored.session, stored.state == SessionState::Open);
    let unranked = Unranked::of(facts, trace, &Setting { policy, is_open, now });
    let entrant = Entrant {
        groups: Group::all_of(session),
        figures: unranked.figures,
        is_peer: stored.outcome == Some(OutcomeState::Succeeded) && !session.totals.is_only_side_requests(),
    };
    let sql = "SELECT session_id, body FROM reports WHERE session_id = ?1 ORDER BY revision";
    let if_lacking_logs = facts.logs.contains(&None).then(|| params![session.id]);
    let earlier = tx.query_each(sql, if_lacking_logs, |row| Ok(keyed(row)?.1))?;
    Ok(Prepared { unranked, earlier, watermark: stored.watermark, entrant })
}

/// The part that needs the earlier sessions to have been reported on.
pub fn rank(tx: &mut Tx, prepared: Vec<Prepared>) -> Result<Vec<Draft>> {
    let peers = Peers::load(tx, prepared.iter().map(|one| &one.entrant))?;
    let draft = |Prepared { unranked, earlier, watermark, entrant }| {
        let mut report = unranked.among(peers.of(&entrant));
        report.inherit(earlier);
        Draft { report, watermark, entrant }
    };
    Ok(prepared.into_iter().map(draft).collect())
}

/// Stores each draft, unless its session has changed meanwhile or another worker was quicker.
pub fn save(tx: &mut Tx, drafts: &[Draft]) -> Result<()> {
    let columns = |Draft { report, watermark, entrant }: &Draft| {
        let [a, b, c, d] = entrant.groups.map(|group| entrant.is_peer.then_some(group.key));
        let (figures, summary) = (entrant.figures, packed(&report.summary())?);
        Ok(params![
            figures.session,
            *watermark,
            report.versions.settings,
            a,
            b,
            c,
            d,
            figures.cost_nano,
            report.active_ms,
            summary,
            <&str>::from(report.confidence),
            report.score.tenths(),
            (report.coverage.overall * 100.0 + 1e-9) as i64
        ])
    };
    let accepted = tx.query_each(
        "UPDATE sessions SET report_watermark = ?2, report_settings = ?3, group_0 = ?4, group_1 = ?5, group_2 = ?6,
            group_3 = ?7, peer_cost_nano = ?8, active_ms = ?9, summary = ?10, confidence = ?11, score_tenths = ?12,
            coverage_percent = ?13
         WHERE id = ?1 AND watermark = ?2 AND (summary IS NULL OR report_settings <> ?3)
         RETURNING id, (SELECT coalesce(max(revision), 0) + 1 FROM reports WHERE session_id = ?1), facts",
        drafts.iter().map(columns).collect::<Result<Vec<_>>>()?,
        |row| Ok((row.id(0, SessionId::from_bytes)?, row.int(1)?, row.facts::<Session>(2)?)),
    )?;
    let drafts: HashMap<_, _> = drafts.iter().map(|draft| (draft.entrant.figures.session, draft)).collect();
    let (mut bodies, mut counted, mut replaced) = (Vec::new(), Vec::new(), Vec::new());
    for (id, revision, session) in accepted {
        let report = &drafts[&id].report;
        bodies.push((
            id,
            revision,
            report.computed_at,
            serde_json::to_string(report).map_err(Error::encoding)?,
        ));
        // A hook may have moved the session since it was read, which leaves its watermark as it is.
        counted.push((id, Tally::of(&session, report)));
        replaced.extend((revision > 1).then_some(id));
    }
    let rows = bodies.iter().map(|(id, revision, at, body)| params![*id, *revision, *at, body.as_str()]);
    bulk::insert(tx, "reports (session_id, revision, created_at, body)", "", rows)?;
    tallies::put(tx, &counted, &replaced)
}

/// `R` is a [`Report`], or some of its fields.
pub fn latest<R: DeserializeOwned>(
    tx: &mut Tx,
    sessions: impl IntoIterator<Item = SessionId>,
) -> Result<HashMap<SessionId, R>> {
    let sql = "SELECT session_id, body FROM reports WHERE session_id = ?1 ORDER BY revision DESC LIMIT 1";
    Ok(tx.query_each(sql, sessions.into_iter().map(|id| params![id]), keyed)?.into_iter().collect())
}

fn keyed<R: DeserializeOwned>(row: &Row<'_>) -> Result<(SessionId, R)> {
    let report = serde_json::from_str(row.text(1)?.unwrap_or_default()).map_err(Error::encoding)?;
    Ok((row.id(0, SessionId::from_bytes)?, report))
}
