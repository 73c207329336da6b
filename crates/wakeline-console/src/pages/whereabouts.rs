//! Where a session ran, and who told of it.

use maud::{Markup, html};
use wakeline_core::{Machine, Source};

use super::parts::badge;
use crate::view::SessionView;
use crate::words;

pub fn render(session: &SessionView) -> Markup {
    let names = [
        ("Project", &session.project),
        ("Group", &session.namespace),
        ("Definition", &session.definition),
        ("Environment", &session.environment),
    ];
    html! {
        dl.highlights {
            @for (label, name) in names { @if let Some(name) = name { div { dt { (label) } dd { (name) } } } }
            @if let Some(id) = session.machine { div { dt { "Machine" } dd { (machine(id)) } } }
            @if let Some(status) = session.status { div { dt { "Status" } dd { (badge(status)) } } }
            div { dt { "Sources" } dd { (sources(session)) } }
        }
        @if session.request_count == 0 { section.notice {
            h2 { (absence(session)) }
            p.note {
                "Its cost, tokens and activity are unknown. It was last heard from "
                (words::duration(session.ended_at.millis_since(session.started_at))) " after it began."
            }
            @if session.bypasses_gateway {
                p { "Its hooks reported work, and none of its traffic came through Wakeline. On its machine, this finds the cause:" }
                pre { "wakeline doctor" }
            } @else if let Some(id) = session.external_session_id.as_ref().filter(|_| session.sources.contains(&Source::AgentApi)) {
                p { "Requests join it when they come through Wakeline with this header:" }
                pre { "x-wakeline-session-id: " (id) }
            }
        } } @else if session.bypasses_gateway {
            p.callout { "This session bypassed the gateway. On its machine, " code { "wakeline doctor" } " finds the cause." }
        }
    }
}

/// Why it has no figures.
pub fn absence(session: &SessionView) -> &'static str {
    if session.bypasses_gateway { "Bypassed the gateway" } else { "No requests were seen" }
}

pub fn sources(session: &SessionView) -> String {
    let name = |source: &Source| words::label(*source).replace("api", "API");
    session.sources.iter().map(name).collect::<Vec<_>>().join(", ")
}

/// Enough of its id to tell it from others.
pub fn machine(id: Machine) -> Markup {
    html! { span.machine title={ "Machine " (id) } { (id.to_string()[..6]) } }
}
