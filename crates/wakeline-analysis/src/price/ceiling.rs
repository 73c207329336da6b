//! The most that one request may count for. Anyone with a key can report usage, and all of it goes into shared sums.
//!
//! Those are 64 bits of tokens and of nanodollars. They hold nine million requests that each reach the ceiling.

use wakeline_core::{Limit, Money, Request};

use super::{PricedRequest, Quote};

/// Input and output together. The longest context on sale is a tenth of this.
const MAX_TOKENS: u64 = 100_000_000;
/// $1,000. Filling the context and the output of the dearest listed models costs about a tenth of this.
pub const MAX_COST: Money = Money::from_attodollars(1000 * 10_i128.pow(18));

impl PricedRequest {
    /// What is past the ceiling becomes unknown. A cost that is keeps its tokens, since the price may be at fault.
    pub fn new(request: Request, quote: Quote) -> Self {
        let mut priced = Self { request, quote };
        priced.drop_implausible_usage();
        if priced.total().max(priced.statement()) > Some(MAX_COST) {
            let rates = vec![None; priced.quote.rates.len()];
            priced.quote = Quote { rates, limits: Limit::Implausible.into(), ..Quote::default() };
        }
        priced
    }

    fn drop_implausible_usage(&mut self) {
        let Self { request, quote } = self;
        let (usage, bill) = (request.bill.usage(), &mut request.bill);
        if usage.total_input().unwrap_or(0) + usage.output.unwrap_or(0) > MAX_TOKENS {
            (bill.parts, *quote) = Default::default();
            request.limits |= Limit::Implausible | Limit::UsageMissing;
        }
        // A merge can take these from another source, so none of them may cost a request its usage.
        let mut has_dropped = false;
        let counts = bill.parts.iter_mut().map(|part| &mut part.usage.reasoning);
        for count in counts.chain([&mut request.context_tokens]) {
            has_dropped |= count.take_if(|count| *count > MAX_TOKENS).is_some();
        }
        for part in &mut bill.parts {
            let written = part.usage.cache_write.unwrap_or(0);
            has_dropped |= part.lifetimes.take_if(|split| split.total() > written).is_some();
        }
        request.limits |= Limit::Implausible.when(has_dropped);
    }
}
