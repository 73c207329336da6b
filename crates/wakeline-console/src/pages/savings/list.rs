//! One line of the ranking.

use maud::{Markup, html};
use wakeline_analysis::findings::{Cause, FindingKind};
use wakeline_analysis::savings::{self, By, Item, Key, Trend};
use wakeline_core::Money;

use super::{sessions, share};
use crate::api::savings::{Avoidable, Ranking, SavingsQuery};
use crate::pages::parts::{self, badge, term, with_code};
use crate::pages::{chart, period};
use crate::routes::Incoming;
use crate::words;

pub fn tab(by: By) -> &'static str {
    match by {
        By::Fix => "To do",
        By::Server => "Tool server",
        other => other.into(),
    }
}

pub fn item(
    incoming: &Incoming,
    query: &SavingsQuery,
    ranking: &Ranking,
    item: &Item,
    place: u64,
    leads_to_sessions: bool,
) -> Markup {
    let (Key { kind, cause, name }, by, trend, found) =
        (&item.key, query.by, item.trend(), &item.whole.found);
    let narrowing = narrowing(by, &item.key, ranking);
    let link = |by: &'static str| incoming.link(&[narrowing.as_slice(), &[("by", by)]].concat());
    // From what to where, and from where to what.
    let next = match (matches!(by, By::Fix | By::Cause), query.cause.is_some()) {
        (true, _) if query.team.is_none() && query.project.is_none() => "team",
        (true, _) | (false, true) if by != By::Project => "project",
        (false, true) => "agent",
        _ => "",
    };
    let (title, about) = match (by, cause, kind.map(FindingKind::in_words)) {
        (By::Fix, Some(cause), _) => (with_code(&item.advice(*cause, name.as_ref())), cause.title().into()),
        (_, Some(cause), _) => (html! { (cause.title()) }, item.advice(*cause, None)),
        (_, _, Some((title, meaning))) => (html! { (title) }, meaning.trim_end_matches('.').into()),
        _ => (
            html! { @if let Some(name) = name { (name) } @else { "No " (tab(by).to_lowercase()) } },
            format!("Of {} spent", words::money(item.whole.spent.cost())),
        ),
    };
    let avoidable = Avoidable::of(found);
    let count = words::counted(found.count, if by == By::Fix { "session" } else { "finding" });
    html! { li {
        span.rank { (place) }
        .what {
            a href=(link(next)) { (title) }
            p.note { (about) " · " @if leads_to_sessions { a href={ (sessions::PAGE) (link("")) } { (count) } } @else { (count) } " · " (term(avoidable.basis.into())) }
        }
        .course {
            (chart::spark(item.daily.iter().map(|day| day.share()), trend.recent_days as usize))
            @if *cause != Some(Cause::LifetimeTooShort) { small {
                (parts::explained(html! { (share(trend.earlier_share)) " → " (share(trend.recent_share)) }, &shares(trend)))
                " " (direction(trend))
            } }
        }
        .amount { (amount(&avoidable, *cause)) }
    } }
}

/// The filters that leave only this item's findings.
fn narrowing<'a>(
    by: By,
    Key { kind, cause, name }: &'a Key,
    ranking: &Ranking,
) -> Vec<(&'static str, &'a str)> {
    let names_servers =
        || ranking.items.iter().any(|other| other.key.cause == *cause && other.key.name.is_some());
    match (cause, kind) {
        (Some(cause), _) if names_servers() => {
            vec![("cause", cause.into()), ("server", period::value(name.as_ref()))]
        }
        (Some(cause), _) => vec![("cause", cause.into())],
        (None, Some(kind)) => vec![("kind", kind.into())],
        (None, None) => vec![(by.into(), period::value(name.as_ref()))],
    }
}

fn shares(Trend { recent_days, earlier_share, recent_share, .. }: Trend) -> String {
    let days = words::counted(recent_days, "day");
    format!(
        "Share of spend: {} in the last {days}, and {} before.",
        share(recent_share),
        share(earlier_share)
    )
}

pub fn direction(trend: Trend) -> Markup {
    html! { @if let Some(direction) = trend.direction.filter(|it| *it != savings::Direction::Steady) { (badge(direction)) } }
}

/// A longer lifetime has no cost of its own, and shows what it would save of another finding's.
pub fn amount(Avoidable { spend, requests, saving_usd, .. }: &Avoidable, cause: Option<Cause>) -> Markup {
    let covered = spend.api_equivalent.filter(|amount| *amount > Money::ZERO);
    html! {
        @if cause == Some(Cause::LifetimeTooShort) { span.absent { (words::money(*saving_usd)) } small { (term("counted in the expiries")) } } @else {
            strong { (parts::cost(spend, *requests)) }
            @if let Some(covered) = covered { small { @if spend.payable().is_some() { "incl. " (covered.rounded()) " " } (term("API-equivalent")) } }
        }
    }
}
