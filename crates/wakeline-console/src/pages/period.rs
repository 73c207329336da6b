//! What the pages that sum reports over a period have in common.

use maud::{Markup, html};
use wakeline_core::{Name, Time};

use super::{controls, parts};
use crate::api::query::NONE;
use crate::routes::{Call, Incoming};
use crate::words;

/// Each filter's parameter and label.
const FILTERS: [(&str, &str); 6] = [
    ("kind", "Kind"),
    ("cause", "Cause"),
    ("server", "Tool server"),
    ("team", "Team"),
    ("project", "Project"),
    ("agent", "Agent"),
];

pub fn heading(call: &Call<'_>, title: &str, (from, before): (Time, Time), team: Option<Name>) -> Markup {
    let about = html! { "Sessions started " (extent(from, before, team)) };
    let incoming = call.incoming.without("page");
    html! {
        (parts::heading(title, about, controls::tabs(&incoming, "days", "30", [("7", "7 days"), ("30", "30 days"), ("90", "90 days")])))
        (chips(&incoming))
    }
}

/// The days, and the `team` that the viewer is limited to.
pub fn extent(from: Time, before: Time, team: Option<Name>) -> Markup {
    html! {
        (words::date(from)) " to " (words::date(Time::of_day(before.day() - 1))) ", in UTC"
        @if let Some(team) = team { " · Team " (team) }
    }
}

/// The filters that are set. Each is a link that takes it away.
pub fn chips(incoming: &Incoming) -> Markup {
    let given = incoming.pairs().unwrap_or_default();
    html! { @if is_filtered(incoming) { nav.applied aria-label="Filters" {
        @for (name, label) in FILTERS { @if let Some(value) = given.get(name) {
            a.button href=(incoming.link(&[(name, "")])) aria-description="Takes this filter away" {
                span.note { (label) }
                span { @if matches!(name, "kind" | "cause") { (value.replace('_', " ")) } @else { (value) } }
                span.note aria-hidden="true" { "×" }
            }
        } }
    } } }
}

pub fn nothing(call: &Call<'_>) -> Markup {
    match call.console.policy {
        _ if is_filtered(call.incoming) => controls::nothing_matches(call.incoming),
        None => parts::empty(
            "Session analysis is off",
            "This page sums sessions' reports. To have them made, set this and restart:",
            "agent_analysis:\n  enabled: true",
        ),
        Some(_) => parts::empty(
            "No reports in this period",
            "Start an agent through Wakeline. Its session counts here once it has been idle for 30 minutes:",
            "wakeline run -- claude\nwakeline run -- codex",
        ),
    }
}

/// A name as a filter's value.
pub fn value(name: Option<&Name>) -> &str {
    name.map_or(NONE, Name::as_str)
}

fn is_filtered(incoming: &Incoming) -> bool {
    let given = incoming.pairs().unwrap_or_default();
    FILTERS.iter().any(|(name, _)| given.contains_key(*name))
}
