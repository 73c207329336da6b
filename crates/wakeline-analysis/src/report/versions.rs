//! What a report was made from and by.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Fingerprint, Time};
use xxhash_rust::xxh3::Xxh3Default;

use super::Policy;
use crate::price::PRICING_VERSION;
use crate::score::{Comparison, SCORE_VERSION};
use crate::session::BOUNDARY_VERSION;
use crate::trace::{Facts, Trace};

/// Changes when the report's shape does.
const REPORT_VERSION: u32 = 1;
/// Changes when the same facts would give other figures.
const ANALYZER_VERSION: u32 = 1;
pub const CODE_VERSIONS: [u32; 5] =
    [REPORT_VERSION, ANALYZER_VERSION, SCORE_VERSION, PRICING_VERSION, BOUNDARY_VERSION];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Versions {
    /// Stands for all the others, and for the session's cost.
    pub analysis_id: Fingerprint,
    pub report: u32,
    pub analyzer: u32,
    pub score_policy: u32,
    pub pricing_policy: u32,
    pub session_boundary: u32,
    /// The newest parser among the request logs; `None` when none is left.
    pub observation_parser: Option<u32>,
    /// Stands for the metric switches, context settings and cache profiles.
    pub settings: Fingerprint,
    /// When its last fact ended.
    pub input_time: Time,
    /// Stands for the requests and MCP calls whose activity was read.
    pub activity_set: Fingerprint,
    pub comparison_snapshot: Option<Fingerprint>,
}

impl Versions {
    pub(super) fn of(facts: &Facts, trace: &Trace<'_>, policy: &Policy) -> Self {
        let direct = || trace.calls.iter().filter_map(|call| Some(call.direct?.0));
        let logged = trace.turns.iter().filter(|turn| turn.log.is_some()).map(|turn| turn.priced.request.id);
        let mut hasher = Xxh3Default::new();
        logged.chain(direct().map(|call| call.id)).for_each(|id| hasher.update(id.as_bytes()));
        let (activity_set, settings, totals) =
            (Fingerprint(hasher.digest()), policy.version(), &facts.session.totals);
        let cost = totals.spend.total().unwrap_or_default();
        hasher.update(format!("{} {settings} {} {cost}", facts.session.id, totals.requests).as_bytes());
        Self {
            analysis_id: Fingerprint(hasher.digest()),
            report: REPORT_VERSION,
            analyzer: ANALYZER_VERSION,
            score_policy: SCORE_VERSION,
            pricing_policy: PRICING_VERSION,
            session_boundary: BOUNDARY_VERSION,
            observation_parser: facts.logs.iter().flatten().map(|log| log.parser_version).max(),
            settings,
            input_time: direct().map(|call| call.ended_at).fold(totals.ended_at, Time::max),
            activity_set,
            comparison_snapshot: None,
        }
    }

    pub(super) fn compared(&mut self, comparison: &Comparison) {
        self.comparison_snapshot = Some(comparison.snapshot_id);
        self.analysis_id.0 ^= comparison.snapshot_id.0;
    }
}
