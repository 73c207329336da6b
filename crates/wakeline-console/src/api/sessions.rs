//! The sessions that match some filters, and one in detail.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use wakeline_analysis::report::{Confidence, OutcomeState};
use wakeline_analysis::score::ScoreStatus;
use wakeline_core::{CallerKind, Name, Operation, SessionId, Time};
use wakeline_store::{Page, Paging, Selection, SessionFilter, SessionSort, SessionState};

use super::query::{ById, paging, within};
use crate::access::Capability;
use crate::failure::Failure;
use crate::governance::{self, AgentClass};
use crate::routes::Call;
use crate::view::{Lens, SessionDetailView, SessionView};

const NO_SESSION: Failure = Failure::NotFound("There is no session with this id.");
/// Holds the longest of governance's windows.
const EXACT_SPAN: Duration = Duration::from_hours(31 * 24);

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionQuery {
    state: Option<SessionState>,
    confidence: Option<Confidence>,
    /// A user's email, or a service account's name.
    owner: Option<Name>,
    team: Option<Name>,
    harness: Option<Name>,
    /// The model of any of its requests.
    model: Option<Name>,
    /// The kind of endpoint of any of its requests.
    operation: Option<Operation>,
    caller: Option<CallerKind>,
    outcome: Option<OutcomeState>,
    /// `scored` and `not_shown` both find the sessions that have a score.
    score_status: Option<ScoreStatus>,
    /// In percent.
    min_coverage: Option<u64>,
    /// In percent.
    max_coverage: Option<u64>,
    /// Wakeline's id for the session, or the agent's.
    id: Option<Name>,
    external_session_id: Option<Name>,
    /// `key=value`, or just a key.
    tag: Option<String>,
    /// A time, or a date for its start in UTC.
    started_from: Option<Time>,
    started_before: Option<Time>,
    /// `group`, `project` and `class` find the sessions that governance counts there.
    group: Option<String>,
    project: Option<String>,
    class: Option<AgentClass>,
    bypasses_gateway: Option<bool>,
    #[serde(default)]
    pub sort: SessionSort,
    #[serde(default)]
    pub order: Order,
    page: Option<u64>,
    /// Up to 200.
    page_size: Option<u64>,
    /// Only for the page, where it opens a session over the list.
    #[schemars(skip)]
    pub session_id: Option<SessionId>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Asc,
    #[default]
    Desc,
}

impl SessionQuery {
    pub fn paging(&self) -> Result<Paging, Failure> {
        paging(self.page, self.page_size)
    }
}

/// A list that the dashboard leads to has the dashboard's count, however large that is.
pub fn list(call: &Call<'_>, query: SessionQuery) -> Result<Page<SessionView>, Failure> {
    let (paging, filter) = (query.paging()?, filter(call, query)?);
    let page = find(call, &filter, paging)?;
    let until = filter.started_before.unwrap_or(call.console.clock.now());
    let is_window = filter.started_from.is_some_and(|from| until <= from + EXACT_SPAN);
    if page.total_is_capped && is_window && filter.counted.is_some() {
        return Ok(Page {
            total: call.console.store.count_sessions(&filter)?,
            total_is_capped: false,
            ..page
        });
    }
    Ok(page)
}

pub fn find(call: &Call<'_>, filter: &SessionFilter, paging: Paging) -> Result<Page<SessionView>, Failure> {
    let lens = lens(call);
    Ok(call.console.store.sessions(filter, paging)?.map(|stored| SessionView::of(stored, lens)))
}

pub fn filter(call: &Call<'_>, query: SessionQuery) -> Result<SessionFilter, Failure> {
    if query.session_id.is_some() {
        return Err(Failure::BadRequest("`session_id` is not a filter. Use `id`.".into()));
    }
    if query.sort == SessionSort::Score && !call.viewer.can(Capability::SessionScore) {
        return Err(Failure::BadRequest("`sort` cannot be `score` until scores are shown.".into()));
    }
    let scope = governance::scope(query.group.as_deref(), query.project.as_deref())?;
    let is_counted = scope.is_some() || query.class.is_some();
    Ok(SessionFilter {
        counted: is_counted.then(|| Selection { scope, class: query.class.and_then(AgentClass::only) }),
        bypasses_gateway: query.bypasses_gateway,
        scope: call.viewer.session_scope(),
        state: query.state,
        confidence: query.confidence,
        owner: query.owner,
        team: query.team,
        agent: query.harness,
        model: query.model,
        operation: query.operation,
        caller: query.caller,
        outcome: query.outcome,
        has_score: query.score_status.map(|status| status != ScoreStatus::NotAvailable),
        min_coverage_percent: within("min_coverage", query.min_coverage, 0, 100)?,
        max_coverage_percent: within("max_coverage", query.max_coverage, 0, 100)?,
        any_id: query.id,
        external_id: query.external_session_id,
        tag: query.tag.map(|tag| tag.splitn(2, '=').map(str::trim).collect::<Vec<_>>().join("=")),
        started_from: query.started_from,
        started_before: query.started_before,
        sort: query.sort,
        ascending: query.order == Order::Asc,
    })
}

pub fn show(call: &Call<'_>, ById { id }: ById) -> Result<SessionDetailView, Failure> {
    detail(call, id.parse().map_err(|_| NO_SESSION)?)
}

/// A session outside the viewer's scope is answered as if it did not exist.
pub fn detail(call: &Call<'_>, id: SessionId) -> Result<SessionDetailView, Failure> {
    let detail = call.console.store.session(id, call.console.policy.as_ref(), call.console.clock.now())?;
    let allowed = detail.filter(|detail| call.viewer.session_scope().admits(&detail.stored.session));
    Ok(SessionDetailView::of(allowed.ok_or(NO_SESSION)?, lens(call)))
}

pub fn lens(Call { console, viewer, .. }: &Call<'_>) -> Lens {
    Lens::new(
        console.policy.as_ref(),
        viewer.can(Capability::SessionScore),
        viewer.can(Capability::Calibration),
    )
}
