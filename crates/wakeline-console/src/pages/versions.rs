//! Each agent's versions, and those that made things worse.

use maud::{Markup, html};
use wakeline_analysis::regression::{Change, MIN_SESSIONS, Verdict, Version};

use super::parts::{badge, figure, grid, if_known, meter, term};
use super::{Screen, period, savings};
use crate::api::trends::{self, TrendQuery, VersionsOfAgent};
use crate::failure::Failure;
use crate::routes::Call;
use crate::words;

const MAX_VERSIONS: usize = 50;

pub fn page(call: &Call<'_>, query: TrendQuery) -> Result<Screen, Failure> {
    let report = trends::versions(call, query)?;
    let content = html! {
        (period::heading(call, "Agent versions", (report.from, report.before), call.viewer.spend_scope().team))
        @if report.items.is_empty() { (period::nothing(call)) } @else {
            @for item in &report.items { (agent(call, item)) }
            p.footnote { "Two versions are compared once each has " (MIN_SESSIONS) " sessions on models that both used." }
        }
    };
    Ok(Screen::page("Agent versions", content))
}

fn agent(call: &Call<'_>, VersionsOfAgent { agent, versions }: &VersionsOfAgent) -> Markup {
    let findings =
        html! { (savings::PAGE) (call.incoming.link(&[("agent", period::value(agent.as_ref()))])) };
    let row = |version: &Version| {
        let change = |change: &Option<Change>, unit| self::change(change.as_ref(), unit, version);
        [
            html! { (if_known(version.version.as_ref())) @if version.is_regression { " " (badge("regression")) } },
            figure(&words::count(version.sessions)),
            html! { .gauge { (meter(version.cache_read_share)) (figure(&words::percent(version.cache_read_share))) } },
            change(&version.cache_read_change, " points"),
            figure(&words::money(version.cost_per_request_usd)),
            change(&version.cost_change, "%"),
        ]
    };
    let header =
        ["Version", "Sessions", "Cache reads", "Change in reads", "Cost per request", "Change in cost"];
    html! { section.card.versions {
        .toolbar { h2 { (agent.as_deref().unwrap_or("Unknown agent")) } a href=(findings) { "Its savings" } }
        @for version in versions.iter().filter(|version| version.is_regression) {
            p.callout { strong { (term("Regression")) " in " (words::or_unknown(version.version.as_ref())) ". " } (what_worsened(version)) }
        }
        (grid(header, 1, versions.iter().take(MAX_VERSIONS).map(row)))
        @if versions.len() > MAX_VERSIONS { p.note { "The newest " (MAX_VERSIONS) " are shown. The API gives all." } }
    } }
}

fn change(change: Option<&Change>, unit: &str, version: &Version) -> Markup {
    html! { @match change {
        Some(Change { against, value, verdict }) => {
            @let whole = (value * 100.0).round() as i64;
            span class=[verdict.map(<&str>::from)] { @if whole > 0 { "+" } @else if whole < 0 { "−" } (whole.abs()) (if whole.abs() == 1 { unit.trim_end_matches('s') } else { unit }) }
            small { @if let Some(verdict) = verdict { (<&str>::from(verdict)) " than " } @else { "against " } (against) }
        }
        None if version.sessions < MIN_SESSIONS.unsigned_abs() => span.absent { "Too few sessions" },
        None => span.absent { (term("Not compared")) },
    } }
}

fn what_worsened(version: &Version) -> String {
    let worse = |change: &Option<Change>, say: fn(f64) -> String| {
        let change = change.as_ref().filter(|change| change.verdict == Some(Verdict::Worse))?;
        Some(format!("{} than in {}", say((change.value * 100.0).abs().round()), change.against))
    };
    let parts = [
        worse(&version.cache_read_change, |points| format!("cache reads are {points} points lower")),
        worse(&version.cost_change, |percent| format!("a request costs {percent}% more")),
    ];
    format!("On the same models, {}.", parts.into_iter().flatten().collect::<Vec<_>>().join(", and "))
}
