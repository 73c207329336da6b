//! What to change, and what that is worth.

mod list;
pub mod sessions;

use maud::{Markup, html};
use strum::VariantArray;
use wakeline_analysis::savings::{By, Portion, Trend};
use wakeline_core::{Money, Time};

use super::chart::{self, Column};
use super::parts::{card, term, tile, with_code};
use super::{Screen, controls, period};
use crate::access::OTHERS_SESSIONS;
use crate::api::query::{page_of, wanted};
use crate::api::savings::{Ranking, SavingsQuery};
use crate::failure::Failure;
use crate::routes::Call;
use crate::words;

pub const PAGE: &str = "/admin/observability/savings";

pub fn page(call: &Call<'_>, query: SavingsQuery) -> Result<Screen, Failure> {
    let (paging, ranking) = (query.paging()?, Ranking::of(call, &query)?);
    let (page, incoming, whole) =
        (page_of(&ranking.items, paging), call.incoming.without("page"), &ranking.sum.whole);
    let leads_to_sessions = call.viewer.can(OTHERS_SESSIONS);
    let tabs = By::VARIANTS.iter().map(|by| (by.into(), list::tab(*by)));
    let content = html! {
        (period::heading(call, "Savings", (ranking.from, ranking.before), call.viewer.spend_scope().team))
        @if !ranking.disabled.is_empty() {
            p.callout { "Disabled, and so left out: " (Vec::from_iter(ranking.disabled.iter().map(words::label)).join(", ")) "." }
        }
        @if whole.spent.count == 0 { (period::nothing(call)) } @else {
            @if let Some(cause) = query.cause { .card.remedy {
                div { small { (cause.title()) } h2 { (with_code(&ranking.sum.advice(cause, wanted(&query.server).flatten().as_ref()))) } }
                @if leads_to_sessions && whole.found.count > 0 { a.button href={ (sessions::PAGE) (incoming.link(&[("by", "")])) } { "See the sessions" } }
            } }
            (tiles(whole, ranking.sum.trend()))
            .columns { (card("Share of spend per day", share_by_day(&ranking))) (card("Spend per day", spend_by_day(&ranking))) }
            section.card {
                .toolbar { h2 { (term("Avoidable cost")) } (controls::tabs(&incoming, "by", By::default().into(), tabs)) }
                @if page.items.is_empty() { p.note { "Nothing to change here: no findings in " (words::counted(whole.spent.count, "session")) "." } }
                ol.todo {
                    @for (item, place) in page.items.iter().zip((paging.page - 1) * paging.page_size + 1..) {
                        (list::item(&incoming, &query, &ranking, item, place, leads_to_sessions))
                    }
                }
            }
            (controls::paging(call.incoming, &page, paging))
        }
    };
    Ok(Screen::page("Savings", content))
}

fn tiles(whole @ Portion { found, spent }: &Portion, trend: Trend) -> Markup {
    let unpriced = found.requests - found.spend.priced_requests;
    let amount = |amount: Option<Money>| match amount {
        Some(amount) if amount > Money::ZERO => {
            format!("{}{}", if unpriced > 0 { "≥ " } else { "" }, amount.rounded())
        }
        _ if unpriced > 0 => words::UNKNOWN.into(),
        _ => "None".into(),
    };
    let of = |all: Option<Money>, what: &str| match all {
        Some(all) => format!("of {} {what}", all.rounded()),
        None => format!("nothing is known to be {what}"),
    };
    html! { dl.tiles {
        (tile("Avoidable", &amount(found.spend.payable()), of(spent.spend.payable(), "payable")))
        @if spent.spend.api_equivalent.is_some() {
            (tile("API-equivalent", &amount(found.spend.api_equivalent), format!("avoidable, {}", of(spent.spend.api_equivalent, "under subscriptions"))))
        }
        (tile("Share of spend", &share(whole.share()), html! { (share(trend.recent_share)) " in the last " (words::counted(trend.recent_days, "day")) " " (list::direction(trend)) }))
        (tile("Findings", &words::count(found.count), format!("from {}", words::counted(spent.count, "session"))))
    } }
}

fn share_by_day(ranking: &Ranking) -> Markup {
    let columns = by_day(ranking, |day| vec![day.share().unwrap_or(0.0) * 100.0]);
    let format = |percent: f64| format!("{}%", percent as f32);
    html! { .avoidable { (chart::columns("Share of spend per day", &["Avoidable"], columns, format)) } }
}

fn spend_by_day(ranking: &Ranking) -> Markup {
    let columns = by_day(ranking, |day| {
        let [avoidable, all] = [day.avoidable(), day.spent.cost()].map(Option::unwrap_or_default);
        [avoidable, all - avoidable].map(chart::dollars).into()
    });
    let (series, format) = (&["Avoidable", "The rest"], chart::in_dollars);
    html! { .avoidable { (chart::columns("Spend per day", series, columns, format)) } }
}

fn by_day(ranking: &Ranking, parts: fn(&Portion) -> Vec<f64>) -> Vec<Column> {
    let days = (ranking.from.day()..).map(Time::of_day).zip(&ranking.sum.daily);
    days.map(|(at, day)| Column::of_day(at, parts(day), &in_words(day))).collect()
}

fn in_words(day @ Portion { found, spent }: &Portion) -> String {
    let all = spent.spend.describe(spent.requests);
    match (spent.count, found.count) {
        (0, _) => "No sessions".into(),
        (_, 0) => format!("No findings\nSpend: {all}"),
        _ => format!(
            "Avoidable: {}\nSpend: {all}\nShare: {}",
            found.spend.describe(found.requests),
            share(day.share())
        ),
    }
}

/// Finer than other percentages, since a small share of a company's spend is still worth having.
fn share(share: Option<f64>) -> String {
    words::or_unknown(share.map(|share| match share * 100.0 {
        0.0 => "0%".into(),
        ..0.05 => "<0.1%".into(),
        percent @ ..9.95 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }))
}
