//! Counts times rates. It is whole-number arithmetic, so the same quote always gives the same cost.

use std::ops::Add;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Lifetime, Limit, Limits, Money, Part, Rate, Request};

use super::MAX_COST;

/// The catalog provider whose responses state what they were charged.
const STATES_ITS_CHARGE: &str = "openrouter";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PricedRequest {
    pub request: Request,
    pub quote: Quote,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// One for each part of the bill; `None` where no price was known.
    pub rates: Vec<Option<Rates>>,
    pub limits: Limits,
    /// For each part that reached a long-context tier, its place in the bill and the rates below that tier.
    #[serde(default)]
    pub below_tier: Vec<(usize, Rates)>,
}

/// After tiers, regions and discounts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub fresh_input: Rate,
    pub cache_read: Rate,
    /// At the provider's default lifetime.
    pub cache_write: Rate,
    pub cache_write_1h: Rate,
    pub cache_write_12h: Rate,
    pub output: Rate,
    pub web_search: Rate,
    pub request: Rate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    pub fresh_input: Money,
    pub cache_read: Money,
    pub cache_write: Money,
    pub output: Money,
    /// Searches, fees per request, and charges that a provider stated as one sum.
    pub other: Money,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pricing {
    Priced,
    /// Something that was billed is not known, so the cost is a lower bound.
    Partial,
    Unpriced,
}

impl PricedRequest {
    pub fn limits(&self) -> Limits {
        self.request.limits | self.quote.limits
    }

    /// Whether a new price could complete its cost.
    pub fn awaits_price(&self) -> bool {
        self.stated().is_none()
            && !self
                .quote
                .limits
                .is_disjoint(Limit::ModelNotPriced | Limit::TierNotPriced | Limit::RateMissing)
    }

    pub fn pricing(&self) -> Pricing {
        let has_gaps = self.awaits_price()
            || !self.request.limits.is_disjoint(Limit::UsageMissing | Limit::MediaTokens)
            || self.request.bill.parts.iter().any(|part| part.usage.fresh_input.is_none());
        if self.is_free() || self.stated().is_some() {
            Pricing::Priced
        } else if self.quote.rates.iter().all(Option::is_none) {
            Pricing::Unpriced
        } else if has_gaps {
            Pricing::Partial
        } else {
            Pricing::Priced
        }
    }

    /// What is known of the cost; `None` when nothing is.
    pub fn cost(&self) -> Option<Cost> {
        let computed = self.part_costs().filter_map(|(_, cost)| cost).reduce(Add::add);
        match self.stated() {
            _ if self.is_free() => Some(Cost::default()),
            Some(sum) if computed.is_none_or(|cost| cost.total() != sum) => {
                Some(Cost { other: sum, ..Cost::default() })
            }
            _ => computed,
        }
    }

    pub fn total(&self) -> Option<Money> {
        self.cost().map(|cost| cost.total())
    }

    /// Each part with its cost at the quoted rates. Fees go to the last part.
    pub fn part_costs(&self) -> impl Iterator<Item = (&Part, Option<Cost>)> {
        let bill = &self.request.bill;
        (1..).zip(bill.parts.iter().zip(&self.quote.rates)).map(|(position, (part, rates))| {
            let cost = rates.map(|rates| {
                let [written, written_1h, written_12h] = written_by_rate(part, bill.terms.asked_lifetime);
                let fees = rates.web_search.times(bill.web_searches) + rates.request.times(1);
                Cost {
                    fresh_input: rates.fresh_input.times(part.usage.fresh_input.unwrap_or(0)),
                    cache_read: rates.cache_read.times(part.usage.cache_read.unwrap_or(0)),
                    cache_write: rates.cache_write.times(written)
                        + rates.cache_write_1h.times(written_1h)
                        + rates.cache_write_12h.times(written_12h),
                    output: rates.output.times(part.usage.output.unwrap_or(0)),
                    other: if position == bill.parts.len() { fees } else { Money::ZERO },
                }
            });
            (part, cost)
        })
    }

    fn is_free(&self) -> bool {
        self.request.bill.refused || !self.request.operation.may_be_billed()
    }

    fn stated(&self) -> Option<Money> {
        self.statement().filter(|cost| *cost <= MAX_COST)
    }

    pub(super) fn statement(&self) -> Option<Money> {
        self.request.bill.reported_cost.filter(|_| self.request.bill.catalog.as_str() == STATES_ITS_CHARGE)
    }
}

/// A part's cache writes at the default, one-hour and twelve-hour rates.
pub fn written_by_rate(part: &Part, asked: Option<Lifetime>) -> [u64; 3] {
    let written = part.usage.cache_write.unwrap_or(0);
    match (part.lifetimes, asked) {
        (Some(split), _) => [split.five_minutes + split.thirty_minutes, split.one_hour, split.twelve_hours],
        (None, Some(Lifetime::OneHour)) => [0, written, 0],
        (None, Some(Lifetime::TwelveHours)) => [0, 0, written],
        (None, _) => [written, 0, 0],
    }
}

impl Cost {
    pub fn total(&self) -> Money {
        self.fresh_input + self.cache_read + self.cache_write + self.output + self.other
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            fresh_input: self.fresh_input + other.fresh_input,
            cache_read: self.cache_read + other.cache_read,
            cache_write: self.cache_write + other.cache_write,
            output: self.output + other.output,
            other: self.other + other.other,
        }
    }
}
