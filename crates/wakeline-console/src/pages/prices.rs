//! The price catalogs, and the models that they lack.

use maud::html;

use super::Screen;
use super::parts::{self, card, grid};
use crate::api::prices;
use crate::failure::Failure;
use crate::routes::{Call, Nothing};
use crate::words::{self, or_unknown};

pub fn page(call: &Call<'_>, nothing: Nothing) -> Result<Screen, Failure> {
    let prices = prices::overview(call, nothing)?;
    let catalogs = prices
        .catalogs
        .iter()
        .map(|catalog| [catalog.source.clone(), words::date(catalog.date), words::count(catalog.models)]);
    let unpriced = prices.unpriced.iter().map(|one| {
        [or_unknown(one.model.as_ref()), or_unknown(one.provider.as_ref()), words::count(one.requests)]
    });
    let content = html! {
        (parts::heading("Prices", "Each request is priced at the rates that applied when it started", html! {}))
        (card("Models without a price", html! {
            @if prices.unpriced.is_empty() { p.note { "None. Every model that was used has a price." } } @else {
                (grid(["Model", "Provider", "Requests"], 2, unpriced))
                p.note { "The model, its tier or one of its rates is not in the catalog. Give it a price in the configuration and restart, and these requests are priced too:" }
                pre { "pricing:\n  overrides:\n    - { model: NAME, input_mtok: 0.20, output_mtok: 0.80 }" }
            }
        }))
        (card("Catalogs", html! {
            (grid(["Source", "Date", "Models"], 2, catalogs))
            p.note { "Wakeline never fetches prices unasked. This loads a newer genai-prices file:" }
            pre { "wakeline prices refresh FILE_OR_URL" }
        }))
    };
    Ok(Screen::page("Prices", content))
}
