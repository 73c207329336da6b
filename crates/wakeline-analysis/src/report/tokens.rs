//! The `tokens` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::Usage;

use crate::price::PricedRequest;

/// Each value is a sum over the requests that reported it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    #[serde(flatten)]
    pub usage: Usage,
    pub total_input: Option<u64>,
    /// Output less reasoning. Unknown unless every request with output said how much of it was reasoning.
    pub visible_output: Option<u64>,
}

impl Tokens {
    pub fn of(requests: &[PricedRequest]) -> Option<Self> {
        let usages = || requests.iter().map(|priced| priced.request.bill.usage());
        let usage = usages().sum::<Usage>().known()?;
        let visible = usages().filter(|usage| usage.output.is_some()).map(|usage| usage.visible_output());
        Some(Self {
            usage,
            total_input: usage.total_input(),
            visible_output: usage.output.and(visible.sum()),
        })
    }
}
