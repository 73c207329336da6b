//! The `finish_reasons` section.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Finish, Money, Usage, add_known};

use super::count;
use crate::price::PricedRequest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FinishReasons {
    /// Stopped by itself, or to call a tool.
    pub normal: u64,
    pub length_limited: u64,
    pub unknown: u64,
    pub by_reason: BTreeMap<Finish, u64>,
    /// What the length-limited requests used. They can think at length and show little.
    pub length_limited_usage: Option<Usage>,
    pub length_limited_cost_usd: Option<Money>,
}

impl FinishReasons {
    pub(super) fn of(requests: &[PricedRequest]) -> Option<Self> {
        let mut by_reason = BTreeMap::new();
        requests
            .iter()
            .filter_map(|priced| priced.request.finish)
            .for_each(|finish| *by_reason.entry(finish).or_default() += 1);
        // A request for no output at all only warms the cache, and was not cut short.
        let is_cut = |priced: &&PricedRequest| {
            priced.request.finish == Some(Finish::Length) && priced.request.bill.usage().output != Some(0)
        };
        let cut = || requests.iter().filter(is_cut);
        (!by_reason.is_empty()).then(|| Self {
            normal: count(requests, |priced| {
                matches!(priced.request.finish, Some(Finish::Stop | Finish::ToolUse))
            }),
            length_limited: cut().count() as u64,
            unknown: count(requests, |priced| priced.request.finish.is_none()),
            by_reason,
            length_limited_usage: cut().map(|priced| priced.request.bill.usage()).sum::<Usage>().known(),
            length_limited_cost_usd: cut().map(PricedRequest::total).fold(None, add_known),
        })
    }
}
