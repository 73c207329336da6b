//! What providers charge that the catalog cannot express.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rust_decimal::Decimal;
use serde::Deserialize;
use wakeline_core::{Refusal, Time};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overlay {
    region_factors: BTreeMap<String, Decimal>,
    billed_refusals: Option<BilledRefusals>,
    /// A twelve-hour cache write, as a multiple of the input rate.
    pub twelve_hour_write_factor: Option<Decimal>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BilledRefusals {
    since: Time,
    categories: Vec<String>,
}

impl Overlay {
    #[expect(clippy::expect_used, reason = "the price tests load the same bytes")]
    pub fn of(provider: &str) -> &'static Self {
        static NONE: LazyLock<Overlay> = LazyLock::new(Overlay::default);
        static ALL: LazyLock<BTreeMap<String, Overlay>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../data/overlay.json")).expect("the overlay")
        });
        ALL.get(provider).unwrap_or(&NONE)
    }

    /// What token rates are multiplied by in `region`; `None` when that is not known.
    pub fn region_factor(&self, region: Option<&str>) -> Option<Decimal> {
        match region {
            None | Some("global" | "not_available") => Some(Decimal::ONE),
            Some(region) => self.region_factors.get(region).copied(),
        }
    }

    pub fn waives(&self, refusal: &Refusal, at: Time) -> bool {
        self.billed_refusals.as_ref().is_some_and(|billed| {
            let listed = |category: &str| billed.categories.iter().any(|listed| listed == category);
            at < billed.since || !refusal.category.as_deref().is_some_and(listed)
        })
    }
}
