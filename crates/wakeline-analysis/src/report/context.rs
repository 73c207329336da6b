//! The `context` section. A sub-agent starts with a prompt of its own, so each thread is measured apart.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Name, Outcome, Purpose, Request};

use super::{Policy, count};
use crate::price::PricedRequest;
use crate::session::Activity;

/// A prompt that shrinks by more than 30% was probably summarised or cleared.
pub(crate) fn is_sharp_fall(before: u64, size: u64) -> bool {
    size * 10 < before * 7
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Context {
    pub boundary_tokens: u64,
    pub reserved_output_tokens: u64,
    pub peak_input_tokens: u64,
    /// The peak ÷ the boundary.
    pub peak_use: f64,
    /// The main thread's.
    pub growth_per_turn: Option<f64>,
    pub growth_per_active_minute: Option<f64>,
    pub compactions: u64,
    pub possible_compactions: u64,
    pub requests_above_boundary: u64,
    /// Those after the first.
    pub repeated_excess: u64,
    pub penalty_points: f64,
    /// The main thread first.
    pub threads: Vec<ThreadContext>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ThreadContext {
    pub thread: Option<Name>,
    pub turns: u64,
    pub peak_input_tokens: u64,
    pub peak_use: f64,
    /// In tokens, leaving out each step across a compaction.
    pub growth_per_turn: Option<f64>,
    pub growth_per_active_minute: Option<f64>,
    /// Those that the agent or the provider revealed.
    pub compactions: u64,
    /// Sharp falls in the prompt's size that no revealed compaction explains.
    pub possible_compactions: u64,
    pub requests_above_boundary: u64,
    pub repeated_excess: u64,
}

impl Context {
    pub(super) fn of(requests: &[PricedRequest], policy: &Policy) -> Option<Self> {
        let mut by_thread: BTreeMap<_, Vec<&Request>> = BTreeMap::new();
        for PricedRequest { request, .. } in
            requests.iter().filter(|priced| priced.request.origin.purpose != Purpose::Side)
        {
            by_thread.entry(&request.origin.thread).or_default().push(request);
        }
        let threads: Vec<_> =
            by_thread.values().filter_map(|requests| ThreadContext::of(requests, policy)).collect();
        let peak = threads.iter().max_by_key(|thread| thread.peak_input_tokens)?;
        let main = threads.first().filter(|thread| thread.thread.is_none());
        let total = |value: fn(&ThreadContext) -> u64| threads.iter().map(value).sum::<u64>();
        let repeated_excess = total(|thread| thread.requests_above_boundary).saturating_sub(1);
        Some(Self {
            boundary_tokens: policy.input_boundary_tokens,
            reserved_output_tokens: policy.reserved_output_tokens,
            peak_input_tokens: peak.peak_input_tokens,
            peak_use: peak.peak_use,
            growth_per_turn: main.and_then(|main| main.growth_per_turn),
            growth_per_active_minute: main.and_then(|main| main.growth_per_active_minute),
            compactions: total(|thread| thread.compactions),
            possible_compactions: total(|thread| thread.possible_compactions),
            requests_above_boundary: total(|thread| thread.requests_above_boundary),
            repeated_excess,
            penalty_points: repeated_excess as f64 * policy.penalty_points,
            threads,
        })
    }
}

impl ThreadContext {
    fn of(requests: &[&Request], policy: &Policy) -> Option<Self> {
        let sizes = || requests.iter().filter_map(|request| request.context_tokens);
        let (peak, above) = (sizes().max()?, count(sizes(), |size| *size > policy.input_boundary_tokens));
        let mut thread = Self {
            thread: requests.first()?.origin.thread.clone(),
            peak_input_tokens: peak,
            peak_use: peak as f64 / policy.input_boundary_tokens.max(1) as f64,
            requests_above_boundary: above,
            repeated_excess: above.saturating_sub(1),
            ..Self::default()
        };
        // `previous` is the last turn's size, and none after a compaction. Some agents summarise in two requests.
        let (mut previous, mut is_compacting) = (None::<u64>, false);
        let (mut growth, mut steps, mut activity) = (0.0, 0_u32, Activity::default());
        for request in requests {
            activity.add(request.started_at, request.ended_at);
            let summarises = request.origin.purpose == Purpose::Compaction;
            if request.outcome == Outcome::Succeeded && (summarises || request.compacted) {
                thread.compactions += u64::from(!is_compacting);
                (previous, is_compacting) = (None, summarises);
            }
            let Some(size) =
                request.context_tokens.filter(|_| !summarises && request.outcome != Outcome::Failed)
            else {
                continue;
            };
            (thread.turns, is_compacting) = (thread.turns + 1, false);
            match previous.replace(size) {
                Some(before) if is_sharp_fall(before, size) => thread.possible_compactions += 1,
                Some(before) => (growth, steps) = (growth + size as f64 - before as f64, steps + 1),
                None => {}
            }
        }
        thread.growth_per_turn = (steps > 0).then(|| growth / f64::from(steps));
        thread.growth_per_active_minute =
            (steps > 0 && activity.millis() > 0).then(|| growth * 60_000.0 / activity.millis() as f64);
        Some(thread)
    }
}
