//! Prices. A request is quoted once, at its own date, tier and size, and keeps the rates of that quote.

mod book;
mod catalog;
mod ceiling;
mod cost;
mod overlay;
mod terms;

pub use book::PriceBook;
pub use catalog::{Catalog, CatalogError};
pub use ceiling::MAX_COST;
pub(crate) use cost::written_by_rate;
pub use cost::{Cost, PricedRequest, Pricing, Quote, Rates};
pub use terms::{Discount, Dollars, Override, Percent, PriceTerms};

/// Changes when the same request and prices would give another quote.
pub const PRICING_VERSION: u32 = 1;
