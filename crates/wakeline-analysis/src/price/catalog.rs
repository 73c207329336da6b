//! List prices, in the format of the genai-prices project.

mod constraint;
mod list_or;
mod rule;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rust_decimal::Decimal;
use serde::Deserialize;
use wakeline_core::Time;

use self::constraint::{Constraint, holds};
use self::list_or::ListOr;
use self::rule::{Pattern, Rule};

#[derive(Debug)]
pub struct Catalog {
    pub source: String,
    pub date: Time,
    providers: Vec<Provider>,
}

#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error("it is not a genai-prices catalog: {0}")]
    Shape(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error("it is not a genai-prices catalog: {0}")]
    Trailing(#[from] serde_json::Error),
    #[error("it lists no models")]
    Empty,
    #[error("the model `{model}` has an invalid pattern: {pattern}")]
    Pattern { model: String, pattern: String },
    #[error("the model `{0}` has a negative price")]
    Negative(String),
}

#[derive(Debug, Deserialize)]
struct Provider {
    id: String,
    api_pattern: Option<Pattern>,
    #[serde(default)]
    fallback_model_providers: Vec<String>,
    models: Vec<Model>,
}

#[derive(Debug, Deserialize)]
pub struct Model {
    pub id: String,
    r#match: Rule,
    prices: ListOr<Conditional, PriceSet>,
    #[serde(default)]
    price_variants: Vec<Variant>,
}

/// Prices by their catalog name, such as `input_mtok`.
pub type PriceSet = BTreeMap<String, Price>;

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a number, or `base` and `tiers`")]
pub enum Price {
    Flat(Decimal),
    Tiered { base: Decimal, tiers: Vec<Tier> },
}

#[derive(Debug, Deserialize)]
pub struct Tier {
    start: u64,
    price: Decimal,
}

#[derive(Debug, Deserialize)]
struct Conditional {
    constraint: Option<Constraint>,
    prices: PriceSet,
}

#[derive(Debug, Deserialize)]
pub struct Variant {
    pub when: BTreeMap<String, String>,
    pub prices: PriceSet,
    constraint: Option<Constraint>,
}

/// Where a model is in a catalog.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    provider: usize,
    model: usize,
    /// It was found under another provider, whose tier prices need not hold here.
    pub borrowed: bool,
}

impl Catalog {
    /// Where the built-in catalog came from, and when. This does not load it.
    pub fn embedded_origin() -> (String, Time) {
        #[derive(Default, Deserialize)]
        struct Origin {
            source: String,
            date: Time,
        }
        let origin: Origin =
            serde_json::from_str(include_str!("../../data/catalog-origin.json")).unwrap_or_default();
        (origin.source, origin.date)
    }

    #[expect(clippy::expect_used, reason = "a test loads the same bytes")]
    pub fn embedded() -> &'static Self {
        static EMBEDDED: LazyLock<Catalog> = LazyLock::new(|| {
            let (source, date) = Catalog::embedded_origin();
            Catalog::parse(include_str!("../../data/catalog.json"), source, date)
                .expect("the built-in catalog")
        });
        &EMBEDDED
    }

    /// Reads an array of providers, or an object that has one under `providers`.
    pub fn parse(json: &str, source: String, date: Time) -> Result<Self, CatalogError> {
        #[derive(Deserialize)]
        struct Wrapped {
            providers: Vec<Provider>,
        }
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let (ListOr::List(providers) | ListOr::One(Wrapped { providers })) =
            serde_path_to_error::deserialize(&mut deserializer)?;
        deserializer.end()?;
        Ok(Self { source, date, providers })
    }

    /// Finds the faults that loading leaves for later. Compiling every pattern takes a moment.
    pub fn check(&self) -> Result<(), CatalogError> {
        for model in self.models() {
            if let Some(pattern) = model.r#match.invalid_pattern() {
                return Err(CatalogError::Pattern { model: model.id.clone(), pattern: pattern.text.clone() });
            }
            if model.price_sets().flat_map(PriceSet::values).any(Price::is_negative) {
                return Err(CatalogError::Negative(model.id.clone()));
            }
        }
        self.models().next().map(drop).ok_or(CatalogError::Empty)
    }

    pub fn models(&self) -> impl Iterator<Item = &Model> {
        self.providers.iter().flat_map(|provider| &provider.models)
    }

    /// The provider that serves its API at `url`.
    pub fn provider_at(&self, url: &str) -> Option<&str> {
        let serves =
            |provider: &&Provider| provider.api_pattern.as_ref().is_some_and(|p| p.start_in(url) == Some(0));
        self.providers.iter().find(serves).map(|provider| provider.id.as_str())
    }

    pub(super) fn find(&self, provider: &str, model: &str) -> Option<Position> {
        let index_of = |id: &str| self.providers.iter().position(|provider| provider.id == id);
        let own = index_of(provider)?;
        let search = |name: &str| {
            let fallbacks = self.providers[own].fallback_model_providers.iter().filter_map(|id| index_of(id));
            [own].into_iter().chain(fallbacks).find_map(|provider| {
                let model =
                    self.providers[provider].models.iter().position(|model| model.r#match.matches(name))?;
                Some(Position { provider, model, borrowed: provider != own })
            })
        };
        let name = model.strip_prefix("models/").unwrap_or(model).to_lowercase();
        search(&name).or_else(|| search(&with_dashed_date(&name)?))
    }

    pub(super) fn at(&self, position: Position) -> &Model {
        &self.providers[position.provider].models[position.model]
    }
}

/// Some gateways write `gpt-5.2-20251211` for `gpt-5.2-2025-12-11`.
fn with_dashed_date(name: &str) -> Option<String> {
    let (stem, digits) = name.rsplit_once('-').filter(|(_, digits)| digits.len() == 8)?;
    Some(format!("{stem}-{}", digits.parse::<jiff::civil::Date>().ok()?))
}

impl Model {
    /// The standard prices: the last entry whose condition holds, else the first.
    pub fn standard(&self, at: Time) -> Option<&PriceSet> {
        match &self.prices {
            ListOr::One(prices) => Some(prices),
            ListOr::List(list) => list
                .iter()
                .rfind(|entry| holds(entry.constraint.as_ref(), at))
                .or(list.first())
                .map(|e| &e.prices),
        }
    }

    pub fn variants(&self, at: Time) -> impl Iterator<Item = &Variant> {
        self.price_variants.iter().filter(move |variant| holds(variant.constraint.as_ref(), at))
    }

    fn price_sets(&self) -> impl Iterator<Item = &PriceSet> {
        let (one, list) = match &self.prices {
            ListOr::One(prices) => (Some(prices), &[][..]),
            ListOr::List(list) => (None, &list[..]),
        };
        let variants = self.price_variants.iter().map(|variant| &variant.prices);
        one.into_iter().chain(list.iter().map(|entry| &entry.prices)).chain(variants)
    }
}

impl Price {
    /// A tier applies when the whole input is above its start, and then to every token.
    pub fn for_input(&self, total_input: u64) -> Decimal {
        match self {
            Self::Flat(price) => *price,
            Self::Tiered { base, tiers } => {
                let reached =
                    tiers.iter().filter(|tier| total_input > tier.start).max_by_key(|tier| tier.start);
                reached.map_or(*base, |tier| tier.price)
            }
        }
    }

    fn is_negative(&self) -> bool {
        match self {
            Self::Flat(price) => *price < Decimal::ZERO,
            Self::Tiered { base, tiers } => {
                *base < Decimal::ZERO || tiers.iter().any(|t| t.price < Decimal::ZERO)
            }
        }
    }
}
