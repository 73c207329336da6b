//! The operator's own prices and discounts, as the configuration gives them.

use rust_decimal::Decimal;
use serde::Deserialize;
use wakeline_core::{Name, Request, Time};

#[derive(Clone, Debug, Default, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PriceTerms {
    pub overrides: Option<Vec<Override>>,
    pub discounts: Option<Vec<Discount>>,
}

/// Rates that replace the catalog's. One that is left out keeps the catalog's value.
#[derive(Clone, Debug, Default, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Override {
    pub model: Name,
    pub provider: Option<Name>,
    pub since: Option<Time>,
    pub service_tier: Option<Name>,
    pub speed: Option<Name>,
    pub input_mtok: Option<Dollars>,
    pub cache_read_mtok: Option<Dollars>,
    pub cache_write_mtok: Option<Dollars>,
    pub cache_write_1h_mtok: Option<Dollars>,
    pub cache_write_12h_mtok: Option<Dollars>,
    pub output_mtok: Option<Dollars>,
    pub web_searches_kcount: Option<Dollars>,
}

/// A share taken off catalog rates. It does not touch an override's.
#[derive(Clone, Debug, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Discount {
    pub percent: Percent,
    pub model: Option<Name>,
    pub provider: Option<Name>,
    pub since: Option<Time>,
}

/// What an override or a discount is matched against.
pub struct Subject<'a> {
    pub request: &'a Request,
    pub model: &'a str,
    /// The model's id in the catalog, which has no date.
    pub listed_as: Option<&'a str>,
    pub service_tier: Option<&'a str>,
    pub speed: Option<&'a str>,
}

impl PriceTerms {
    pub(super) fn override_for(&self, subject: &Subject<'_>) -> Option<&Override> {
        let applies = |entry: &&Override| {
            subject.fits(Some(&entry.model), entry.provider.as_ref(), entry.since)
                && special(entry.service_tier.as_ref()) == subject.service_tier
                && special(entry.speed.as_ref()) == subject.speed
        };
        self.overrides
            .iter()
            .flatten()
            .filter(applies)
            .max_by_key(|entry| (entry.provider.is_some(), entry.since))
    }

    /// The share of a catalog rate that is paid.
    pub(super) fn factor_for(&self, subject: &Subject<'_>) -> Decimal {
        let applies =
            |entry: &&Discount| subject.fits(entry.model.as_ref(), entry.provider.as_ref(), entry.since);
        let closest = |entry: &&Discount| (entry.model.is_some(), entry.provider.is_some(), entry.since);
        let discount = self.discounts.iter().flatten().filter(applies).max_by_key(closest);
        discount.map_or(Decimal::ONE, |discount| Decimal::ONE - discount.percent.0 / Decimal::ONE_HUNDRED)
    }
}

impl Subject<'_> {
    fn fits(&self, model: Option<&Name>, provider: Option<&Name>, since: Option<Time>) -> bool {
        let names = || {
            [self.model]
                .into_iter()
                .chain(self.listed_as)
                .chain(self.request.model.as_deref().filter(|_| self.request.bill.parts.len() == 1))
        };
        model.is_none_or(|model| names().any(|name| name.eq_ignore_ascii_case(model)))
            && provider.is_none_or(|provider| *provider == self.request.provider)
            && since.is_none_or(|since| self.request.started_at >= since)
    }
}

/// A tier or speed, unless it is one of the providers' names for the usual one.
pub fn special(value: Option<&Name>) -> Option<&str> {
    value.map(Name::as_str).filter(|value| !matches!(*value, "standard" | "default" | "auto" | "on_demand"))
}

impl Override {
    pub(super) fn get(&self, name: &str) -> Option<Decimal> {
        let rate = match name {
            "input_mtok" => self.input_mtok,
            "cache_read_mtok" => self.cache_read_mtok,
            "cache_write_mtok" => self.cache_write_mtok,
            "cache_write_1h_mtok" => self.cache_write_1h_mtok,
            "cache_write_12h_mtok" => self.cache_write_12h_mtok,
            "output_mtok" => self.output_mtok,
            "web_searches_kcount" => self.web_searches_kcount,
            _ => None,
        };
        rate.map(|dollars| dollars.0)
    }
}

/// Read from the digits as written, never through a float. A leading `$` is allowed.
#[derive(Clone, Copy, Debug, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Dollars(Decimal);

impl TryFrom<String> for Dollars {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let amount = number_up_to(text.trim().trim_start_matches('$'), 10_000);
        amount
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a price in dollars from 0 to 10000, such as 2.50"))
    }
}

#[derive(Clone, Copy, Debug, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Percent(Decimal);

impl TryFrom<String> for Percent {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let share = number_up_to(text.trim().trim_end_matches('%'), 100);
        share.map(Self).ok_or_else(|| format!("`{text}` is not a percentage from 0 to 100, such as 12.5"))
    }
}

fn number_up_to(text: &str, max: u32) -> Option<Decimal> {
    text.trim().parse().ok().filter(|number| (Decimal::ZERO..=max.into()).contains(number))
}
