//! How much of a session is known, and why the rest is not.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Limit, Outcome};

use super::{OutcomeState, count, ratio};
use crate::price::{PricedRequest, Pricing};
use crate::score::{Level, Score};
use crate::trace::Trace;

/// The least coverage for each confidence.
const MEDIUM_COVERAGE: f64 = 0.6;
const HIGH_COVERAGE: f64 = 0.8;

/// Each is the share of the session's requests for which the thing is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// The mean of outcome, cost, timing, payload and comparison.
    pub overall: f64,
    pub outcome: f64,
    pub usage: f64,
    pub cost: f64,
    /// Its start and end were both seen.
    pub timing: f64,
    /// The prompt and the response were both read.
    pub payload: f64,
    /// 1 with a comparison group, and 0 without.
    pub comparison: f64,
}

/// How good the data is. It says nothing of the agent's answers.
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
pub enum Confidence {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DataLimit {
    pub kind: Limit,
    /// How many requests or MCP calls it concerns; `None` when it concerns the session as a whole.
    pub requests: Option<u64>,
}

impl Coverage {
    /// A mean of fifths can fall a rounding error short of a threshold that it really meets.
    pub(crate) fn reaches(overall: f64, threshold: f64) -> bool {
        overall + 1e-9 >= threshold
    }

    pub(super) fn of(requests: &[PricedRequest]) -> Self {
        let share = |known: fn(&&PricedRequest) -> bool| {
            ratio(count(requests, known), requests.len() as u64).unwrap_or(0.0)
        };
        let shares = [
            share(|priced| priced.request.outcome != Outcome::Unknown),
            share(|priced| priced.pricing() == Pricing::Priced),
            share(|priced| !priced.limits().contains(Limit::ResponsePending)),
            share(|priced| {
                let is_whole =
                    priced.limits().is_disjoint(Limit::ResponseIncomplete | Limit::ClientDisconnected);
                priced.request.prompt.is_some()
                    && is_whole
                    && (priced.request.bill.refused || !priced.limits().contains(Limit::ResponseUnreadable))
            }),
        ];
        let [outcome, cost, timing, payload] = shares;
        let usage = share(|priced| !priced.limits().contains(Limit::UsageMissing));
        Self { overall: 0.0, outcome, usage, cost, timing, payload, comparison: 0.0 }
    }

    pub(super) fn complete(&mut self, has_comparison: bool) {
        self.comparison = u8::from(has_comparison).into();
        self.overall = (self.outcome + self.cost + self.timing + self.payload + self.comparison) / 5.0;
    }
}

impl Confidence {
    pub(super) fn of(
        is_open: bool,
        has_id: bool,
        outcome: OutcomeState,
        score: &Score,
        coverage: &Coverage,
    ) -> Self {
        let is_first_level = score
            .comparison
            .as_ref()
            .is_some_and(|group| group.level == Level::AgentModelOperationCallerTags);
        let covers = |threshold| Coverage::reaches(coverage.overall, threshold);
        if is_open || outcome == OutcomeState::Unknown || score.value.is_none() || !covers(MEDIUM_COVERAGE) {
            Self::Low
        } else if has_id && is_first_level && covers(HIGH_COVERAGE) {
            Self::High
        } else {
            Self::Medium
        }
    }
}

impl DataLimit {
    pub(super) fn of(trace: &Trace<'_>) -> Vec<Self> {
        let mut counts = BTreeMap::new();
        for turn in &trace.turns {
            let mut limits = turn.priced.limits();
            limits.extend(
                turn.priced.request.origin.external_session.is_none().then_some(Limit::SessionIdMissing),
            );
            limits.extend(turn.log.is_none().then_some(Limit::ActivityExpired));
            limits.iter().for_each(|limit| *counts.entry(limit).or_default() += 1);
        }
        counts.extend(
            (trace.ambiguous_mcp_calls > 0).then_some((Limit::McpCallAmbiguous, trace.ambiguous_mcp_calls)),
        );
        counts.into_iter().map(|(kind, requests)| Self { kind, requests: Some(requests) }).collect()
    }

    pub(super) fn of_score(score: &Score) -> Option<Self> {
        let kind = match score.comparison {
            None => Some(Limit::NoComparisonGroup),
            Some(_) => score.parts.cost_rank.is_none().then_some(Limit::CostNotRanked),
        };
        kind.map(|kind| Self { kind, requests: None })
    }
}
