//! The `reliability` section: attempts that came to nothing, and tools that let the agent down.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Money, Name, Outcome, Request, add_known};

use super::{count, wasted_attempts};
use crate::price::{PricedRequest, Pricing};
use crate::trace::{Trace, TracedCall, Turn};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reliability {
    /// Client retries and failovers together.
    pub wasted_attempts: Option<u64>,
    /// Failed requests that the client sent again; `None` if the prompt of one that failed was not read.
    pub client_retries: Option<u64>,
    /// Routes that failed before another was tried; `None` once logs have expired.
    pub failovers: Option<u64>,
    pub wasted_ms: Option<u64>,
    /// Unknown unless the cost of every wasted attempt is known.
    pub wasted_cost_usd: Option<Money>,
    /// The input of the requests that told the model of a failed call.
    pub input_tokens_after_failures: Option<u64>,
    /// The most failures first; `None` when calls were not read.
    pub tools: Option<Vec<ToolReliability>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolReliability {
    pub server: Option<Name>,
    pub name: Name,
    pub calls: u64,
    pub failed: u64,
    pub unknown: u64,
    pub truncated: u64,
    pub median_latency_ms: Option<u64>,
    pub max_latency_ms: Option<u64>,
    /// No call was timed, so the latencies are pauses between requests.
    pub latency_is_estimate: bool,
    pub input_tokens_after_failures: Option<u64>,
}

impl Reliability {
    pub(super) fn of(requests: &[PricedRequest], trace: &Trace<'_>) -> Self {
        let retried: Vec<_> = requests
            .iter()
            .zip(wasted_attempts(requests))
            .filter_map(|(priced, wasted)| wasted.then_some(priced))
            .collect();
        let failed_routes: Vec<_> = trace.turns.iter().flat_map(Turn::failed_routes).collect();
        let retry_ms =
            retried.iter().map(|priced| priced.request.ended_at.millis_since(priced.request.started_at));
        // A retried request's time already holds that of the routes within it.
        let is_retried: BTreeSet<_> = retried.iter().map(|priced| priced.request.id).collect();
        let kept = trace.turns.iter().filter(|turn| !is_retried.contains(&turn.priced.request.id));
        let failover_ms = kept.flat_map(Turn::failed_routes).map(|attempt| attempt.latency_ms);
        let retry_costs =
            retried.iter().map(|priced| priced.total().filter(|_| priced.pricing() == Pricing::Priced));
        // An error status costs nothing. With no answer, nobody knows.
        let failover_costs = failed_routes.iter().map(|attempt| attempt.status.map(|_| Money::ZERO));

        let mut by_tool: BTreeMap<_, Vec<_>> = BTreeMap::new();
        trace.calls.iter().for_each(|call| by_tool.entry(&call.tool).or_default().push(call));
        let mut tools: Vec<_> = by_tool.values().map(|calls| ToolReliability::of(calls, trace)).collect();
        tools.sort_by_key(|tool| std::cmp::Reverse((tool.failed, tool.calls)));
        let is_told = |PricedRequest { request, .. }: &PricedRequest| {
            request.outcome != Outcome::Failed || request.prompt.is_some()
        };
        let client_retries = requests.iter().all(is_told).then_some(retried.len() as u64);
        let failovers =
            trace.turns.iter().all(|turn| turn.log.is_some()).then_some(failed_routes.len() as u64);
        let wasted_attempts = client_retries.zip(failovers).map(|(retries, failovers)| retries + failovers);
        Self {
            wasted_attempts,
            client_retries,
            failovers,
            wasted_ms: wasted_attempts.map(|_| retry_ms.chain(failover_ms).sum()),
            wasted_cost_usd: wasted_attempts.and(retry_costs.chain(failover_costs).sum()),
            input_tokens_after_failures: input_after_failures(&trace.calls, trace)
                .filter(|_| trace.sees_calls()),
            tools: (trace.sees_calls() || !tools.is_empty()).then_some(tools),
        }
    }
}

impl ToolReliability {
    fn of(calls: &[&TracedCall<'_>], trace: &Trace<'_>) -> Self {
        let latencies = || calls.iter().filter_map(|call| call.latency);
        let latency_is_estimate =
            latencies().next().is_some() && latencies().all(|latency| latency.is_estimate);
        let mut millis: Vec<_> =
            latencies().filter(|latency| latency.is_estimate == latency_is_estimate).map(|l| l.ms).collect();
        millis.sort_unstable();
        Self {
            server: calls[0].tool.server.clone(),
            name: calls[0].tool.name.clone(),
            calls: calls.len() as u64,
            failed: count(calls, |call| call.failed == Some(true)),
            unknown: count(calls, |call| call.failed.is_none()),
            truncated: count(calls, |call| call.truncated == Some(true)),
            median_latency_ms: millis.get(millis.len().saturating_sub(1) / 2).copied(),
            max_latency_ms: millis.last().copied(),
            latency_is_estimate,
            input_tokens_after_failures: input_after_failures(calls.iter().copied(), trace),
        }
    }
}

/// Each request counts once, however many failures it carried. A refused one stands for its retry.
fn input_after_failures<'a>(
    calls: impl IntoIterator<Item = &'a TracedCall<'a>>,
    trace: &Trace<'_>,
) -> Option<u64> {
    let failed: Vec<_> = calls.into_iter().filter(|call| call.failed == Some(true)).collect();
    let billed = |from: usize| {
        let thread = &trace.turns[from].priced.request.origin.thread;
        let is_billed = |request: &Request| request.origin.thread == *thread && !request.bill.refused;
        trace.turns_from(from).find(|(_, turn)| is_billed(&turn.priced.request)).map(|(index, _)| index)
    };
    let turns: BTreeSet<_> = failed.iter().filter_map(|call| billed(call.answered_in?)).collect();
    let inputs = turns.into_iter().map(|turn| trace.turns[turn].priced.request.bill.usage().total_input());
    inputs.fold(failed.is_empty().then_some(0), add_known)
}
