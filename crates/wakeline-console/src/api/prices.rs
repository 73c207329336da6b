//! The price catalogs, and the models that they lack.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_core::Time;
use wakeline_store::{Dimension, SpendFilter};

use crate::failure::Failure;
use crate::routes::{Call, Nothing};

#[derive(Serialize, JsonSchema)]
pub struct Prices {
    /// The newest first.
    pub catalogs: Vec<PriceCatalog>,
    pub unpriced: Vec<Unpriced>,
}

#[derive(Serialize, JsonSchema)]
pub struct PriceCatalog {
    pub source: String,
    pub date: Time,
    pub models: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Unpriced {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub requests: u64,
}

pub fn overview(call: &Call<'_>, _: Nothing) -> Result<Prices, Failure> {
    let (store, filter) =
        (&call.console.store, SpendFilter { awaiting_price: true, ..SpendFilter::default() });
    let (book, rows) = (store.price_book()?, store.spend(&filter, &[Dimension::Provider, Dimension::Model])?);
    let catalogs = book.catalogs().into_iter().map(|catalog| PriceCatalog {
        source: catalog.source.clone(),
        date: catalog.date,
        models: catalog.models().count() as u64,
    });
    let mut unpriced: Vec<_> = rows
        .iter()
        .map(|row| Unpriced {
            provider: row.key[0].clone(),
            model: row.key[1].clone(),
            requests: row.awaiting_price,
        })
        .collect();
    unpriced.sort_by_key(|model| Reverse(model.requests));
    Ok(Prices { catalogs: catalogs.collect(), unpriced })
}
