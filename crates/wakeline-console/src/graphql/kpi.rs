//! A figure over the current window, the previous one, and each bucket.

use async_graphql::{SimpleObject, scalar};
use serde::{Deserialize, Serialize};
use wakeline_analysis::governance::{Figures, Metrics};
use wakeline_core::{Money, Time};

#[derive(Serialize, Deserialize)]
pub struct Instant(String);
scalar!(Instant, "Time", "An instant in UTC, such as `2027-01-31T09:00:00Z`.");

#[derive(Serialize, Deserialize)]
struct Dollars(Money);
scalar!(Dollars, "Money", "US dollars, as an exact decimal string.");

#[derive(Serialize, Deserialize)]
struct BigInt(String);
scalar!(BigInt, "BigInt", "A whole number that may not fit an `Int`, as a string.");

/// A count. A session belongs to the window and the bucket in which it started.
#[derive(SimpleObject)]
pub struct AiGovernanceKpi {
    /// In the current window, whose last bucket is still filling.
    count: u64,
    /// In the window before it, which is shorter by that bucket.
    previous_count: u64,
    /// In the current window's whole buckets. Compare this with `previousCount`: they cover equal times.
    comparable_count: u64,
    /// Each bucket on its own, the oldest first. The points of `sessions` add up to its count. Those of `agents` do
    /// not: an agent that is active on three days is in three points, and is one agent.
    trend: Vec<AiGovernanceKpiTrendPoint>,
}

/// One hour or day.
#[derive(SimpleObject)]
struct AiGovernanceKpiTrendPoint {
    /// When the bucket starts.
    bucket_start: Instant,
    /// In this bucket alone.
    count: u64,
}

/// The input and output tokens that are known. Each value is null when there are sessions, and none of theirs are.
#[derive(SimpleObject)]
pub struct AiGovernanceTokenKpi {
    /// In the current window.
    count: Option<BigInt>,
    /// In the window before it.
    previous_count: Option<BigInt>,
    /// In the current window's whole buckets.
    comparable_count: Option<BigInt>,
    /// Each bucket, the oldest first.
    trend: Vec<AiGovernanceTokenTrendPoint>,
}

/// One hour or day.
#[derive(SimpleObject)]
struct AiGovernanceTokenTrendPoint {
    /// When the bucket starts.
    bucket_start: Instant,
    /// In this bucket alone.
    count: Option<BigInt>,
}

/// The whole cost of the sessions that started in a window.
#[derive(SimpleObject)]
pub struct AiGovernanceCostKpi {
    /// In the current window.
    current: AiGovernanceCost,
    /// In the window before it.
    previous: AiGovernanceCost,
    /// In the current window's whole buckets.
    comparable: AiGovernanceCost,
    /// Each bucket, the oldest first.
    trend: Vec<AiGovernanceCostTrendPoint>,
}

/// One hour or day.
#[derive(SimpleObject)]
struct AiGovernanceCostTrendPoint {
    /// When the bucket starts.
    bucket_start: Instant,
    /// In this bucket alone.
    cost: AiGovernanceCost,
}

/// What is known of a cost. An amount is zero only when the cost is complete, and null when nothing is known of it.
#[derive(SimpleObject)]
struct AiGovernanceCost {
    /// All that is not known to fall under a subscription.
    payable_usd: Option<Dollars>,
    /// What traffic under a subscription would have cost. Nobody is charged it.
    api_equivalent_usd: Option<Dollars>,
    /// Whether every session's requests were seen and priced. If not, the amounts are lower bounds.
    complete: bool,
    /// Failed attempts included.
    requests: u64,
    /// Those whose whole cost is known.
    priced_requests: u64,
    /// They were only declared, so their cost and tokens are unknown.
    sessions_without_requests: u64,
}

impl From<Time> for Instant {
    fn from(at: Time) -> Self {
        Self(at.timestamp().to_string())
    }
}

fn trend<P>(metrics: &Metrics, point: impl Fn(Instant, &Figures) -> P) -> Vec<P> {
    metrics.trend.iter().map(|(start, figures)| point((*start).into(), figures)).collect()
}

pub fn counts(metrics: &Metrics, of: fn(&Figures) -> u64) -> AiGovernanceKpi {
    AiGovernanceKpi {
        count: of(&metrics.current),
        previous_count: of(&metrics.previous),
        comparable_count: of(&metrics.comparable),
        trend: trend(metrics, |bucket_start, figures| AiGovernanceKpiTrendPoint {
            bucket_start,
            count: of(figures),
        }),
    }
}

pub fn tokens(metrics: &Metrics) -> AiGovernanceTokenKpi {
    let of = |figures: &Figures| figures.tokens.map(|tokens| BigInt(tokens.to_string()));
    AiGovernanceTokenKpi {
        count: of(&metrics.current),
        previous_count: of(&metrics.previous),
        comparable_count: of(&metrics.comparable),
        trend: trend(metrics, |bucket_start, figures| AiGovernanceTokenTrendPoint {
            bucket_start,
            count: of(figures),
        }),
    }
}

pub fn cost(metrics: &Metrics) -> AiGovernanceCostKpi {
    let of = |figures: &Figures| AiGovernanceCost {
        payable_usd: figures.payable().map(Dollars),
        api_equivalent_usd: figures.api_equivalent().map(Dollars),
        complete: figures.is_fully_priced(),
        requests: figures.requests,
        priced_requests: figures.spend.priced_requests,
        sessions_without_requests: figures.sessions_without_requests,
    };
    AiGovernanceCostKpi {
        current: of(&metrics.current),
        previous: of(&metrics.previous),
        comparable: of(&metrics.comparable),
        trend: trend(metrics, |bucket_start, figures| AiGovernanceCostTrendPoint {
            bucket_start,
            cost: of(figures),
        }),
    }
}
