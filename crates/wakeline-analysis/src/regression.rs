//! Whether a version of an agent reads less from the cache, or pays more for a request, than the one before it.
//!
//! Versions are compared model by model, so a move to a dearer model is no regression. Each session weighs the same,
//! so one huge session is none either.

mod order;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Money, Name};

use crate::report::{CostReport, Share};

/// Of each version, on the models that both used.
pub const MIN_SESSIONS: i64 = 15;
/// Fewer say too little of how much sessions differ.
const MIN_SESSIONS_OF_A_MODEL: i64 = 5;
const MIN_CACHE_FALL: f64 = 0.05;
const MIN_COST_RISE: f64 = 0.2;
/// Chance alone gives this many standard errors a few times in a thousand.
const MIN_STANDARD_ERRORS: f64 = 3.0;
/// Moments are kept as whole numbers of this fraction, so that taking a session out leaves no trace.
const UNIT: f64 = 1e-4;

/// The places in [`ModelUse::moments`].
const CACHE_READ_SHARE: usize = 0;
const LOG_OF_COST: usize = 1;

/// What some sessions did with one model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelUse {
    pub requests: i64,
    /// Those that had it as their main model.
    pub sessions: i64,
    /// These two cover the sessions whose cost is known.
    pub costed_requests: i64,
    pub cost: Money,
    /// These two cover the sessions that reported cache reads.
    pub input: i64,
    pub cache_read: i64,
    /// Of each session's cache-read share, and of the logarithm of its cost per request.
    pub moments: [Moments; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub count: i64,
    pub sum: i64,
    pub squares: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "AgentVersion")]
pub struct Version {
    pub version: Option<Name>,
    pub sessions: u64,
    pub requests: u64,
    /// These two are over all its models, whatever their mix.
    pub cache_read_share: Option<f64>,
    pub cost_per_request_usd: Option<Money>,
    /// The difference in the share: -0.1 is ten points less. `None` with too few sessions to compare.
    pub cache_read_change: Option<Change>,
    /// The relative difference: 0.25 is a quarter more.
    pub cost_change: Option<Change>,
    pub is_regression: bool,
}

/// A typical session against one of an earlier version on the same model.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "VersionChange")]
pub struct Change {
    /// The nearest earlier version with enough sessions.
    pub against: Name,
    pub value: f64,
    /// `None` when it is small, or could be chance.
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "VersionVerdict")]
pub enum Verdict {
    Better,
    Worse,
}

/// By model.
pub type Mix = BTreeMap<Option<Name>, ModelUse>;

impl ModelUse {
    pub fn of(share: &Share, session: &CostReport, is_main: bool) -> Self {
        let cost = share.cost_usd.filter(|_| session.spend.is_comparable(session.requests));
        let cache = share.usage.cache_read.zip(share.usage.total_input()).filter(|(_, input)| *input > 0);
        let (read, input) = cache.unwrap_or_default();
        let paid = cost.filter(|cost| *cost > Money::ZERO && share.requests > 0);
        let values = [
            cache.map(|_| read as f64 / input as f64),
            paid.map(|cost| (cost.attodollars() as f64 / 1e18 / share.requests as f64).ln()),
        ];
        Self {
            requests: share.requests.cast_signed(),
            sessions: is_main.into(),
            costed_requests: cost.map_or(0, |_| share.requests.cast_signed()),
            cost: cost.unwrap_or_default(),
            input: input.cast_signed(),
            cache_read: read.cast_signed(),
            moments: values.map(|value| value.filter(|_| is_main).map(Moments::of).unwrap_or_default()),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.sessions += other.sessions;
        self.costed_requests += other.costed_requests;
        self.cost += other.cost;
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        for (own, other) in self.moments.iter_mut().zip(other.moments) {
            own.count += other.count;
            own.sum += other.sum;
            own.squares += other.squares;
        }
    }
}

impl Moments {
    fn of(value: f64) -> Self {
        let units = (value / UNIT).round() as i64;
        Self { count: 1, sum: units, squares: units * units }
    }

    /// The mean, and the square of its standard error.
    fn mean(self) -> (f64, f64) {
        let (count, sum) = (self.count as f64, self.sum as f64);
        let variance = (self.squares as f64 - sum * sum / count).max(0.0) / (count - 1.0);
        (sum / count * UNIT, variance / count * UNIT * UNIT)
    }
}

/// One agent's versions, the newest first. An unknown version comes last, and is not compared.
pub fn compare(mixes: BTreeMap<Option<Name>, Mix>) -> Vec<Version> {
    let mut mixes = Vec::from_iter(mixes);
    mixes.sort_by_cached_key(|(version, _)| std::cmp::Reverse(version.as_deref().map(order::key)));
    let version = |(index, (version, mix)): (usize, &(Option<Name>, Mix))| {
        let against = |measure: usize| {
            mixes[index + 1..]
                .iter()
                .find_map(|(earlier, before)| Some((earlier.clone()?, difference(before, mix, measure)?)))
        };
        let cache_read_change = against(CACHE_READ_SHARE).map(|(against, (value, is_clear))| Change {
            against,
            value,
            verdict: (is_clear && value.abs() >= MIN_CACHE_FALL).then(|| Verdict::of(value < 0.0)),
        });
        let cost_change = against(LOG_OF_COST).map(|(against, (log, is_clear))| Change {
            against,
            value: log.exp_m1(),
            verdict: (is_clear && log.abs() >= MIN_COST_RISE.ln_1p()).then(|| Verdict::of(log > 0.0)),
        });
        let mut all = ModelUse::default();
        mix.values().for_each(|used| all.add(used));
        Version {
            version: version.clone(),
            sessions: all.sessions.unsigned_abs(),
            requests: all.requests.unsigned_abs(),
            cache_read_share: (all.input > 0).then(|| all.cache_read as f64 / all.input as f64),
            cost_per_request_usd: (all.costed_requests > 0)
                .then(|| all.cost.fraction(1, all.costed_requests.unsigned_abs())),
            is_regression: (cache_read_change.iter().chain(&cost_change))
                .any(|change| change.verdict == Some(Verdict::Worse)),
            cache_read_change,
            cost_change,
        }
    };
    mixes.iter().enumerate().map(version).collect()
}

impl Verdict {
    fn of(is_worse: bool) -> Self {
        if is_worse { Self::Worse } else { Self::Better }
    }
}

/// The mean of each model's own difference, and whether it is beyond chance. A model weighs as much as its
/// difference is certain, which the smaller of its two counts limits.
fn difference(before: &Mix, after: &Mix, measure: usize) -> Option<(f64, bool)> {
    let pairs = after.iter().filter_map(|(model, now)| Some([before.get(model)?, now]));
    let pairs = pairs.map(|pair| pair.map(|used| used.moments[measure]));
    let (mut sessions, mut weights, mut sum, mut variance) = ([0; 2], 0.0, 0.0, 0.0);
    for [old, new] in pairs.filter(|pair| pair.iter().all(|one| one.count >= MIN_SESSIONS_OF_A_MODEL)) {
        let weight = (old.count * new.count) as f64 / (old.count + new.count) as f64;
        let ((old_mean, old_error), (new_mean, new_error)) = (old.mean(), new.mean());
        sessions = [sessions[0] + old.count, sessions[1] + new.count];
        weights += weight;
        sum += weight * (new_mean - old_mean);
        variance += weight * weight * (old_error + new_error);
    }
    let is_enough = sessions.iter().all(|count| *count >= MIN_SESSIONS);
    is_enough.then(|| (sum / weights, sum.abs() >= MIN_STANDARD_ERRORS * variance.sqrt()))
}
