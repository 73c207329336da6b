//! A session's score: how it ended, and where its cost and time rank among earlier sessions like it.
//! It says nothing of whether the agent's answers were good.

mod peers;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::peers::{Comparison, Group, Level, MAX_PEERS, MIN_PEERS, Peer};

/// Changes when the same parts would give another score.
pub const SCORE_VERSION: u32 = 1;
/// For outcome, cost and time.
pub const WEIGHTS: [f64; 3] = [0.5, 0.3, 0.2];
/// The dearest session must not score zero, which is kept for failure.
const LEAST_RANK: f64 = 0.01;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    /// From 0 to 100. `None` when there is no rank, or when scores are not shown.
    pub value: Option<f64>,
    pub status: ScoreStatus,
    pub parts: ScoreParts,
    pub comparison: Option<Comparison>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ScoreStatus {
    Scored,
    /// There is nothing to compare the session with.
    NotAvailable,
    /// It has one, but the deployment has not been calibrated.
    NotShown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScoreParts {
    pub outcome: f64,
    /// The share of peers that cost more.
    pub cost_rank: Option<f64>,
    /// The share of peers that took longer.
    pub time_rank: Option<f64>,
    /// Points taken off.
    pub context_penalty: f64,
}

impl Score {
    pub fn of(outcome: f64, own: &Peer, group: Option<(Level, &[Peer])>, context_penalty: f64) -> Self {
        let peers = group.map(|(_, peers)| peers).unwrap_or_default();
        let parts = ScoreParts {
            outcome,
            cost_rank: own
                .cost_nano
                .and_then(|cost| rank(cost, peers.iter().filter_map(|peer| peer.cost_nano))),
            time_rank: rank(own.active_ms, peers.iter().map(|peer| peer.active_ms)),
            context_penalty,
        };
        let value = parts.value(WEIGHTS);
        Self {
            value,
            status: ScoreStatus::of(value, true),
            parts,
            comparison: group.map(|(level, peers)| Comparison::of(level, peers)),
        }
    }

    pub fn tenths(&self) -> Option<i64> {
        self.value.map(|score| (score * 10.0).round() as i64)
    }

    /// Takes out what the score could be worked out from.
    pub fn hide_ranks(&mut self) {
        (self.parts.cost_rank, self.parts.time_rank, self.comparison) = (None, None, None);
    }

    pub fn hide(&mut self) {
        self.status = ScoreStatus::of(self.value.take(), false);
    }
}

impl ScoreStatus {
    pub fn of(value: Option<f64>, is_shown: bool) -> Self {
        match (value, is_shown) {
            (None, _) => Self::NotAvailable,
            (Some(_), true) => Self::Scored,
            (Some(_), false) => Self::NotShown,
        }
    }
}

impl ScoreParts {
    /// The weighted geometric mean of the parts that are present, so that no speed makes up for failing.
    pub fn value(&self, weights: [f64; 3]) -> Option<f64> {
        self.cost_rank.or(self.time_rank)?;
        let mean: f64 =
            self.weighted(weights).iter().flatten().map(|(part, weight)| part.powf(*weight)).product();
        Some(((100.0 * mean - self.context_penalty).max(0.0) * 10.0).round() / 10.0)
    }

    /// Outcome, cost rank and time rank. The weights of those that are present are scaled to sum to 1.
    pub fn weighted(&self, weights: [f64; 3]) -> [Option<(f64, f64)>; 3] {
        let parts = [Some(self.outcome), self.cost_rank, self.time_rank];
        let total: f64 = parts.iter().zip(weights).filter_map(|(part, weight)| part.and(Some(weight))).sum();
        std::array::from_fn(|index| Some((parts[index]?, weights[index] / total)))
    }
}

/// (Peers above + half of those equal) ÷ peers.
fn rank<T: Ord>(own: T, peers: impl Iterator<Item = T>) -> Option<f64> {
    let (count, halves) =
        peers.fold((0, 0), |(count, halves), peer| (count + 1, halves + peer.cmp(&own) as i32 + 1));
    (count >= MIN_PEERS).then(|| (f64::from(halves) / 2.0 / count as f64).max(LEAST_RANK))
}
