//! Spend over a period, by day and by one grouping.

use maud::{Markup, html};
use strum::VariantArray;
use wakeline_core::{Money, Time};

use super::chart::{self, Column};
use super::parts::{self, card, figure, grid, if_known, meter, tile};
use super::{Screen, controls, period};
use crate::api::spend::{self, Amounts, Grouping, SpendQuery, SpendReport};
use crate::failure::Failure;
use crate::routes::Call;
use crate::words;

const MAX_ROWS: usize = 200;

pub fn page(call: &Call<'_>, query: SpendQuery) -> Result<Screen, Failure> {
    let (by, mut daily) = (query.by, query.clone());
    daily.by = Grouping::Day;
    let (report, daily, incoming) = (spend::report(call, query)?, spend::report(call, daily)?, call.incoming);
    let sum = &report.sum;
    let about = period::extent(report.from, report.before, call.viewer.spend_scope().team);
    let unnamed = if matches!(by, Grouping::Agent | Grouping::Model) { words::UNKNOWN } else { "None" };
    let row = |item: &Amounts| {
        [
            figure(item.name.as_deref().unwrap_or(unnamed)),
            parts::cost(&item.spend, item.requests),
            meter(item.cost_usd.zip(sum.cost_usd).and_then(|(cost, all)| cost.share_of(all))),
            figure(&words::count(item.requests)),
            if_known(item.input_tokens.map(words::short)),
            if_known(item.output_tokens.map(words::short)),
        ]
    };
    let unpriced = sum.requests - sum.spend.priced_requests;
    let content = html! {
        (parts::heading("Spend", about, controls::tabs(incoming, "days", "30", [("7", "7 days"), ("30", "30 days"), ("90", "90 days"), ("365", "A year")])))
        @if sum.requests == 0 { (parts::no_traffic(call, "No spend in this period")) } @else {
            dl.tiles {
                (tile("Payable", &sum.spend.payable().map_or_else(|| if unpriced > 0 { words::UNKNOWN } else { "None" }.into(), Money::rounded), match unpriced {
                    0 => "every request is priced".into(),
                    _ => format!("and {} not fully priced", words::counted(unpriced, "request")),
                }))
                (tile("API-equivalent", &sum.spend.api_equivalent.map_or("None".into(), Money::rounded), "under subscriptions"))
                (tile("Requests", &words::count(sum.requests), "failed attempts included"))
                (tile("Input", &words::or_unknown(sum.input_tokens.map(words::short)), format!("tokens, and {} of output", words::or_unknown(sum.output_tokens.map(words::short)))))
            }
            (card("Cost per day", by_day(&daily)))
            section.card {
                .toolbar { h2 { "Cost by" } (controls::tabs(incoming, "by", Grouping::default().into(), Grouping::VARIANTS.iter().map(|by| (by.into(), by.into())))) }
                @if by == Grouping::Tag { p.note { "A request with several tags counts under each. Agents set tags with the x-wakeline-tags header." } }
                @if by == Grouping::Project { p.note { "Agents name their project with the x-wakeline-project header." } }
                (grid(["Name", "Cost", "Share", "Requests", "Input", "Output"], 1, report.items.iter().take(if by == Grouping::Day { usize::MAX } else { MAX_ROWS }).map(row)))
                @if by != Grouping::Day && report.items.len() > MAX_ROWS { p.note { "The dearest " (MAX_ROWS) " of " (words::count(report.total)) " are shown. The API gives all." } }
            }
        }
    };
    Ok(Screen::page("Spend", content))
}

fn by_day(daily: &SpendReport) -> Markup {
    let column = |day: Time| {
        let date = Some(words::date(day));
        let item = daily.items.iter().find(|item| item.name == date);
        let parts = item.map(|item| [item.spend.payable(), item.spend.api_equivalent]).unwrap_or_default();
        let tip = item.map_or("No requests".into(), |item| item.spend.describe(item.requests));
        Column::of_day(day, parts.map(|part| chart::dollars(part.unwrap_or_default())).into(), &tip)
    };
    let series =
        &["Payable", "API-equivalent"][..if daily.sum.spend.api_equivalent.is_some() { 2 } else { 1 }];
    let columns = (daily.from.day()..daily.before.day()).map(Time::of_day).map(column).collect();
    chart::columns("Cost per day", series, columns, chart::in_dollars)
}
