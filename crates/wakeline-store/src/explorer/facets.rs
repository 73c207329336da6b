//! Finds sessions by values of which each has several: models, operations and tags. The agent is one too, since
//! it is often asked for with them, and the sessions need not be read to count those that have several facets.
//!
//! A walk through the sessions may pass over a great many that do not match. So each index that gives an order also
//! holds `traits`, a Bloom filter of a session's facets and main columns, which rules most out with no lookup.

use wakeline_analysis::report::OutcomeState;
use wakeline_analysis::session::Session;
use wakeline_core::{Fingerprint, SessionId};

use super::values::{Values, facet};
use super::{SessionFilter, SessionSort};
use crate::db::{Tx, params};
use crate::listing::Conditions;
use crate::{Result, bulk};

/// Up to this many sessions of a facet are fetched and sorted. With more, a walk in order soon fills a page.
const MAX_FETCHED: u64 = 3000;
/// Up to this many sessions of a facet are each looked up in the others. With more, a walk of `traits` counts faster.
const MAX_CHECKED: u64 = 30_000;
const LEADS: &str = "s.id IN (SELECT session_id FROM session_facets WHERE facet = ?)";
/// Unlike `EXISTS`, no planner turns this into a join that reads all of a common facet.
const HAS: &str = "(SELECT 1 FROM session_facets WHERE session_id = s.id AND facet = ?) IS NOT NULL";
/// Without the `CASE`, PostgreSQL expects next to nothing to pass, and scans the table.
const MAY_HAVE: &str = "CASE WHEN (~s.traits & ?) = 0 THEN TRUE ELSE FALSE END";

/// Records what new or changed sessions can be found by, beside their own columns.
pub fn index<'a>(tx: &mut Tx, sessions: impl IntoIterator<Item = &'a Session>) -> Result<()> {
    bulk::insert(
        tx,
        "session_facets (session_id, facet)",
        "ON CONFLICT DO NOTHING",
        sessions.into_iter().flat_map(|session| {
            Values::of(session).all().into_iter().map(|facet| params![session.id, facet])
        }),
    )
}

pub fn forget(tx: &mut Tx, sessions: impl Iterator<Item = SessionId>) -> Result<()> {
    tx.execute_each("DELETE FROM session_facets WHERE session_id = ?1", sessions.map(|id| params![id]))
}

/// Of a session that is being finalized.
pub fn traits(session: &Session, outcome: OutcomeState) -> i64 {
    let team = session.totals.team().map(|team| team.as_str());
    let own = columns(team, session.agent.as_deref(), Some(session.caller.into()), Some(outcome.into()));
    bloom(Values::of(session).singles().chain(own))
}

/// What a filter asks of a session's facets, agent and traits.
pub struct Wanted<'a> {
    filter: &'a SessionFilter,
    /// The rarest first.
    facets: Vec<Fingerprint>,
    first_is_rare: bool,
    traits: i64,
}

impl<'a> Wanted<'a> {
    pub fn by(tx: &mut Tx, filter: &'a SessionFilter) -> Result<Self> {
        let asked = Values::asked_by(filter);
        let ranked = asked
            .telling()
            .into_iter()
            .map(|facet| Ok((reach(tx, facet, MAX_FETCHED)?.map(|id| *id.as_bytes()), facet)));
        let mut ranked = ranked.collect::<Result<Vec<_>>>()?;
        ranked.sort_unstable();
        let facets: Vec<_> = ranked.iter().map(|(_, facet)| *facet).collect();
        let team =
            filter.team.as_deref().or(filter.scope.team.as_deref().filter(|_| filter.scope.owner.is_none()));
        let own = columns(
            team,
            filter.agent.as_deref(),
            filter.caller.map(Into::into),
            filter.outcome.map(Into::into),
        );
        Ok(Self {
            filter,
            first_is_rare: ranked.first().is_some_and(|(reach, _)| reach.is_none()),
            traits: bloom(asked.singles().chain(own)),
            facets,
        })
    }

    pub fn add_to(&self, conditions: Conditions<'a>) -> Conditions<'a> {
        let (agent, by_start) = (self.filter.agent.as_ref(), self.filter.sort == SessionSort::Started);
        let conditions = conditions.and_any([("s.agent = ?", agent.map(Into::into))], by_start);
        let conditions = conditions.and(MAY_HAVE, (self.traits != 0).then_some(self.traits));
        let conditions = if self.first_is_rare { conditions.giving_way() } else { conditions };
        self.facets.iter().enumerate().fold(conditions, |conditions, (position, facet)| {
            conditions.and(if position == 0 && self.first_is_rare { LEADS } else { HAS }, Some(*facet))
        })
    }

    /// How many sessions have all the facets, up to one more than [`crate::MAX_COUNTED`]. `None` if the filter has no
    /// model, operation or tag, or if all are common.
    pub fn count_alone(&self, tx: &mut Tx) -> Result<Option<u64>> {
        let Some((rarest, others)) = self.facets.split_first() else { return Ok(None) };
        if !others.is_empty() && !self.first_is_rare && reach(tx, *rarest, MAX_CHECKED)?.is_some() {
            return Ok(None);
        }
        let conditions = Conditions::default().and("s.facet = ?", Some(*rarest));
        let conditions =
            others.iter().fold(conditions, |conditions, facet| conditions.and(HAS, Some(*facet)));
        conditions.count(tx, "(SELECT session_id AS id, facet FROM session_facets) s", true).map(Some)
    }
}

/// Where a facet's latest `count` sessions end, if it has more. Ids start with a time, so the lower this
/// is, the rarer the facet.
fn reach(tx: &mut Tx, facet: Fingerprint, count: u64) -> Result<Option<SessionId>> {
    let sql = format!(
        "SELECT session_id FROM session_facets WHERE facet = ?1 ORDER BY session_id DESC LIMIT 1 OFFSET {count}"
    );
    tx.query_one(&sql, params![facet], |row| row.id(0, SessionId::from_bytes))
}

fn columns(
    team: Option<&str>,
    agent: Option<&str>,
    caller: Option<&str>,
    outcome: Option<&str>,
) -> Vec<Fingerprint> {
    let values = [("team", team), ("agent", agent), ("caller", caller), ("outcome", outcome)];
    values.into_iter().filter_map(|(kind, value)| Some(facet(kind, value?))).collect()
}

/// Four bits for each value, which suits the ten or so that a session has.
fn bloom(values: impl Iterator<Item = Fingerprint>) -> i64 {
    let positions = values.flat_map(|value| [0, 6, 12, 18].map(|shift| value.0 >> shift & 63));
    positions.fold(0, |bits, position| bits | 1 << position)
}
