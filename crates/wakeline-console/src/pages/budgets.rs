//! Each budget with its use, and the latest alerts.

use maud::{Markup, html};
use wakeline_analysis::budgets::Thresholds;
use wakeline_core::Money;
use wakeline_store::Delivery;

use super::parts::{self, badge, card, figure, grid, meter, tile, time};
use super::{Screen, controls, session_link};
use crate::access::SESSIONS;
use crate::api::PageQuery;
use crate::api::budgets::{self, BudgetUse, LoggedAlert};
use crate::failure::Failure;
use crate::routes::Call;
use crate::view::BudgetKind;
use crate::words;

const RECENT_ALERTS: u64 = 20;
const EXAMPLE: &str = "budgets:
  session:
    spend: { alert: 20, limit: 50 }
  users:
    default:
      month: { alert: 400 }";

pub fn page(call: &Call<'_>, query: PageQuery) -> Result<Screen, Failure> {
    let list = budgets::list(call, query)?;
    let alerts = budgets::alerts(call, PageQuery { page: None, page_size: Some(RECENT_ALERTS) })?;
    let about = "By UTC day and month. Traffic under a subscription is left out";
    let content = html! {
        (parts::heading("Budgets", about, html! {}))
        @if !list.unmatched_overrides.is_empty() {
            p.callout { "These overrides name no user, service account or team: " @for name in &list.unmatched_overrides { code { (name) } " " } }
        }
        @if call.console.budgets.is_off() {
            (parts::empty("No budgets", "Set thresholds in the configuration, and restart:", EXAMPLE))
        } @else {
            dl.tiles {
                (session_tiles("Session spend", list.session_spend, Money::rounded, "for one session"))
                (session_tiles("Loop", list.session_repeats, |count| words::counted(count, "call"), "the same call, to no effect"))
            }
        }
        @if !call.console.budgets.is_off() || alerts.total > 0 {
            (card("Recent alerts", html! {
                @if alerts.total == 0 { p.note { "None. No threshold has been reached." } }
                .alerts { (grid(["Time (UTC)", "Reached", "What happened", "Webhook"], 4, alerts.items.iter().map(|alert| alert_row(call, alert)))) }
                @if alerts.total > RECENT_ALERTS { p.note { "The latest " (RECENT_ALERTS) " of " (words::count(alerts.total)) " are shown. The API gives all." } }
            }))
        }
        @if list.page.total > 0 {
            (card("Use", grid(["Name", "Period", "Reached", "Used", "Alert at", "Limit", "Share"], 3, list.page.items.iter().map(use_row))))
            (controls::paging(call.incoming, &list.page, query.paging()?))
        }
    };
    Ok(Screen::page("Budgets", content))
}

fn session_tiles<T: Copy>(
    name: &str,
    thresholds: Thresholds<T>,
    show: fn(T) -> String,
    note: &str,
) -> Markup {
    html! { @for (level, at) in [("alert", thresholds.alert), ("limit", thresholds.limit)] {
        (tile(&format!("{name} {level}"), &at.map_or("None".into(), show), note))
    } }
}

fn use_row(item: &BudgetUse) -> [Markup; 7] {
    let threshold = |amount: Option<Money>| figure(&amount.map_or("None".into(), Money::rounded));
    let (amount, in_words) = (words::money(item.used_usd), item.used.describe());
    [
        html! { .name { (item.name) small { (words::label(item.kind)) @if let Some(team) = item.team.as_ref().filter(|_| item.kind != BudgetKind::Team) { " · " (team) } } } },
        html! { (words::label(item.period)) small { "resets " (time(item.resets_at, "%b %-d")) } },
        item.reached.map(badge).unwrap_or_default(),
        html! { @if item.unpriced_requests == 0 { (amount) } @else {
            (parts::explained(html! { @if item.used_usd.is_some() { "≥ " } (figure(&amount)) }, &in_words))
        } },
        threshold(item.alert_usd),
        threshold(item.limit_usd),
        meter(item.used_usd.map(|_| item.share())),
    ]
}

fn alert_row(call: &Call<'_>, logged: &LoggedAlert) -> [Markup; 4] {
    let session = logged.alert.session_id.filter(|_| call.viewer.can(SESSIONS));
    [
        time(logged.alert.raised_at, "%b %-d, %H:%M"),
        badge(logged.alert.level),
        html! { (logged.message) @if let Some(id) = session { " " a href=(session_link(id)) { "Open the session" } } },
        html! {
            @if logged.delivery == Delivery::NoWebhook { (figure("None")) } @else { (badge(logged.delivery)) }
            @if let Some(problem) = &logged.problem { small { (problem) } }
        },
    ]
}
