//! A session in a list, and with its report, requests and activity.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::governance::bypasses_gateway;
use wakeline_analysis::report::{Confidence, OutcomeState, Policy, Report, wasted_attempts};
use wakeline_analysis::score::{Score, ScoreStatus};
use wakeline_analysis::session::{Declared, Spend};
use wakeline_core::{
    Attempt, CallerKind, Fingerprint, Machine, Money, Name, Operation, SessionId, Source, Status, Tags, Time,
    Usage,
};
use wakeline_store::{SessionDetail, SessionState, StoredSession};

use super::{ActivityView, RequestView};

/// A detail lists this many requests. Its totals and report always cover all of them.
const MAX_LISTED_REQUESTS: usize = 1000;

/// The settings that stored sessions are seen through. No view can be made without one, so none can let a
/// hidden score out.
#[derive(Clone, Copy)]
pub struct Lens {
    settings: Option<Fingerprint>,
    shows_score: bool,
    shows_ranks: bool,
}

impl Lens {
    /// Until scores are shown, their ranks are calibration data.
    pub fn new(policy: Option<&Policy>, shows_score: bool, calibrates: bool) -> Self {
        Self { settings: policy.map(Policy::version), shows_score, shows_ranks: shows_score || calibrates }
    }

    fn conceal(self, score: &mut Score) {
        if !self.shows_score {
            score.hide();
        }
        if !self.shows_ranks {
            score.hide_ranks();
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SessionView {
    pub id: SessionId,
    pub external_session_id: Option<Name>,
    pub owner: Option<String>,
    pub caller: CallerKind,
    pub team: Option<Name>,
    pub harness: Option<Name>,
    pub harness_version: Option<Name>,
    /// Null for one of the organisation's own agents.
    pub agent_type: Option<Name>,
    pub project: Option<Name>,
    /// The group that holds it, if it has no project.
    pub namespace: Option<Name>,
    pub machine: Option<Machine>,
    pub environment: Option<Name>,
    pub definition: Option<Name>,
    /// The last word of its hooks or of the agent API.
    pub status: Option<Status>,
    pub sources: Vec<Source>,
    /// Its hooks reported work, and the gateway saw none of it.
    pub bypasses_gateway: bool,
    pub model: Option<Name>,
    pub operation: Operation,
    pub tags: Tags,
    pub state: SessionState,
    pub outcome: Option<OutcomeState>,
    pub started_at: Time,
    pub ended_at: Time,
    pub active_ms: u64,
    pub request_count: u64,
    pub usage: Option<Usage>,
    pub cost_usd: Option<Money>,
    /// How `cost_usd` is billed, and how many requests it covers.
    pub spend: Spend,
    pub only_side_requests: bool,
    /// These come from its report, and a list has them only once that is stored.
    pub score: Option<f64>,
    pub score_status: ScoreStatus,
    pub confidence: Option<Confidence>,
    pub coverage: Option<f64>,
    pub tool_call_count: Option<u64>,
    pub direct_mcp_call_count: Option<u64>,
    pub report_stale: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SessionDetailView {
    #[serde(flatten)]
    pub session: SessionView,
    pub report: Option<Report>,
    pub requests: Vec<SessionRequest>,
    pub requests_truncated: bool,
    pub activity: Vec<ActivityView>,
    pub activity_truncated: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SessionRequest {
    #[serde(flatten)]
    pub request: RequestView,
    /// It failed, and the client sent it again.
    pub wasted_attempt: bool,
    /// `None` once its log has expired.
    pub attempts: Option<Vec<Attempt>>,
}

impl SessionView {
    pub fn of(
        StoredSession { session, state, outcome, owner_name, summary, .. }: StoredSession,
        lens: Lens,
    ) -> Self {
        let (totals, summary) = (&session.totals, summary.as_ref());
        let score = summary.and_then(|summary| summary.score);
        let attribution = session.attribution();
        let is_live = |declared: &&Declared| !declared.sources.is_disjoint(Source::Hook | Source::AgentApi);
        Self {
            agent_type: attribution.agent_type().cloned(),
            project: attribution.project().cloned(),
            namespace: attribution.namespace().filter(|_| attribution.project().is_none()).cloned(),
            bypasses_gateway: bypasses_gateway(&session),
            machine: attribution.machine(),
            environment: attribution.environment().cloned(),
            definition: attribution.definition().cloned(),
            status: session.declared.as_ref().filter(is_live).map(|declared| declared.status),
            sources: session.sources().iter().collect(),
            id: session.id,
            owner: owner_name,
            caller: session.caller,
            operation: totals.operation(),
            team: totals.team().cloned(),
            harness_version: totals.agent_version().cloned(),
            model: totals.model().cloned(),
            state,
            outcome,
            started_at: totals.started_at,
            ended_at: totals.ended_at,
            active_ms: summary.map_or(totals.activity.millis(), |summary| summary.active_ms),
            request_count: totals.requests,
            usage: totals.usage.known(),
            cost_usd: totals.spend.total(),
            spend: totals.spend,
            only_side_requests: totals.is_only_side_requests(),
            score: score.filter(|_| lens.shows_score),
            score_status: ScoreStatus::of(score, lens.shows_score),
            confidence: summary
                .map(|summary| summary.confidence)
                .or((state == SessionState::Open).then_some(Confidence::Low)),
            coverage: summary.map(|summary| summary.coverage),
            tool_call_count: summary.and_then(|summary| summary.tool_calls),
            direct_mcp_call_count: summary.and_then(|summary| summary.direct_mcp_calls),
            report_stale: summary
                .zip(lens.settings)
                .is_some_and(|(summary, settings)| summary.settings != settings),
            external_session_id: session.external_id,
            harness: session.agent,
            tags: session.tags,
        }
    }

    pub fn cost_in_words(&self) -> String {
        self.spend.describe(self.request_count)
    }
}

impl SessionDetailView {
    pub fn of(
        SessionDetail { stored, facts, activity, mut report, report_is_stale }: SessionDetail,
        lens: Lens,
    ) -> Self {
        let outcome = report.as_ref().map(|report| report.outcome.state).or(stored.outcome);
        let stored = StoredSession { outcome, summary: report.as_ref().map(Report::summary), ..stored };
        if let Some(report) = &mut report {
            lens.conceal(&mut report.score);
        }
        let listed = facts
            .requests
            .iter()
            .zip(&facts.logs)
            .zip(wasted_attempts(&facts.requests))
            .take(MAX_LISTED_REQUESTS);
        let requests = listed.map(|((priced, log), wasted_attempt)| SessionRequest {
            request: RequestView::of(priced),
            wasted_attempt,
            attempts: log.as_ref().map(|log| log.attempts.clone()),
        });

        Self {
            session: SessionView { report_stale: report_is_stale, ..SessionView::of(stored, lens) },
            report,
            requests: requests.collect(),
            requests_truncated: facts.requests.len() > MAX_LISTED_REQUESTS,
            activity: activity.calls,
            activity_truncated: activity.is_truncated,
        }
    }
}
