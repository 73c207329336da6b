//! The `cache` section.

use std::ops::Add;

use serde::{Deserialize, Serialize};
use wakeline_core::{Lifetimes, Money, Usage};

use super::ratio;
use crate::price::PricedRequest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cache {
    pub read_tokens: Option<u64>,
    pub write_tokens: Option<u64>,
    /// Reads ÷ total input, over the requests that reported reads.
    pub read_ratio: Option<f64>,
    /// Writes ÷ reads. High when much is written and little is used again.
    pub write_amplification: Option<f64>,
    /// The writes whose lifetime the provider reported.
    pub writes_by_lifetime: Option<Lifetimes>,
    pub writes_of_unknown_lifetime: Option<u64>,
    pub read_cost_usd: Option<Money>,
    pub write_cost_usd: Option<Money>,
}

impl Cache {
    pub fn of(requests: &[PricedRequest]) -> Option<Self> {
        let parts = || requests.iter().flat_map(|priced| &priced.request.bill.parts);
        let Usage { cache_read: reads, cache_write: writes, .. } = parts().map(|part| part.usage).sum();
        reads.or(writes)?;
        let reporting: Usage =
            parts().map(|part| part.usage).filter(|usage| usage.cache_read.is_some()).sum();
        let lifetimes = parts().filter_map(|part| part.lifetimes).reduce(Add::add);
        let cost =
            requests.iter().flat_map(PricedRequest::part_costs).filter_map(|(_, cost)| cost).reduce(Add::add);
        Some(Self {
            read_tokens: reads,
            write_tokens: writes,
            read_ratio: reads.zip(reporting.total_input()).and_then(|(reads, input)| ratio(reads, input)),
            write_amplification: writes.zip(reads).and_then(|(writes, reads)| ratio(writes, reads)),
            writes_by_lifetime: lifetimes,
            writes_of_unknown_lifetime: writes
                .map(|all| all.saturating_sub(lifetimes.unwrap_or_default().total())),
            read_cost_usd: reads.and(cost).map(|cost| cost.cache_read),
            write_cost_usd: writes.and(cost).map(|cost| cost.cache_write),
        })
    }
}
