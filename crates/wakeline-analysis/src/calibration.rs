//! The four reviews that stand between a deployment and its scores. `docs/team.md` is the manual.
//!
//! No type here holds a score, so nothing made from them can show one early.

mod grouping;
mod period;
mod prices;
mod scores;
mod statement;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Fingerprint, SessionId};
use xxhash_rust::xxh3::xxh3_64;

pub use self::grouping::{Grouping, MAX_WRONG_PERCENT, Neighbour, SAMPLE_SIZE, Verdict, longest_pause_ms};
pub use self::period::{Day, MAX_PERIOD_DAYS, Period};
pub use self::prices::{Gap, Ledger, MAX_DIFFERENCE_PERCENT, PriceComparison};
pub use self::scores::{
    GroupSizes, Groups, MAX_MOVEMENT, MIN_COVERAGE, MIN_SCORED, Reported, Scoring, Sensitivity, Shift,
    WEIGHT_STEP,
};
pub use self::statement::{MAX_STATEMENT_BYTES, Statement, StatementError, read_total};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Calibration {
    pub grouping: Grouping,
    pub sensitivity: Sensitivity,
    pub groups: Groups,
    /// One for each provider that was compared.
    pub prices: Vec<PriceComparison>,
}

impl Calibration {
    pub fn prices_pass(&self) -> bool {
        !self.prices.is_empty() && self.prices.iter().all(PriceComparison::passes)
    }

    pub fn passes(&self) -> bool {
        self.grouping.passes() && self.sensitivity.passes() && self.groups.passes() && self.prices_pass()
    }

    /// `None` unless all passes. It stands for the settings and for what people did, so it does not change as more
    /// sessions are scored.
    pub fn approval_id(&self, settings: Fingerprint, marks: &[(SessionId, Verdict)]) -> Option<String> {
        let mut marks = marks.to_vec();
        marks.sort_unstable_by_key(|(session, _)| *session);
        let basis = serde_json::to_vec(&(settings, marks, &self.prices)).ok()?;
        self.passes().then(|| format!("cal-{}", Fingerprint(xxh3_64(&basis))))
    }
}
