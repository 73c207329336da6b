//! A session's requests and tool calls, one by one.

use std::collections::HashMap;

use maud::{Markup, html};
use wakeline_analysis::price::Pricing;
use wakeline_core::{Attempt, Purpose};

use super::Threads;
use crate::pages::LOGS_PAGE;
use crate::pages::parts::{badge, figure, grid, if_known, term, time};
use crate::view::{ActionView, ActivityView, RequestView, SessionDetailView};
use crate::words;

/// A log is linked only for someone who `may_open_logs`, and while it has not expired.
pub fn requests(detail: &SessionDetailView, threads: &Threads<'_>, may_open_logs: bool) -> Markup {
    let mut calls: HashMap<_, Vec<_>> = HashMap::new();
    detail.activity.iter().for_each(|call| calls.entry(call.request_id).or_default().push(call));
    let mut models = HashMap::new();
    let rows = (1..).zip(&detail.requests).map(|(number, listed): (u64, _)| {
        let request = &listed.request;
        let before = (request.purpose != Purpose::Side).then(|| models.insert(&request.thread, &request.model));
        let is_other_model = before.flatten().unwrap_or(&detail.session.model) != &request.model;
        let label = html! { (number) small { (time(request.started_at, "%H:%M:%S")) } };
        let usage = request.usage.unwrap_or_default();
        let tokens = |count: Option<u64>| figure(&if is_refused(request) { "–".into() } else { words::tokens(count) });
        [
            html! { @if may_open_logs && listed.attempts.is_some() { a href={ (LOGS_PAGE) "/" (request.id) } { (label) } } @else { (label) } },
            html! { (threads.name(request.thread.as_ref())) @if is_other_model { small { "→ " (words::or_unknown(request.model.as_ref())) } } },
            result(request, listed.wasted_attempt, listed.attempts.as_deref().unwrap_or_default()),
            html! { .chips { @if request.purpose != Purpose::Turn { (badge(request.purpose)) } @for call in calls.get(&Some(request.id)).into_iter().flatten() { (chip(call)) } } },
            tokens(usage.total_input()),
            tokens(usage.output),
            figure(&words::duration(request.duration_ms)),
            html! { @if request.pricing == Pricing::Partial { "≥ " } (figure(&words::money(request.cost_usd))) },
        ]
    });
    html! {
        @if detail.requests_truncated { p.callout { "Only the first " (words::count(detail.requests.len() as u64)) " requests are shown. The totals cover all." } }
        @if detail.requests.is_empty() { p.note { "Its requests have expired." } }
        .events { (grid(["Request", "Thread", "Result", "Tools called", "Input", "Output", "Took", "Cost"], 4, rows)) }
    }
}

pub fn activity(detail: &SessionDetailView) -> Markup {
    let row = |call: &ActivityView| {
        [
            time(call.at, "%H:%M:%S"),
            html! { (words::tool(call.server.as_ref(), &call.tool)) @if call.mcp_link.is_some() { " " (badge("proxy")) } },
            html! { (badge(match call.failed { Some(true) => "failed", Some(false) => "succeeded", None => "unknown" })) @if call.truncated == Some(true) { " " (badge("truncated")) } },
            html! { .chips { @for action in &call.actions { code { (deed(action)) } } } },
            if_known(call.latency.map(|latency| words::latency(latency.ms, latency.is_estimate))),
            figure(&call.parser_version.map_or("–".into(), |version| version.to_string())),
        ]
    };
    html! {
        @if !detail.activity.is_empty() {
            details.card {
                summary { h2 { (term("Detected activity")) } span.note { (words::counted(detail.activity.len() as u64, "call")) } }
                (grid(["Time (UTC)", "Tool", "Result", "Files, checks and skills", "Took", "Parser"], 4, detail.activity.iter().map(row)))
            }
        }
        @if detail.activity_truncated { p.callout { "Only part of the detected activity is shown. The report covers all of it." } }
    }
}

fn is_refused(request: &RequestView) -> bool {
    request.status.is_some_and(|status| status >= 300) && request.usage.is_none()
}

fn result(request: &RequestView, was_sent_again: bool, attempts: &[Attempt]) -> Markup {
    html! {
        (badge(request.outcome)) " "
        span.note {
            @if is_refused(request) { "HTTP " (words::or_unknown(request.status)) } @else if let Some(finish) = request.finish { (words::label(finish)) }
            @if was_sent_again { ", sent again" }
        }
        @if attempts.len() > 1 {
            small { @for (index, attempt) in attempts.iter().enumerate() { @if index > 0 { " → " } (attempt.provider) " " (attempt.status.map_or("no answer".into(), |status| status.to_string())) } }
        }
    }
}

fn chip(call: &ActivityView) -> Markup {
    let deeds: Vec<_> = call.actions.iter().take(8).map(deed).collect();
    html! {
        code.failed[call.failed == Some(true)] data-tip=[(!deeds.is_empty()).then(|| deeds.join("\n"))] {
            (words::tool(call.server.as_ref(), &call.tool))
            @if let [first, rest @ ..] = &call.actions[..] { " " span.note { (subject(first)) @if !rest.is_empty() { " +" (rest.len()) } } }
            @if call.failed == Some(true) { " ✕" }
        }
    }
}

/// The file, check or skill.
fn subject(action: &ActionView) -> String {
    match action {
        ActionView::File { file_id, .. } => format!("{:.6}", file_id.to_string()),
        ActionView::Check { check, .. } => words::label(*check),
        ActionView::SkillLoad { skill, .. } | ActionView::SkillResource { skill, .. } => skill.to_string(),
    }
}

fn deed(action: &ActionView) -> String {
    let (verb, failed) = match action {
        ActionView::File { operation, failed, .. } => (words::label(*operation) + " ", failed),
        ActionView::Check { failed: Some(false), .. } => return subject(action) + " passed",
        ActionView::Check { failed, .. } => (String::new(), failed),
        ActionView::SkillLoad { failed, .. } => ("skill ".into(), failed),
        ActionView::SkillResource { failed, .. } => ("resource of ".into(), failed),
    };
    verb + &subject(action) + if *failed == Some(true) { " failed" } else { "" }
}
