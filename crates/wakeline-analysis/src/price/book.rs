//! Finds the rates for a request: an override's, else the catalog's after any discount.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;
use rust_decimal::Decimal;
use wakeline_core::{Limit, Limits, Name, Part, Rate, Request, Time};
use xxhash_rust::xxh3::Xxh3Default;

use super::catalog::{Catalog, Model, Position, PriceSet};
use super::cost::{PricedRequest, Quote, Rates, written_by_rate};
use super::overlay::Overlay;
use super::terms::{PriceTerms, Subject, special};

/// Model names come from clients, so the memo of look-ups must be bounded.
const REMEMBERED_NAMES: usize = 4096;

/// A catalog's place in [`PriceBook::catalogs`], and a model's place in that catalog.
type Found = Option<(usize, Position)>;

#[derive(Default)]
pub struct PriceBook {
    terms: PriceTerms,
    refreshed: Option<Catalog>,
    found: Mutex<HashMap<(Name, Name), Found>>,
}

/// A model's entry in a catalog.
#[derive(Clone, Copy)]
struct Listing<'a> {
    model: &'a Model,
    /// See [`Position::borrowed`].
    borrowed: bool,
}

/// What one part of a bill goes for.
#[derive(Default)]
struct PartQuote {
    rates: Rates,
    /// The rates for a short prompt, if they are lower.
    below_tier: Option<Rates>,
    limits: Limits,
}

impl PriceBook {
    pub fn new(terms: PriceTerms, refreshed: Option<Catalog>) -> Self {
        Self { terms, refreshed, found: Mutex::default() }
    }

    /// Changes whenever a request that had no price might have one.
    pub fn edition(&self) -> String {
        let mut hasher = Xxh3Default::new();
        (&self.terms, Catalog::embedded_origin(), self.refreshed.as_ref().map(|catalog| catalog.date))
            .hash(&mut hasher);
        format!("{:016x}", hasher.digest())
    }

    /// The newest first. An older one still answers for models that a newer one lacks.
    pub fn catalogs(&self) -> Vec<&Catalog> {
        let mut catalogs: Vec<_> = self.refreshed.iter().chain([Catalog::embedded()]).collect();
        catalogs.sort_by_key(|catalog| std::cmp::Reverse(catalog.date));
        catalogs
    }

    pub fn price(&self, request: Request) -> PricedRequest {
        let (mut limits, mut below_tier) = (Limits::empty(), Vec::new());
        let quote_part = |(index, part)| match self.quote(&request, part) {
            Ok(quote) => {
                limits |= quote.limits;
                below_tier.extend(quote.below_tier.map(|rates| (index, rates)));
                Some(quote.rates)
            }
            Err(why_not) => {
                limits |= why_not;
                None
            }
        };
        let rates = request.bill.parts.iter().enumerate().map(quote_part).collect();
        PricedRequest::new(request, Quote { rates, limits, below_tier })
    }

    fn quote(&self, request: &Request, part: &Part) -> Result<PartQuote, Limit> {
        let (bill, at) = (&request.bill, request.started_at);
        let overlay = Overlay::of(&bill.catalog);
        if part.refusal.as_ref().is_some_and(|refusal| overlay.waives(refusal, at)) {
            return Ok(PartQuote::default());
        }
        let model = part
            .model
            .as_ref()
            .or(bill.priced_as.as_ref())
            .or(request.model.as_ref())
            .ok_or(Limit::ModelNotPriced)?;
        let listing = self.find(&bill.catalog, model);
        let subject = Subject {
            request,
            model,
            listed_as: listing.map(|listing| listing.model.id.as_str()),
            service_tier: special(bill.terms.service_tier.as_ref()),
            speed: special(bill.terms.speed.as_ref()),
        };
        let own = self.terms.override_for(&subject);
        let listed =
            match listing.ok_or(Limit::ModelNotPriced).and_then(|found| price_sets(found, &subject, at)) {
                Err(why_not) if own.is_none() => return Err(why_not),
                sets => sets.unwrap_or_default(),
            };
        let region = overlay.region_factor(bill.terms.region.as_deref()).ok_or(Limit::TierNotPriced)?;
        let (discount, size) = (self.terms.factor_for(&subject), part.usage.total_input().unwrap_or(0));
        let is_free = listed.iter().all(|set| set.is_empty())
            && subject.listed_as.is_some_and(|id| id.contains("free"));
        let price = |name: &str, size: u64| {
            let catalog =
                || listed.iter().find_map(|set| set.get(name))?.for_input(size).checked_mul(discount);
            own.and_then(|own| own.get(name)).or_else(catalog).or(is_free.then_some(Decimal::ZERO))
        };
        let input = price("input_mtok", size);
        if input.is_none() && price("output_mtok", size).is_none() {
            return Err(Limit::ModelNotPriced);
        }
        let at_size = |size| settle(request, part, overlay, region, |name| price(name, size));
        let (rates, limits) = at_size(size);
        let below_tier = (price("input_mtok", 0) < input).then(|| at_size(0).0);
        Ok(PartQuote { rates, below_tier, limits })
    }

    fn find(&self, provider: &Name, model: &Name) -> Option<Listing<'_>> {
        let catalogs = self.catalogs();
        let mut found = self.found.lock();
        if found.len() >= REMEMBERED_NAMES {
            found.clear();
        }
        let search = || {
            (0..).zip(&catalogs).find_map(|(index, catalog)| Some((index, catalog.find(provider, model)?)))
        };
        let (index, position) = (*found.entry((provider.clone(), model.clone())).or_insert_with(search))?;
        Some(Listing { model: catalogs[index].at(position), borrowed: position.borrowed })
    }
}

/// The sets to look a rate up in, first to last. A special tier with no prices of its own has none at all.
fn price_sets<'a>(
    Listing { model, borrowed }: Listing<'a>,
    subject: &Subject<'_>,
    at: Time,
) -> Result<Vec<&'a PriceSet>, Limit> {
    let asked = [("service_tier", subject.service_tier), ("speed", subject.speed)];
    let variants: Vec<_> = model
        .variants(at)
        .filter(|variant| {
            !borrowed && variant.when.iter().all(|(key, value)| asked.contains(&(key, Some(value))))
        })
        .collect();
    let is_covered = |key: &str| variants.iter().any(|variant| variant.when.contains_key(key));
    if asked.iter().any(|(key, value)| value.is_some() && !is_covered(key)) {
        return Err(Limit::TierNotPriced);
    }
    Ok(variants.iter().map(|variant| &variant.prices).chain(model.standard(at)).collect())
}

/// Turns prices into rates, and notes each one that was needed but had to be assumed or left out.
fn settle(
    request: &Request,
    part: &Part,
    overlay: &Overlay,
    region: Decimal,
    price: impl Fn(&str) -> Option<Decimal>,
) -> (Rates, Limits) {
    let input = price("input_mtok");
    let write = price("cache_write_mtok");
    // Where writes cost nothing extra, neither does a longer lifetime.
    let plain_write = input.filter(|_| write.is_none());
    let twelve_hours = price("cache_write_12h_mtok")
        .or(plain_write)
        .or_else(|| input?.checked_mul(overlay.twelve_hour_write_factor?));
    let [written, written_1h, written_12h] = written_by_rate(part, request.bill.terms.asked_lifetime);

    let mut limits = Limits::empty();
    let mut rate = |used: u64, units: u32, exact: Option<Decimal>, nearest: Option<Decimal>| {
        let rate = exact.or(nearest).and_then(|price| Rate::per(units, price));
        if used > 0 && (exact.is_none() || rate.is_none()) {
            limits |= if rate.is_some() { Limit::RateAssumed } else { Limit::RateMissing };
        }
        rate.unwrap_or_default()
    };
    let mut tokens = |used: Option<u64>, exact: Option<Decimal>, nearest: Option<Decimal>| {
        let [exact, nearest] = [exact, nearest].map(|price| price?.checked_mul(region));
        rate(used.unwrap_or(0), 1_000_000, exact, nearest)
    };
    let rates = Rates {
        fresh_input: tokens(part.usage.fresh_input, input, None),
        cache_read: tokens(part.usage.cache_read, price("cache_read_mtok"), input),
        cache_write: tokens(Some(written), write.or(input), None),
        cache_write_1h: tokens(Some(written_1h), price("cache_write_1h_mtok").or(plain_write), write),
        cache_write_12h: tokens(Some(written_12h), twelve_hours, write),
        output: tokens(part.usage.output, price("output_mtok"), None),
        web_search: rate(request.bill.web_searches, 1000, price("web_searches_kcount"), None),
        request: rate(0, 1000, price("requests_kcount"), None),
    };
    (rates, limits)
}
