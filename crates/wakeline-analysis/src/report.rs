//! A session's report: facts and a policy in, a report out. `docs/reports.md` defines every value.

mod cache;
mod context;
mod cost;
mod finish_reasons;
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
use wakeline_core::{Fingerprint, Money, Section, Time};

pub use self::cache::Cache;
pub(crate) use self::context::is_sharp_fall;
pub use self::context::{Context, ThreadContext};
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

/// What a report depends on beside the session's own facts.
pub struct Setting<'a> {
    pub policy: &'a Policy,
    /// The latest earlier sessions of the first group that has enough.
    pub peers: Option<(Level, &'a [Peer])>,
    pub is_open: bool,
    pub now: Time,
}

impl Report {
    pub fn of(facts: &Facts, trace: &Trace<'_>, setting: &Setting<'_>) -> Self {
        let (session, requests, policy) = (&facts.session, &facts.requests, setting.policy);
        let (totals, metrics, outcome) = (&session.totals, &policy.metrics, OutcomeReport::of(requests));
        let activity = &trace.activity;
        let (first, last) = (activity.periods().first(), activity.periods().last());

        let context = Context::of(requests, policy);
        let penalty = context.as_ref().map_or(0.0, |context| context.penalty_points);
        let score = Score::of(outcome.factor, &Peer::of(session, trace), setting.peers, penalty);
        let coverage = Coverage::of(requests, score.comparison.is_some());
        let (findings, replay) = findings::of(facts, trace, policy);
        let mut report = Self {
            provisional: false,
            computed_at: setting.now,
            versions: Versions::of(facts, trace, policy, score.comparison.as_ref()),
            cost: CostReport::of(requests),
            active_ms: activity.millis(),
            elapsed_ms: first.zip(last).map_or(0, |(first, last)| last.1.millis_since(first.0)),
            confidence: Confidence::of(
                setting.is_open,
                session.external_id.is_some(),
                outcome.state,
                &score,
                &coverage,
            ),
            data_limits: DataLimit::of(trace, &score),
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
            score,
            coverage,
            findings,
        };
        report.findings.retain(|finding| metrics.allow(finding.kind));
        report
    }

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

    /// Keeps what `earlier` reports, the oldest first, knew from request logs that have since expired. So a
    /// successor is never emptier.
    pub fn inherit(&mut self, earlier: Vec<Self>) {
        let own = self.logged_requests;
        earlier
            .into_iter()
            .filter(|earlier| earlier.logged_requests > own)
            .for_each(|earlier| self.take_activity(earlier));
    }

    fn take_activity(&mut self, mut earlier: Self) {
        fn keep<T>(section: &mut Section<T>, earlier: Section<T>) {
            if !matches!(section, Section::Disabled) && matches!(earlier, Section::Measured(_)) {
                *section = earlier;
            }
        }
        self.take_findings(&mut earlier);
        let (sections, before) = (&mut self.sections, earlier.sections);
        keep(&mut sections.tools, before.tools);
        keep(&mut sections.skills, before.skills);
        keep(&mut sections.reliability, before.reliability);
        keep(&mut sections.outcomes, before.outcomes);
        if let Section::Measured(outcomes) = &mut sections.outcomes {
            outcomes.set_cost(self.cost.usd);
        }
        if let (Section::Measured(cache), Section::Measured(before)) = (&mut sections.cache, before.cache) {
            cache.threshold_misses = before.threshold_misses;
            if self.cost.usd == earlier.cost.usd {
                cache.lifetime_replay = before.lifetime_replay;
            }
        }
        self.logged_requests = earlier.logged_requests;
        self.active_ms = self.active_ms.max(earlier.active_ms);
        self.elapsed_ms = self.elapsed_ms.max(earlier.elapsed_ms);
    }

    /// Findings share out one bill, so the earlier ones come as a set. Of its own, this report keeps the kinds that
    /// were switched off then, as far as the session's cost has room for them.
    fn take_findings(&mut self, earlier: &mut Self) {
        let own = std::mem::replace(&mut self.findings, std::mem::take(&mut earlier.findings));
        self.findings.retain(|finding| self.sections.switches().allow(finding.kind));
        let [before, now] = [earlier.cost.usd, self.cost.usd].map(Option::unwrap_or_default);
        if now < before {
            self.findings.iter_mut().for_each(|finding| finding.reprice(before, now));
        }
        let mut room = now - self.findings.iter().filter_map(|finding| finding.cost_usd).sum();
        for finding in own.into_iter().filter(|finding| !earlier.sections.switches().allow(finding.kind)) {
            let cost = finding.cost_usd.unwrap_or(Money::ZERO);
            if cost <= room {
                room = room - cost;
                self.findings.push(finding);
            }
        }
        findings::rank(&mut self.findings);
    }
}

impl Sections {
    /// As they were when it was made.
    fn switches(&self) -> Metrics {
        fn is_on<T>(section: &Section<T>) -> bool {
            !matches!(section, Section::Disabled)
        }
        Metrics {
            tokens: is_on(&self.tokens),
            cache: is_on(&self.cache),
            context: is_on(&self.context),
            tools: is_on(&self.tools),
            skills: is_on(&self.skills),
            reliability: is_on(&self.reliability),
            outcomes: is_on(&self.outcomes),
            finish_reasons: is_on(&self.finish_reasons),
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
