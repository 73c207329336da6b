//! Lists sessions by any mix of filters, in any order.

mod facets;
mod values;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_analysis::report::{Confidence, OutcomeState};
use wakeline_analysis::session::Session;
use wakeline_core::{CallerKind, Name, Operation, OwnerId, SessionId, Time};

pub use self::facets::{forget, index, traits};
use crate::db::Param;
use crate::listing::{Conditions, Listing};
use crate::{Page, Paging, Result, SessionState, Store, StoredSession, sessions};

/// Whose data may be seen: that of the team, and that of the owner. With neither, everyone's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub team: Option<Name>,
    pub owner: Option<OwnerId>,
}

#[derive(Debug, Default, PartialEq)]
pub struct SessionFilter {
    pub scope: Scope,
    pub state: Option<SessionState>,
    pub confidence: Option<Confidence>,
    pub owner: Option<Name>,
    pub team: Option<Name>,
    pub agent: Option<Name>,
    /// These two match any of a session's requests.
    pub model: Option<Name>,
    pub operation: Option<Operation>,
    pub caller: Option<CallerKind>,
    pub outcome: Option<OutcomeState>,
    pub has_score: Option<bool>,
    pub min_coverage_percent: Option<u64>,
    pub max_coverage_percent: Option<u64>,
    /// A session's own id or its agent's.
    pub any_id: Option<Name>,
    pub external_id: Option<Name>,
    /// `key=value`, or just a key.
    pub tag: Option<String>,
    pub started_from: Option<Time>,
    pub started_before: Option<Time>,
    pub counted: Option<crate::Selection>,
    pub bypasses_gateway: Option<bool>,
    pub sort: SessionSort,
    pub ascending: bool,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SessionSort {
    #[default]
    Started,
    Cost,
    ActiveTime,
    Requests,
    Score,
}

impl Scope {
    pub fn admits(&self, session: &Session) -> bool {
        let in_team = self.team.is_some() && self.team.as_ref() == session.totals.team();
        in_team || self.owner == Some(session.owner) || (self.team.is_none() && self.owner.is_none())
    }

    pub(crate) fn conditions(&self, is_in_order: bool) -> Conditions<'_> {
        let (team, owner) = (self.team.as_ref().map(Param::from), self.owner.map(Param::from));
        Conditions::default().and_any([("s.team = ?", team), ("s.owner_id = ?", owner)], is_in_order)
    }
}

impl SessionFilter {
    /// Its span, if that is whole UTC days, and it asks for nothing else beside a selection.
    fn only_days(&self) -> Option<[Time; 2]> {
        let Self { started_from, started_before, sort, ascending, .. } = *self;
        let bare = Self {
            counted: self.counted.clone(),
            started_from,
            started_before,
            sort,
            ascending,
            ..Self::default()
        };
        let span = [started_from?, started_before?];
        (*self == bare && span.iter().all(|at| at.since_midnight().is_zero())).then_some(span)
    }
}

impl Store {
    /// Exact, and so as slow as there are many, unless governance has counted just these.
    pub fn count_sessions(&self, filter: &SessionFilter) -> Result<u64> {
        self.pool.read(|tx| {
            if let Some((selection, days)) = filter.counted.as_ref().zip(filter.only_days()) {
                return selection.count_on(tx, days);
            }
            let others = facets::Wanted::by(tx, filter)?.add_to(conditions(filter));
            let all = filter.counted.iter().fold(others, |all, selection| selection.add_to(all));
            all.count(tx, sessions::LISTING.from, false)
        })
    }

    pub fn sessions(&self, filter: &SessionFilter, paging: Paging) -> Result<Page<StoredSession>> {
        let listing = Listing { order: order(filter.sort, filter.ascending), ..sessions::LISTING };
        self.pool.read(|tx| {
            let (on_columns, wanted) = (conditions(filter), facets::Wanted::by(tx, filter)?);
            let has_only_facets = on_columns.is_empty();
            let conditions = wanted.add_to(on_columns);
            let (conditions, found) = match &filter.counted {
                Some(selection) => selection.narrow(tx, conditions, filter.only_days())?,
                None => {
                    let counted = if has_only_facets { wanted.count_alone(tx)? } else { None };
                    let found = counted.map_or_else(|| conditions.count(tx, listing.from, true), Ok)?;
                    (conditions, found)
                }
            };
            conditions.page_of(found, tx, &listing, paging, sessions::stored)
        })
    }
}

/// All but those that [`facets::Wanted`] and a [`crate::Selection`] add.
fn conditions<'a>(filter: &'a SessionFilter) -> Conditions<'a> {
    let (by_start, by_score) = (filter.sort == SessionSort::Started, filter.sort == SessionSort::Score);
    let word = |word: Option<&'static str>| word.map(Param::from);
    let name = |name: &'a Option<Name>| name.as_ref().map(Param::from);
    let when = |holds: bool| holds.then_some(Param::from(0_i64));
    let single = [
        // Spelled out, so that the index of open sessions applies.
        ("s.state = 'open' AND ? = CAST(0 AS BIGINT)", when(filter.state == Some(SessionState::Open)), false),
        (
            "s.state = ?",
            word(filter.state.filter(|state| *state != SessionState::Open).map(Into::into)),
            false,
        ),
        ("s.confidence = ?", word(filter.confidence.map(Into::into)), by_start),
        (
            "s.owner_id = (SELECT id FROM owners WHERE lower(name) = lower(?) LIMIT 1)",
            name(&filter.owner),
            by_start,
        ),
        ("s.team = ?", name(&filter.team), by_start),
        ("s.caller = ?", word(filter.caller.map(Into::into)), by_start),
        ("s.outcome = ?", word(filter.outcome.map(Into::into)), by_start),
        ("coalesce(s.score_tenths, -1) >= ?", when(filter.has_score == Some(true)), by_score),
        ("coalesce(s.score_tenths, -1) < ?", when(filter.has_score == Some(false)), by_score),
        ("s.coverage_percent >= ?", filter.min_coverage_percent.map(Param::from), false),
        ("s.coverage_percent <= ?", filter.max_coverage_percent.map(Param::from), false),
        ("s.external_id = ?", name(&filter.external_id), false),
        ("s.bypasses_gateway = ?", filter.bypasses_gateway.map(Param::from), false),
        ("s.started_at >= ?", filter.started_from.map(Param::from), by_start),
        ("s.started_at < ?", filter.started_before.map(Param::from), by_start),
    ];
    let own_id = filter.any_id.as_ref().and_then(|id| id.parse::<SessionId>().ok()).map(Param::from);
    let own = "s.id = coalesce((SELECT session_id FROM session_redirects WHERE id = ?), ?)";
    let mut conditions = filter
        .scope
        .conditions(by_start)
        .and_any([("s.external_id = ?", name(&filter.any_id)), (own, own_id)], false);
    for (clause, value, is_in_order) in single {
        conditions = conditions.and_any([(clause, value)], is_in_order);
    }
    conditions
}

/// An unknown cost or score sorts below every known one.
fn order(sort: SessionSort, ascending: bool) -> &'static str {
    macro_rules! by {
        ($key:literal) => {
            if ascending { concat!($key, ", s.id") } else { concat!($key, " DESC, s.id DESC") }
        };
    }
    match sort {
        SessionSort::Started => by!("s.started_at"),
        SessionSort::Cost => by!("coalesce(s.cost_nano, -1)"),
        SessionSort::ActiveTime => by!("s.active_ms"),
        SessionSort::Requests => by!("s.request_count"),
        SessionSort::Score => by!("coalesce(s.score_tenths, -1)"),
    }
}
