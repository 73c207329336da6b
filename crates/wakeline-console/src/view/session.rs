use serde::Serialize;
use wakeline_analysis::report::{OutcomeState, Report, wasted_attempts};
use wakeline_analysis::session::Spend;
use wakeline_core::{Money, Name, SessionId, Tags, Time, Usage};
use wakeline_store::{SessionDetail, SessionState, StoredSession};

use super::RequestView;

/// A detail lists this many requests. Its totals and report always cover all of them.
const MAX_LISTED_REQUESTS: usize = 1000;

#[derive(Debug, Serialize)]
pub struct SessionView {
    pub id: SessionId,
    pub external_session_id: Option<Name>,
    pub owner: Option<String>,
    pub team: Option<Name>,
    pub harness: Option<Name>,
    pub harness_version: Option<Name>,
    pub model: Option<Name>,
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
    pub score: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct SessionDetailView {
    #[serde(flatten)]
    pub session: SessionView,
    pub report: Option<Report>,
    pub requests: Vec<SessionRequest>,
    pub requests_truncated: bool,
}

#[derive(Debug, Serialize)]
pub struct SessionRequest {
    #[serde(flatten)]
    pub request: RequestView,
    /// It failed, and the client sent it again.
    pub wasted_attempt: bool,
}

impl SessionView {
    pub fn of(StoredSession { session, state, outcome, owner_name }: StoredSession) -> Self {
        let totals = &session.totals;
        Self {
            id: session.id,
            owner: owner_name,
            team: totals.team().cloned(),
            harness_version: totals.agent_version().cloned(),
            model: totals.model().cloned(),
            state,
            outcome,
            started_at: totals.started_at,
            ended_at: totals.ended_at,
            active_ms: totals.activity.millis(),
            request_count: totals.requests,
            usage: totals.usage.known(),
            cost_usd: totals.spend.total(),
            spend: totals.spend,
            score: None,
            external_session_id: session.external_id,
            harness: session.agent,
            tags: session.tags,
        }
    }

    /// The heading for a column of costs beside token counts, which cover unpriced requests too.
    pub fn cost_heading(&self) -> &'static str {
        if self.spend.priced_requests < self.request_count { "Known cost" } else { "Cost" }
    }

    pub fn cost_in_words(&self) -> String {
        self.spend.describe(self.request_count)
    }
}

impl SessionDetailView {
    pub fn of(SessionDetail { stored, requests, report }: SessionDetail) -> Self {
        let mut session = SessionView::of(stored);
        session.outcome = report.as_ref().map(|report| report.outcome.state).or(session.outcome);
        let listed = requests.iter().zip(wasted_attempts(&requests)).take(MAX_LISTED_REQUESTS);
        Self {
            session,
            report,
            requests: listed
                .map(|(priced, wasted_attempt)| SessionRequest {
                    request: RequestView::of(priced),
                    wasted_attempt,
                })
                .collect(),
            requests_truncated: requests.len() > MAX_LISTED_REQUESTS,
        }
    }
}
