//! What is left of one request's bill. Money only ever leaves it.

use std::ops::Range;

use wakeline_core::{Limit, Money, Part, Rate, Request};

use crate::price::{PricedRequest, Rates, written_by_rate};

/// A part's bands lie in the order of its prompt: what was read, what was written with the longest lifetime
/// first, and what was neither. Its output follows.
const BANDS: usize = 6;
const WRITES: Range<usize> = 1..4;
const INPUT: usize = 5;

pub struct Purse {
    /// It alone bounds what is taken, also where a provider stated a charge that its rates do not add up to.
    left: Money,
    /// Those of the part that read the prompt come first.
    bands: Vec<Band>,
    /// Its rates are the ones that were billed.
    pub is_exact: bool,
}

/// Tokens that were billed alike.
struct Band {
    tokens: u64,
    rate: Rate,
    /// The rate for a prompt below the long-context tier.
    base_rate: Rate,
    /// What its tokens go for, with those that were taken.
    worth: Money,
    left: Money,
}

/// The part that read the prompt as it was sent. Later ones go on from there, or are another model's.
pub fn prompt_part(request: &Request) -> Option<(usize, &Part)> {
    request.bill.parts.iter().enumerate().find(|(_, part)| part.model.is_none())
}

/// `amount` × `part` ÷ `whole`, rounded down, and never more than `amount`.
pub fn scaled(amount: Money, part: Money, whole: Money) -> Money {
    let (nano, rest) = whole.columns();
    amount.fraction(part.columns().0.cast_unsigned(), nano.cast_unsigned() + u64::from(rest > 0))
}

fn in_band_order(rates: &Rates) -> [Rate; BANDS] {
    let Rates { cache_read, cache_write_12h, cache_write_1h, cache_write, fresh_input, output, .. } = *rates;
    [cache_read, cache_write_12h, cache_write_1h, cache_write, fresh_input, output]
}

impl Purse {
    /// `None` when a price is missing.
    pub fn of(priced: &PricedRequest) -> Option<Self> {
        let (bill, quote, cost) = (&priced.request.bill, &priced.quote, priced.cost()?);
        let (first, _) =
            prompt_part(&priced.request).filter(|_| !quote.limits.contains(Limit::RateMissing))?;
        let (mut bands, mut computed) = (Vec::with_capacity(BANDS), Money::ZERO);
        for index in [first].into_iter().chain((0..bill.parts.len()).filter(|index| *index != first)) {
            let (part, rates) = (&bill.parts[index], quote.rates.get(index)?.as_ref()?);
            let base = quote.below_tier.iter().find(|(of, _)| *of == index).map_or(rates, |(_, base)| base);
            let [written, written_1h, written_12h] = written_by_rate(part, bill.terms.asked_lifetime);
            let [read, fresh, output] =
                [part.usage.cache_read, part.usage.fresh_input, part.usage.output].map(|n| n.unwrap_or(0));
            let counts = [read, written_12h, written_1h, written, fresh, output];
            for ((tokens, rate), base_rate) in
                counts.into_iter().zip(in_band_order(rates)).zip(in_band_order(base))
            {
                let worth = rate.times(tokens);
                computed += worth;
                bands.push(Band { tokens, rate, base_rate, worth, left: worth });
            }
        }
        let is_exact = computed + cost.other == cost.total() && !quote.limits.contains(Limit::RateAssumed);
        Some(Self { left: cost.total(), bands, is_exact })
    }

    /// What the `tokens` that follow the cache reads cost beyond the read rate. They then count as read, so this
    /// must come first.
    pub fn take_miss(&mut self, mut tokens: u64) -> Money {
        let (mut premium, read_rate) = (Money::ZERO, self.bands[0].rate);
        for index in 1..INPUT {
            let band = &mut self.bands[index];
            let moved = tokens.min(band.tokens);
            let paid = band.rate.times(moved);
            let kept = read_rate.times(moved).min(paid);
            (band.tokens, band.worth, band.left) = (band.tokens - moved, band.worth - paid, band.left - paid);
            let read = &mut self.bands[0];
            (read.tokens, read.worth, read.left) = (read.tokens + moved, read.worth + kept, read.left + kept);
            (premium, tokens) = (premium + (paid - kept), tokens - moved);
        }
        self.pay(premium)
    }

    /// One of `shares` equal shares of everything.
    pub fn take_share(&mut self, shares: u64) -> Money {
        for band in &mut self.bands {
            [band.worth, band.left] = [band.worth, band.left].map(|all| all - all.fraction(1, shares));
        }
        self.pay(self.left.fraction(1, shares))
    }

    /// What the tokens at these places in the prompt were billed at.
    pub fn take_tokens(&mut self, places: Range<u64>) -> Money {
        let (mut start, mut amount) = (0_u64, Money::ZERO);
        for band in &mut self.bands[..INPUT] {
            let end = start.saturating_add(band.tokens);
            let overlap = places.end.min(end).saturating_sub(places.start.max(start));
            amount += band.take(band.worth.fraction(overlap, band.tokens));
            start = end;
        }
        self.pay(amount)
    }

    /// The output of the last part, which is the answer.
    pub fn take_output(&mut self) -> Money {
        let amount = self.bands.last_mut().map_or(Money::ZERO, |band| band.take(band.left));
        self.pay(amount)
    }

    /// What everything costs beyond the rates for a shorter prompt.
    pub fn take_surcharge(&mut self) -> Money {
        let amount = self.bands.iter_mut().map(|band| band.lower_to(band.base_rate)).sum();
        self.pay(amount)
    }

    /// What writes cost beyond those at the default lifetime, up to `limit`.
    pub fn take_lifetime_premium(&mut self, limit: Money) -> Money {
        let rate = self.bands[WRITES.end - 1].rate;
        let amount: Money = self.bands[WRITES].iter_mut().map(|band| band.lower_to(rate)).sum();
        self.pay(amount.min(limit))
    }

    fn pay(&mut self, amount: Money) -> Money {
        let paid = amount.min(self.left);
        self.left = self.left - paid;
        paid
    }
}

impl Band {
    fn take(&mut self, amount: Money) -> Money {
        let taken = amount.min(self.left);
        self.left = self.left - taken;
        taken
    }

    fn lower_to(&mut self, rate: Rate) -> Money {
        // A million tokens cost a whole number of nanodollars at any listed price.
        let [lower, paid] = [rate, self.rate].map(|rate| rate.times(1_000_000));
        self.rate = if lower < paid { rate } else { self.rate };
        self.take(scaled(self.left, paid - lower, paid))
    }
}
