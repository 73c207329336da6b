//! Wakeline's total for a provider, against the provider's own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Money, Name, add_known};

use super::Period;
use crate::session::Spend;

pub const MAX_DIFFERENCE_PERCENT: u64 = 1;
/// Model names come from clients, so the list must be bounded.
const MAX_NAMED_MODELS: usize = 20;

/// What a provider should have charged for some requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ledger {
    /// Those not under a subscription.
    pub requests: u64,
    /// A lower bound if there are gaps; `None` when no request has a cost.
    pub priced_usd: Option<Money>,
    /// The price book lacks a rate for these.
    pub without_price: Gap,
    /// The provider did not report all that these used, as when a stream is cut.
    pub without_usage: Gap,
    /// Left out of all the above, since no invoice has them.
    pub subscription_requests: u64,
}

/// Requests whose cost is not wholly known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub requests: u64,
    pub models: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PriceComparison {
    pub provider: Name,
    pub period: Period,
    pub provider_usd: Money,
    pub wakeline: Ledger,
}

impl Ledger {
    /// Adds a model's requests that are not under a subscription, of which some may be `awaiting_price`.
    pub fn add(&mut self, model: Option<&str>, requests: u64, awaiting_price: u64, spend: Spend) {
        self.requests += requests;
        self.priced_usd = add_known(self.priced_usd, spend.payable());
        self.without_price.add(model, awaiting_price);
        self.without_usage.add(model, requests.saturating_sub(spend.priced_requests + awaiting_price));
    }
}

impl Gap {
    fn add(&mut self, model: Option<&str>, requests: u64) {
        self.requests += requests;
        if let Some(model) = model.filter(|_| requests > 0).map(Name::new)
            && let Err(position) = self.models.binary_search(&model)
        {
            self.models.insert(position, model);
            self.models.truncate(MAX_NAMED_MODELS);
        }
    }
}

impl PriceComparison {
    /// How far apart the totals are, either way.
    pub fn difference(&self) -> Option<Money> {
        self.wakeline.priced_usd.map(|ours| ours.max(self.provider_usd) - ours.min(self.provider_usd))
    }

    /// Two totals of nothing prove no price right.
    pub fn is_close(&self) -> bool {
        let allowed = self.provider_usd.fraction(MAX_DIFFERENCE_PERCENT, 100);
        self.provider_usd > Money::ZERO && self.difference().is_some_and(|difference| difference <= allowed)
    }

    /// A missing price can be supplied, so it must be. Missing usage cannot, and all real traffic has some.
    pub fn passes(&self) -> bool {
        self.is_close() && self.wakeline.without_price.requests == 0
    }
}
