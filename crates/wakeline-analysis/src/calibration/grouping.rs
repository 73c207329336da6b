//! Whether requests were grouped into the right sessions. Only a person can tell, so this counts their marks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::SessionId;

use crate::session::Session;

pub const SAMPLE_SIZE: usize = 100;
pub const MAX_WRONG_PERCENT: u64 = 5;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Right,
    /// It mixes pieces of work, or is a part of one.
    Wrong,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grouping {
    pub reviewed: u64,
    pub wrong: u64,
}

impl Grouping {
    pub fn of(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        verdicts.into_iter().fold(Self { reviewed: 0, wrong: 0 }, |sum, verdict| Self {
            reviewed: sum.reviewed + 1,
            wrong: sum.wrong + u64::from(verdict == Verdict::Wrong),
        })
    }

    /// Measured against a whole sample, so that an early wrong mark does not read as failure.
    pub fn has_too_many_wrong(&self) -> bool {
        self.wrong * 100 > self.reviewed.max(SAMPLE_SIZE as u64) * MAX_WRONG_PERCENT
    }

    pub fn passes(&self) -> bool {
        self.reviewed >= SAMPLE_SIZE as u64 && !self.has_too_many_wrong()
    }
}

/// A session that may be more of the same work.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Neighbour {
    pub id: SessionId,
    /// `None` when the two overlap.
    pub gap_ms: Option<u64>,
    /// Whether the agent gave both the same id; `None` when it gave neither one.
    pub same_external_id: Option<bool>,
    pub same_tags: bool,
}

impl Neighbour {
    pub fn of(session: &Session, other: &Session) -> Self {
        let later_start = session.totals.started_at.max(other.totals.started_at);
        let earlier_end = session.totals.ended_at.min(other.totals.ended_at);
        let has_an_id = session.external_id.is_some() || other.external_id.is_some();
        Self {
            id: other.id,
            gap_ms: (later_start >= earlier_end).then(|| later_start.millis_since(earlier_end)),
            same_external_id: has_an_id.then(|| session.external_id == other.external_id),
            same_tags: session.tags == other.tags,
        }
    }
}

/// `None` when every gap was short enough to count as active time.
pub fn longest_pause_ms(session: &Session) -> Option<u64> {
    session.totals.activity.periods().windows(2).map(|pair| pair[1].0.millis_since(pair[0].1)).max()
}
