//! Where a session's money went.

use std::collections::BTreeMap;
use std::ops::Add;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Money, Name, Usage, add_known};

use crate::price::{Cost, PricedRequest};
use crate::session::Spend;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CostReport {
    /// The sum of what is known.
    pub usd: Option<Money>,
    #[serde(flatten)]
    pub spend: Spend,
    pub requests: u64,
    pub by_bucket: Option<Cost>,
    pub by_model: Vec<Share>,
    /// The main thread has no name.
    pub by_thread: Vec<Share>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub name: Option<Name>,
    pub requests: u64,
    pub usage: Usage,
    pub cost_usd: Option<Money>,
}

impl CostReport {
    pub fn of(requests: &[PricedRequest]) -> Self {
        let (mut spend, mut models, mut threads) = (Spend::default(), Shares::default(), Shares::default());
        for priced in requests {
            let request = &priced.request;
            spend.add(Spend::of(priced));
            threads.add(request.origin.thread.as_ref(), request.bill.usage(), priced.total(), true);
            if request.bill.parts.len() < 2 {
                models.add(request.model.as_ref(), request.bill.usage(), priced.total(), true);
                continue;
            }
            let mut counted = Vec::new();
            for (part, cost) in priced.part_costs() {
                let model = part.model.as_ref().or(request.model.as_ref());
                models.add(model, part.usage, cost.map(|cost| cost.total()), !counted.contains(&model));
                counted.push(model);
            }
        }
        Self {
            usd: spend.total(),
            spend,
            requests: requests.len() as u64,
            by_bucket: requests.iter().filter_map(PricedRequest::cost).reduce(Add::add),
            by_model: models.dearest_first(),
            by_thread: threads.dearest_first(),
        }
    }
}

#[derive(Default)]
struct Shares<'a>(BTreeMap<Option<&'a Name>, Share>);

impl<'a> Shares<'a> {
    fn add(&mut self, name: Option<&'a Name>, usage: Usage, cost: Option<Money>, is_another_request: bool) {
        let share = self.0.entry(name).or_insert_with(|| Share { name: name.cloned(), ..Share::default() });
        share.requests += u64::from(is_another_request);
        share.usage += usage;
        share.cost_usd = add_known(share.cost_usd, cost);
    }

    fn dearest_first(self) -> Vec<Share> {
        let mut shares: Vec<_> = self.0.into_values().collect();
        shares.sort_by_key(|share| std::cmp::Reverse(share.cost_usd));
        shares
    }
}
