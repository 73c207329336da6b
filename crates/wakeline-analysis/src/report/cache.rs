//! The `cache` section.

use std::collections::BTreeMap;
use std::ops::Add;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Lifetimes, Money, Usage, add_known};

use super::{CacheProfile, Policy, ratio};
use crate::findings::LifetimeCost;
use crate::trace::Turn;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cache {
    pub read_tokens: Option<u64>,
    pub write_tokens: Option<u64>,
    /// Reads ÷ total input, over the requests that reported reads.
    pub read_ratio: Option<f64>,
    /// Writes ÷ reads. High when much is written and little is used again.
    pub write_amplification: Option<f64>,
    /// The writes whose lifetime the provider reported.
    pub writes_by_lifetime: Option<Lifetimes>,
    /// The other writes, under the lifetime that the request asked for or else the profile's default.
    pub writes_by_assumed_lifetime: Option<Lifetimes>,
    pub writes_of_unknown_lifetime: Option<u64>,
    pub read_cost_usd: Option<Money>,
    pub write_cost_usd: Option<Money>,
    /// Requests that asked for caching, were below the minimum, and neither read nor wrote.
    pub threshold_misses: Option<u64>,
    /// The session's pauses under each lifetime that its provider offers. Empty when there is no choice.
    pub lifetime_replay: Vec<LifetimeCost>,
    pub profiles: Vec<CacheProfile>,
}

impl Cache {
    pub(super) fn of(
        turns: &[Turn<'_>],
        policy: &Policy,
        lifetime_replay: Vec<LifetimeCost>,
    ) -> Option<Self> {
        let parts = || turns.iter().flat_map(|turn| &turn.priced.request.bill.parts);
        let Usage { cache_read: reads, cache_write: writes, .. } = parts().map(|part| part.usage).sum();
        reads.or(writes)?;
        let (mut profiles, mut assumed, mut threshold_misses) = (BTreeMap::new(), None, None);
        for turn in turns.iter().filter(|turn| !turn.priced.request.bill.parts.is_empty()) {
            let request = &turn.priced.request;
            let profile = profiles
                .entry((&request.provider, &request.model))
                .or_insert_with(|| policy.cache_profile(request));
            threshold_misses = add_known(threshold_misses, is_threshold_miss(turn, profile).map(u64::from));
            for written in request
                .bill
                .parts
                .iter()
                .filter(|part| part.lifetimes.is_none())
                .filter_map(|part| part.usage.cache_write)
            {
                let lifetime = request.bill.terms.asked_lifetime.or(profile.default_lifetime);
                assumed = add_known(assumed, lifetime.map(|lifetime| Lifetimes::of(lifetime, written)));
            }
        }
        let reporting: Usage =
            parts().map(|part| part.usage).filter(|usage| usage.cache_read.is_some()).sum();
        let reported = parts().filter_map(|part| part.lifetimes).reduce(Add::add);
        let cost = turns
            .iter()
            .flat_map(|turn| turn.priced.part_costs())
            .filter_map(|(_, cost)| cost)
            .reduce(Add::add);
        Some(Self {
            read_tokens: reads,
            write_tokens: writes,
            read_ratio: reads.zip(reporting.total_input()).and_then(|(reads, input)| ratio(reads, input)),
            write_amplification: writes.zip(reads).and_then(|(writes, reads)| ratio(writes, reads)),
            writes_by_lifetime: reported,
            writes_by_assumed_lifetime: assumed,
            writes_of_unknown_lifetime: writes
                .map(|all| all.saturating_sub(add_known(reported, assumed).unwrap_or_default().total())),
            read_cost_usd: reads.and(cost).map(|cost| cost.cache_read),
            write_cost_usd: writes.and(cost).map(|cost| cost.cache_write),
            threshold_misses,
            lifetime_replay,
            profiles: profiles.into_values().collect(),
        })
    }
}

/// `None` when it cannot be told.
fn is_threshold_miss(turn: &Turn<'_>, profile: &CacheProfile) -> Option<bool> {
    let (request, usage) = (&turn.priced.request, turn.priced.request.bill.usage());
    if usage.cache_read? + usage.cache_write.unwrap_or(0) > 0 || !turn.log?.caching.as_ref()?.requested {
        return Some(false);
    }
    Some(request.context_tokens? < profile.minimum_tokens?)
}
