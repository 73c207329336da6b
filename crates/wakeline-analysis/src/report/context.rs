//! The `context` section. A sub-agent starts with a prompt of its own, so each thread is measured apart.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Name, Outcome, Purpose, Request};

use super::{Policy, count};
use crate::price::PricedRequest;
use crate::session::Activity;
use crate::trace::is_sharp_fall;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Context {
    pub boundary_tokens: u64,
    pub reserved_output_tokens: u64,
    #[serde(flatten)]
    pub size: ContextSize,
    pub penalty_points: f64,
    /// The main thread first.
    pub threads: Vec<ThreadContext>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ThreadContext {
    pub thread: Option<Name>,
    pub turns: u64,
    #[serde(flatten)]
    pub size: ContextSize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContextSize {
    pub peak_input_tokens: u64,
    /// The peak ÷ the boundary.
    pub peak_use: f64,
    /// In tokens, leaving out each step across a compaction. A session's is that of its main thread.
    pub growth_per_turn: Option<f64>,
    pub growth_per_active_minute: Option<f64>,
    /// Those that the agent or the provider revealed.
    pub compactions: u64,
    /// Sharp falls in the prompt's size that no revealed compaction explains.
    pub possible_compactions: u64,
    pub requests_above_boundary: u64,
    /// Those after the first.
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
        let sizes = || threads.iter().map(|thread| &thread.size);
        let total = |value: fn(&ContextSize) -> u64| sizes().map(value).sum();
        let peak = sizes().map(|size| size.peak_input_tokens).max()?;
        let main = threads.first().filter(|thread| thread.thread.is_none());
        let size = ContextSize {
            growth_per_turn: main.and_then(|main| main.size.growth_per_turn),
            growth_per_active_minute: main.and_then(|main| main.size.growth_per_active_minute),
            compactions: total(|size| size.compactions),
            possible_compactions: total(|size| size.possible_compactions),
            ..ContextSize::against_boundary(peak, total(|size| size.requests_above_boundary), policy)
        };
        Some(Self {
            boundary_tokens: policy.input_boundary_tokens,
            reserved_output_tokens: policy.reserved_output_tokens,
            penalty_points: size.repeated_excess as f64 * policy.penalty_points,
            size,
            threads,
        })
    }
}

impl ContextSize {
    fn against_boundary(peak_input_tokens: u64, requests_above_boundary: u64, policy: &Policy) -> Self {
        Self {
            peak_input_tokens,
            peak_use: peak_input_tokens as f64 / policy.input_boundary_tokens.max(1) as f64,
            requests_above_boundary,
            repeated_excess: requests_above_boundary.saturating_sub(1),
            ..Self::default()
        }
    }
}

impl ThreadContext {
    fn of(requests: &[&Request], policy: &Policy) -> Option<Self> {
        let prompts = || requests.iter().filter_map(|request| request.context_tokens);
        let above = count(prompts(), |tokens| *tokens > policy.input_boundary_tokens);
        let (mut size, mut turns) = (ContextSize::against_boundary(prompts().max()?, above, policy), 0);
        // `previous` is the last turn's size, and none after a compaction. Some agents summarise in two requests.
        let (mut previous, mut is_compacting) = (None::<u64>, false);
        let (mut growth, mut steps, mut activity) = (0.0, 0_u32, Activity::default());
        for request in requests {
            activity.add(request.started_at, request.ended_at);
            let summarises = request.origin.purpose == Purpose::Compaction;
            if request.outcome == Outcome::Succeeded && (summarises || request.compacted) {
                size.compactions += u64::from(!is_compacting);
                (previous, is_compacting) = (None, summarises);
            }
            let Some(tokens) =
                request.context_tokens.filter(|_| !summarises && request.outcome != Outcome::Failed)
            else {
                continue;
            };
            turns += 1;
            is_compacting = false;
            match previous.replace(tokens) {
                Some(before) if is_sharp_fall(before, tokens) => size.possible_compactions += 1,
                Some(before) => (growth, steps) = (growth + tokens as f64 - before as f64, steps + 1),
                None => {}
            }
        }
        size.growth_per_turn = (steps > 0).then(|| growth / f64::from(steps));
        size.growth_per_active_minute =
            (steps > 0 && activity.millis() > 0).then(|| growth * 60_000.0 / activity.millis() as f64);
        Some(Self { thread: requests.first()?.origin.thread.clone(), turns, size })
    }
}
