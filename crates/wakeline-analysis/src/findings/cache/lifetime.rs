//! Replays a session's pauses under each cache lifetime that its provider offers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Lifetime, Money, Operation, Rate};

use super::{CacheUse, Miss, Reuse};
use crate::findings::ledger::{Claim, Ledger};
use crate::findings::purse::prompt_part;
use crate::findings::{Basis, Cause, Subject};
use crate::price::{PricedRequest, Rates};

/// A smaller share of the input's cost is within the error of a replay.
const MIN_SAVING_PERCENT: u64 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LifetimeCost {
    pub lifetime: Lifetime,
    /// An estimate, over the requests that had the choice.
    pub input_cost_usd: Money,
    /// How much more that is than they cost.
    #[serde(default)]
    pub extra_usd: Money,
}

struct Replayed<'a> {
    used: &'a CacheUse<'a>,
    paid: Money,
    /// The default lifetime first.
    costs: [(Lifetime, Money); 2],
    /// What an earlier session would have paid more, to keep what this one would then have read.
    earlier_premium: Money,
    rates: &'a Rates,
}

pub fn millis(lifetime: Lifetime) -> u64 {
    60_000
        * match lifetime {
            Lifetime::FiveMinutes => 5,
            Lifetime::ThirtyMinutes => 30,
            Lifetime::OneHour => 60,
            Lifetime::TwelveHours => 12 * 60,
            Lifetime::OneDay => 24 * 60,
        }
}

pub fn replay(
    uses: &[CacheUse<'_>],
    resumed_by: Option<&PricedRequest>,
    ledger: &mut Ledger<'_>,
) -> Vec<LifetimeCost> {
    let mut replayed: Vec<_> = uses.iter().filter_map(Replayed::of).collect();
    let Some(offered) = replayed.first().map(|first| first.costs.map(|(lifetime, _)| lifetime)) else {
        return Vec::new();
    };
    replayed.retain(|one| one.costs[0].0 == offered[0]);
    let paid: Money = replayed.iter().map(|one| one.paid).sum();
    let totals = [0, 1].map(|index| {
        let input_cost_usd = replayed.iter().map(|one| one.costs[index].1).sum();
        LifetimeCost { lifetime: offered[index], input_cost_usd, extra_usd: input_cost_usd - paid }
    });
    let is_longer = totals[1].input_cost_usd < totals[0].input_cost_usd;
    let best = &totals[usize::from(is_longer)];
    // A lifetime is paid for before a pause and pays off after it, which can be in another session.
    let elsewhere = match is_longer {
        true => replayed.iter().map(|one| one.earlier_premium).sum(),
        false => {
            replayed.last().zip(resumed_by).and_then(|(last, next)| last.gain_of(next)).unwrap_or_default()
        }
    };
    let mut saving = paid - best.input_cost_usd - elsewhere;
    if saving > paid.fraction(MIN_SAVING_PERCENT, 100) {
        let cause = if is_longer { Cause::LifetimeTooShort } else { Cause::LifetimeTooLong };
        let subject = Subject { lifetime: Some(best.lifetime), ..Subject::default() };
        let account = ledger.open(cause, subject);
        ledger.finding(account).saving_usd = Some(saving);
        for one in replayed.iter().filter(|one| one.costs[usize::from(is_longer)].1 < one.paid) {
            let claim = Claim { turn: one.used.turn, tokens: None, basis: Basis::Estimated };
            ledger.charge(account, claim, |purse| {
                // All that a longer lifetime saves is already the cost of the misses that it prevents.
                let taken = if is_longer { Money::ZERO } else { purse.take_lifetime_premium(saving) };
                saving = saving - taken;
                Some(taken)
            });
        }
    }
    totals.into()
}

/// The lifetimes on offer with their write rates, the default first. `None` where writes cost nothing extra.
fn offers(used: &CacheUse<'_>, rates: &Rates) -> Option<[(Lifetime, Rate); 2]> {
    let both = match used.lifetime? {
        Lifetime::OneDay => return None,
        Lifetime::FiveMinutes | Lifetime::OneHour => {
            [(Lifetime::FiveMinutes, rates.cache_write), (Lifetime::OneHour, rates.cache_write_1h)]
        }
        _ if used.priced.request.operation != Operation::Responses => return None,
        _ => [(Lifetime::ThirtyMinutes, rates.cache_write), (Lifetime::TwelveHours, rates.cache_write_12h)],
    };
    (both[1].1.times(1) > both[0].1.times(1)).then_some(both)
}

impl<'a> Replayed<'a> {
    fn of(used: &'a CacheUse<'a>) -> Option<Self> {
        let (index, part) = prompt_part(&used.priced.request)?;
        let (rates, cost) =
            (used.priced.quote.rates.get(index)?.as_ref()?, used.priced.part_costs().nth(index)?.1?);
        let (read, written) = (part.usage.cache_read?, part.usage.cache_write?);
        let offers = offers(used, rates).filter(|_| read + written > 0 && !used.priced.awaits_price())?;
        let mut earlier_premium = Money::ZERO;
        let costs = offers.map(|(lifetime, write_rate)| {
            let mut reads = read;
            if let Some(Reuse { pause_ms, lifetime: Some(real), is_inherited, miss }) = &used.reuse {
                let (lasted, would_last) = (*pause_ms < millis(*real), *pause_ms < millis(lifetime));
                match (lasted, would_last, miss) {
                    (true, false, _) => reads = 0,
                    (false, true, Some(Miss { tokens, why, .. }))
                        if why.cause == Cause::Expired && why.also.is_empty() =>
                    {
                        reads += written.min(*tokens);
                        if *is_inherited {
                            earlier_premium = write_rate.times(reads) - rates.cache_write.times(reads);
                        }
                    }
                    _ => {}
                }
            }
            let cached = rates.cache_read.times(reads) + write_rate.times(read + written - reads);
            (lifetime, cost.fresh_input + cached)
        });
        Some(Self {
            used,
            paid: cost.fresh_input + cost.cache_read + cost.cache_write,
            costs,
            earlier_premium,
            rates,
        })
    }

    /// What the next session's first turn saved by reading what the default lifetime would have lost.
    fn gain_of(&self, next: &PricedRequest) -> Option<Money> {
        let pause_ms = next.request.started_at.millis_since(self.used.priced.request.started_at);
        let read = prompt_part(&next.request)?.1.usage.cache_read?;
        (millis(self.costs[0].0)..millis(self.costs[1].0))
            .contains(&pause_ms)
            .then(|| self.rates.cache_write.times(read) - self.rates.cache_read.times(read))
    }
}
