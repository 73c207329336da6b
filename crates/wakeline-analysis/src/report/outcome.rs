//! How a session's requests ended. It says nothing of whether the answers were good.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Outcome, Purpose, Source};

use super::ratio;
use crate::price::PricedRequest;

/// The factor of a session with no known result: neither rewarded nor punished.
const UNKNOWN_PRIOR: f64 = 0.5;
/// Longer than an agent backs off between attempts.
const RETRY_WITHIN: Duration = Duration::from_secs(2 * 60);

/// The four counts add up to the session's requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutcomeReport {
    pub state: OutcomeState,
    /// Succeeded ÷ (succeeded + failed).
    pub factor: f64,
    pub succeeded: u64,
    pub failed: u64,
    pub unknown: u64,
    pub wasted_attempts: u64,
}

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
pub enum OutcomeState {
    Succeeded,
    Partial,
    Failed,
    Unknown,
}

impl OutcomeState {
    /// From the last result of each request.
    pub fn of(succeeded: u64, failed: u64) -> Self {
        match (succeeded, failed) {
            (0, 0) => Self::Unknown,
            (_, 0) => Self::Succeeded,
            (0, _) => Self::Failed,
            _ => Self::Partial,
        }
    }
}

impl OutcomeReport {
    pub fn of(requests: &[PricedRequest]) -> Self {
        let wasted = wasted_attempts(requests);
        let count = |outcome| {
            let last_results = requests.iter().zip(&wasted).filter(|(_, wasted)| !**wasted);
            last_results.filter(|(priced, _)| priced.request.outcome == outcome).count() as u64
        };
        let [succeeded, failed, unknown] = [Outcome::Succeeded, Outcome::Failed, Outcome::Unknown].map(count);
        let state = OutcomeState::of(succeeded, failed);
        let factor = ratio(succeeded, succeeded + failed).unwrap_or(UNKNOWN_PRIOR);
        let wasted_attempts = requests.len() as u64 - succeeded - failed - unknown;
        Self { state, factor, succeeded, failed, unknown, wasted_attempts }
    }
}

/// For each request, whether it failed and its client then sent the same prompt again. Where the prompt was not
/// seen, the next request of its thread is taken for that if it follows soon.
pub fn wasted_attempts(requests: &[PricedRequest]) -> Vec<bool> {
    let (mut sent_later, mut next_starts) = (HashSet::new(), HashMap::new());
    let mut wasted: Vec<bool> = requests
        .iter()
        .zip(within_a_turn(requests))
        .rev()
        .map(|(PricedRequest { request, .. }, is_within_a_turn)| {
            let origin = &request.origin;
            let next =
                next_starts.insert((&origin.thread, origin.purpose == Purpose::Side), request.started_at);
            let repeated = match request.prompt {
                Some(prompt) => !sent_later.insert((&origin.thread, prompt)),
                None if request.sources.contains(Source::Gateway) => false,
                None => is_within_a_turn || next.is_some_and(|next| next <= request.ended_at + RETRY_WITHIN),
            };
            repeated && request.outcome == Outcome::Failed
        })
        .collect();
    wasted.reverse();
    wasted
}

/// For each request, whether it lies within an earlier one of its thread. A transcript that leaves retries out dates a
/// request from its first attempt, so the failures that telemetry tells of begin after it.
fn within_a_turn(requests: &[PricedRequest]) -> Vec<bool> {
    let mut ends = HashMap::new();
    let is_within = |PricedRequest { request, .. }: &PricedRequest| {
        let lane = (request.origin.thread.clone(), request.origin.purpose == Purpose::Side);
        if request.sources.contains(Source::Transcript) {
            ends.insert(lane, request.ended_at);
            return false;
        }
        ends.get(&lane).is_some_and(|end| request.ended_at <= *end)
    };
    requests.iter().map(is_within).collect()
}
