//! A session's report: facts and a policy in, a report out.

mod cache;
mod cost;
mod outcome;
mod policy;
mod quality;
mod tokens;

use serde::{Deserialize, Serialize};
use wakeline_core::{Section, Time};

pub use self::cache::Cache;
pub use self::cost::{CostReport, Share};
pub use self::outcome::{OutcomeReport, OutcomeState, wasted_attempts};
pub use self::policy::{Metrics, Policy};
pub use self::quality::{Coverage, DataLimit};
pub use self::tokens::Tokens;
use crate::price::PricedRequest;
use crate::session::{BOUNDARY_VERSION, Session};

/// Changes when the report's shape does.
const REPORT_VERSION: u32 = 1;
/// Changes when the same facts would give other figures.
const ANALYZER_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The session is open, so this was computed on reading and may still change.
    pub provisional: bool,
    pub computed_at: Time,
    pub versions: Versions,
    pub outcome: OutcomeReport,
    pub cost: CostReport,
    pub active_ms: u64,
    pub elapsed_ms: u64,
    pub coverage: Coverage,
    pub data_limits: Vec<DataLimit>,
    pub sections: Sections,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Versions {
    pub report: u32,
    pub analyzer: u32,
    pub session_boundary: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sections {
    pub tokens: Section<Tokens>,
    pub cache: Section<Cache>,
}

impl Report {
    /// `requests` are all of the session's, in order of start.
    pub fn of(
        session: &Session,
        requests: &[PricedRequest],
        policy: &Policy,
        provisional: bool,
        now: Time,
    ) -> Self {
        let (totals, outcome) = (&session.totals, OutcomeReport::of(requests));
        Self {
            provisional,
            computed_at: now,
            versions: Versions {
                report: REPORT_VERSION,
                analyzer: ANALYZER_VERSION,
                session_boundary: BOUNDARY_VERSION,
            },
            outcome,
            cost: CostReport::of(requests),
            active_ms: totals.activity.millis(),
            elapsed_ms: totals.ended_at.millis_since(totals.started_at),
            coverage: Coverage::of(requests),
            data_limits: DataLimit::of(requests),
            sections: Sections {
                tokens: Section::new(policy.metrics.tokens, || Tokens::of(requests)),
                cache: Section::new(policy.metrics.cache, || Cache::of(requests)),
            },
        }
    }
}

/// `None` when there is nothing to divide by.
fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
