//! A session's report: facts and a policy in, a report out. `docs/reports.md` has the formulas.

mod cache;
mod context;
mod cost;
mod finish_reasons;
mod inherit;
mod outcome;
mod outcomes;
mod policy;
mod quality;
mod reliability;
mod skills;
mod tokens;
mod tools;
mod versions;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Fingerprint, Section, Time};

pub use self::cache::Cache;
pub use self::context::{Context, ContextSize, ThreadContext};
pub use self::cost::{CostReport, Share};
pub use self::finish_reasons::FinishReasons;
pub use self::outcome::{OutcomeReport, OutcomeState, wasted_attempts};
pub use self::outcomes::Outcomes;
pub use self::policy::{CacheProfile, Metrics, Policy};
pub use self::quality::{Confidence, Coverage, DataLimit};
pub use self::reliability::{Reliability, ToolReliability};
pub use self::skills::{Skill, Skills};
pub use self::tokens::Tokens;
pub use self::tools::{ToolServer, Tools};
pub use self::versions::Versions;
use crate::findings::{self, Finding};
use crate::score::{Level, Peer, Score};
use crate::trace::{Facts, Trace};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// It was computed on reading, and may still change.
    pub provisional: bool,
    pub computed_at: Time,
    pub versions: Versions,
    pub outcome: OutcomeReport,
    pub cost: CostReport,
    pub active_ms: u64,
    pub elapsed_ms: u64,
    pub score: Score,
    pub confidence: Confidence,
    pub coverage: Coverage,
    pub data_limits: Vec<DataLimit>,
    /// How many of its requests still had their logs.
    pub logged_requests: u64,
    /// The dearest first.
    pub findings: Vec<Finding>,
    pub sections: Sections,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sections {
    pub tokens: Section<Tokens>,
    pub cache: Section<Cache>,
    pub context: Section<Context>,
    pub tools: Section<Tools>,
    pub skills: Section<Skills>,
    pub reliability: Section<Reliability>,
    pub outcomes: Section<Outcomes>,
    pub finish_reasons: Section<FinishReasons>,
}

/// What a list shows of a report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub settings: Fingerprint,
    pub active_ms: u64,
    pub score: Option<f64>,
    pub confidence: Confidence,
    pub coverage: f64,
    pub tool_calls: Option<u64>,
    pub direct_mcp_calls: Option<u64>,
}

/// What a report depends on beside the session's own facts and its peers.
pub struct Setting<'a> {
    pub policy: &'a Policy,
    pub is_open: bool,
    pub now: Time,
}

/// A report that lacks only what depends on other sessions. So many can be made at once, and the facts let go.
pub struct Unranked {
    report: Report,
    pub figures: Peer,
    is_open: bool,
    has_id: bool,
}

impl Unranked {
    pub fn of(facts: &Facts, trace: &Trace<'_>, setting: &Setting<'_>) -> Self {
        let (session, requests, policy) = (&facts.session, &facts.requests, setting.policy);
        let (totals, metrics, outcome) = (&session.totals, &policy.metrics, OutcomeReport::of(requests));
        let (activity, figures) = (&trace.activity, Peer::of(session, trace));
        let (first, last) = (activity.periods().first(), activity.periods().last());

        let context = Context::of(requests, policy);
        let penalty = context.as_ref().map_or(0.0, |context| context.penalty_points);
        let (mut findings, replay) = findings::of(facts, trace, policy);
        findings.retain(|finding| metrics.allow(finding.kind));
        let report = Report {
            provisional: false,
            computed_at: setting.now,
            versions: Versions::of(facts, trace, policy),
            cost: CostReport::of(requests),
            active_ms: activity.millis(),
            elapsed_ms: first.zip(last).map_or(0, |(first, last)| last.1.millis_since(first.0)),
            score: Score::of(outcome.factor, &figures, None, penalty),
            confidence: Confidence::Low,
            coverage: Coverage::of(requests),
            data_limits: DataLimit::of(trace),
            logged_requests: facts.logs.iter().flatten().count() as u64,
            sections: Sections {
                tokens: Section::new(metrics.tokens, || Tokens::of(requests)),
                cache: Section::new(metrics.cache, || Cache::of(&trace.turns, policy, replay)),
                context: Section::new(metrics.context, || context),
                tools: Section::new(metrics.tools, || Tools::of(trace)),
                skills: Section::new(metrics.skills, || Skills::of(trace)),
                reliability: Section::new(metrics.reliability, || Some(Reliability::of(requests, trace))),
                outcomes: Section::new(metrics.outcomes, || Outcomes::of(trace, totals.spend.total())),
                finish_reasons: Section::new(metrics.finish_reasons, || FinishReasons::of(requests)),
            },
            outcome,
            findings,
        };
        Self { report, figures, is_open: setting.is_open, has_id: session.external_id.is_some() }
    }

    /// `peers` are the latest earlier sessions of the first group that has enough.
    pub fn among(self, peers: Option<(Level, &[Peer])>) -> Report {
        let Self { mut report, figures, is_open, has_id } = self;
        let score = Score::of(report.outcome.factor, &figures, peers, report.score.parts.context_penalty);
        score.comparison.iter().for_each(|comparison| report.versions.compared(comparison));
        report.coverage.complete(score.comparison.is_some());
        report.data_limits.extend(DataLimit::of_score(&score));
        let confidence = Confidence::of(is_open, has_id, report.outcome.state, &score, &report.coverage);
        Report { score, confidence, ..report }
    }
}

impl Report {
    pub fn summary(&self) -> Summary {
        let tools = self.sections.tools.values().ok();
        Summary {
            settings: self.versions.settings,
            active_ms: self.active_ms,
            score: self.score.value,
            confidence: self.confidence,
            coverage: self.coverage.overall,
            tool_calls: tools.map(|tools| tools.calls),
            direct_mcp_calls: tools.map(|tools| tools.direct_mcp_calls),
        }
    }
}

/// `None` when there is nothing to divide by.
fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

fn count<T>(items: impl IntoIterator<Item = T>, test: impl Fn(&T) -> bool) -> u64 {
    items.into_iter().filter(test).count() as u64
}
