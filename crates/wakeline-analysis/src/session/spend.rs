//! A cost, split by how it is billed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Billing, Money, add_known};

use crate::price::{PricedRequest, Pricing};

const MIN_PRICED_PERCENT: u64 = 95;

/// What is known of a cost. Subscriptions are kept apart, since nobody is charged their amount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    pub metered: Option<Money>,
    pub api_equivalent: Option<Money>,
    pub billing_unknown: Option<Money>,
    /// Requests whose whole cost is known.
    pub priced_requests: u64,
}

impl Spend {
    pub fn of(priced: &PricedRequest) -> Self {
        let priced_requests = (priced.pricing() == Pricing::Priced).into();
        let mut spend = Self { priced_requests, ..Self::default() };
        spend.add_cost(priced.request.bill.billing, priced.total());
        spend
    }

    pub(crate) fn add_cost(&mut self, billing: Billing, cost: Option<Money>) {
        let total = match billing {
            Billing::Metered => &mut self.metered,
            Billing::Subscription => &mut self.api_equivalent,
            Billing::Unknown => &mut self.billing_unknown,
        };
        *total = add_known(*total, cost);
    }

    pub fn add(&mut self, other: Self) {
        self.metered = add_known(self.metered, other.metered);
        self.api_equivalent = add_known(self.api_equivalent, other.api_equivalent);
        self.billing_unknown = add_known(self.billing_unknown, other.billing_unknown);
        self.priced_requests += other.priced_requests;
    }

    pub fn total(&self) -> Option<Money> {
        add_known(self.payable(), self.api_equivalent)
    }

    /// The total, unless all that is known of `requests` requests is that some were refused and so free.
    pub fn to_show(&self, requests: u64) -> Option<Money> {
        self.total().filter(|total| *total > Money::ZERO || self.priced_requests == requests)
    }

    /// Whether enough of `requests` requests are priced for its total to be set beside another.
    pub(crate) fn is_comparable(&self, requests: u64) -> bool {
        self.priced_requests * 100 >= requests * MIN_PRICED_PERCENT
    }

    /// All that is not known to fall under a subscription.
    pub fn payable(&self) -> Option<Money> {
        add_known(self.metered, self.billing_unknown)
    }

    /// The cost of `requests` requests in words, such as "at least $1.20, 198 of 200 requests priced".
    pub fn describe(&self, requests: u64) -> String {
        let Some(total) = self.to_show(requests) else { return "Unknown".into() };
        let amount = match (self.payable(), self.api_equivalent) {
            (_, None) => total.rounded(),
            (None, Some(covered)) => format!("{} API-equivalent", covered.rounded()),
            (Some(paid), Some(covered)) => {
                format!("{} and {} API-equivalent", paid.rounded(), covered.rounded())
            }
        };
        match self.priced_requests {
            priced if priced < requests => {
                format!("at least {amount}, {priced} of {requests} requests priced")
            }
            _ => amount,
        }
    }
}
