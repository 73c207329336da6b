use std::collections::HashMap;

use maud::{Markup, html};
use wakeline_analysis::price::Pricing;
use wakeline_analysis::report::{Report, Share};
use wakeline_core::{Money, Purpose};

use super::diagnostics;
use super::layout::{badge, time};
use crate::view::{SessionDetailView, SessionView};
use crate::{SESSIONS_PAGE, words};

pub fn render(detail: &SessionDetailView) -> Markup {
    let session = &detail.session;
    html! {
        a.back href=(SESSIONS_PAGE) { "← All sessions" }
        header.title {
            h1 { (session.harness.as_deref().unwrap_or("Unknown agent")) " session" }
            (badge(session.state.into()))
            p {
                (time(session.started_at, "%Y-%m-%d %H:%M UTC")) " · " (words::or_unknown(session.owner.as_ref()))
                @if !session.tags.is_empty() { " · " (session.tags) }
            }
        }
        @if session.report_stale {
            p.note { "This report is out of date. " code { "wakeline recompute-agent-analysis" } " queues a new one." }
        }
        @if detail.report.is_none() { p.note { "This session has no report: it has expired, or analysis is off." } }
        (tiles(session, detail.report.as_ref()))
        @if let Some(report) = &detail.report {
            .columns {
                (buckets(session, report))
                section.card {
                    h2 { "Models and threads" }
                    (shares("Model", &report.cost.by_model, words::UNKNOWN))
                    @if report.cost.by_thread.len() > 1 { (shares("Thread", &report.cost.by_thread, "Main")) }
                }
                (quality(report))
            }
        }
        (requests(detail))
        @if let Some(report) = &detail.report { (diagnostics::render(report)) }
        p.footnote {
            "Session " code { (session.id) }
            @if let Some(id) = &session.external_session_id { ", known to the agent as " code { (id) } }
            @if let Some(version) = &session.harness_version { ". Agent version " (version) }
            "."
            @if detail.report.as_ref().is_some_and(|report| report.provisional) {
                " The report is provisional until the session has been idle for 30 minutes."
            }
        }
    }
}

fn tiles(session: &SessionView, report: Option<&Report>) -> Markup {
    let tile = |name: &str, value: String, note: String| html! { .card { dt { (name) } dd { (value) } dd.note { (note) } } };
    let (cost, in_words) = (words::money(session.cost_usd), session.cost_in_words());
    let cost_note = if in_words == cost {
        words::counted(session.spend.priced_requests, "request") + " priced"
    } else {
        in_words
    };
    let elapsed = words::duration(session.ended_at.millis_since(session.started_at));
    let results = report.map(|report| words::results(&report.outcome)).unwrap_or_default();
    let cache = report.map_or(Err(words::UNKNOWN), |report| report.sections.cache.values());
    html! {
        dl.tiles {
            (tile("Cost", cost, cost_note))
            (tile("Requests", words::count(session.request_count), results))
            (tile("Active time", words::duration(session.active_ms), format!("of {elapsed} elapsed")))
            (match cache {
                Ok(cache) => tile("Cache reads", words::percent(cache.read_ratio), "of all input tokens".into()),
                Err(absence) => tile("Cache reads", absence.into(), String::new()),
            })
        }
    }
}

fn buckets(session: &SessionView, report: &Report) -> Markup {
    let cost = report.cost.by_bucket;
    let share =
        |amount: Option<Money>| amount.zip(cost).and_then(|(amount, cost)| amount.share_of(cost.total()));
    let row = |name: &str, tokens: String, amount: Option<Money>| {
        html! { tr {
            th scope="row" { (name) } td.number { (tokens) } td.number { (words::money(amount)) }
            td.bar { @if let Some(share) = share(amount) { meter value=(share) title={ (words::percent(Some(share))) " of the cost" } {} } }
        } }
    };
    html! {
        section.card {
            h2 { "Tokens" }
            @match report.sections.tokens.values() {
                Err(absence) => p.note { (absence) },
                Ok(tokens) => {
                    table {
                        thead { tr { th { "Bucket" } th.number { "Tokens" } th.number { (session.cost_heading()) } th {} } }
                        tbody {
                            @for bucket in words::buckets(tokens.usage, cost) {
                                (row(bucket.name, words::tokens(bucket.tokens), bucket.cost))
                            }
                            @if let Some(other) = cost.map(|cost| cost.other).filter(|other| *other > Money::ZERO) {
                                (row("Other charges", String::new(), Some(other)))
                            }
                        }
                    }
                    p.note { "Reasoning within the output: " (words::tokens(tokens.usage.reasoning)) "." }
                }
            }
        }
    }
}

fn shares(heading: &str, shares: &[Share], unnamed: &str) -> Markup {
    html! {
        table {
            thead { tr { th { (heading) } th.number { "Requests" } th.number { "Cost" } } }
            tbody { @for share in shares { tr {
                td.wrap { (share.name.as_deref().unwrap_or(unnamed)) }
                td.number { (words::count(share.requests)) }
                td.number { (words::money(share.cost_usd)) }
            } } }
        }
    }
}

fn quality(report: &Report) -> Markup {
    let coverage = &report.coverage;
    let shares = [
        ("Outcome", coverage.outcome),
        ("Usage", coverage.usage),
        ("Cost", coverage.cost),
        ("Timing", coverage.timing),
        ("Payload", coverage.payload),
    ];
    html! {
        section.card {
            h2 { "Data coverage" }
            table {
                thead { tr { th { "Known" } th.number { "Of requests" } th {} } }
                tbody { @for (name, share) in shares { tr {
                    th scope="row" { (name) } td.number { (words::percent(Some(share))) } td.bar { meter value=(share) {} }
                } } }
            }
            @for limit in &report.data_limits {
                p.note { (words::data_limit(limit)) }
            }
        }
    }
}

fn requests(detail: &SessionDetailView) -> Markup {
    let mut calls: HashMap<_, Vec<_>> = HashMap::new();
    for call in &detail.activity {
        let failure = if call.failed == Some(true) { " (failed)" } else { "" };
        calls
            .entry(call.request_id)
            .or_default()
            .push(words::tool(call.server.as_ref(), &call.tool) + failure);
    }
    html! {
        section.card {
            h2 { "Requests" }
            @if detail.requests_truncated {
                p.note { "The first " (words::count(detail.requests.len() as u64)) " are shown. The totals cover all." }
            }
            @if detail.activity_truncated { p.note { "Only the first tool calls are shown. The report covers all." } }
            .scroll { table {
                thead { tr {
                    th { "Time (UTC)" } th { "Thread" } th { "Model" } th { "Called" } th { "Result" }
                    th.number { "Fresh input" } th.number { "Cache read" } th.number { "Cache write" }
                    th.number { "Output" } th.number { "Took" } th.number { "Cost" }
                } }
                tbody { @for listed in &detail.requests {
                    @let request = &listed.request;
                    @let is_refused = request.status.is_some_and(|status| status >= 300) && request.usage.is_none();
                    tr {
                        td { (time(request.started_at, "%H:%M:%S")) }
                        td {
                            (request.thread.as_deref().unwrap_or("Main"))
                            @if request.purpose != Purpose::Turn { " " (badge(request.purpose.into())) }
                        }
                        td { (words::or_unknown(request.model.as_ref())) }
                        td.wrap { (calls.get(&Some(request.id)).map(|names| names.join(", ")).unwrap_or_default()) }
                        td {
                            (badge(request.outcome.into())) " "
                            span.note {
                                @if is_refused { "HTTP " (words::or_unknown(request.status)) }
                                @else if let Some(finish) = request.finish { (words::label(finish)) }
                                @if listed.wasted_attempt { ", sent again" }
                            }
                        }
                        @for bucket in words::buckets(request.usage.unwrap_or_default(), None) {
                            td.number { @if is_refused { "–" } @else { (words::tokens(bucket.tokens)) } }
                        }
                        td.number { (words::duration(request.duration_ms)) }
                        td.number { @if request.pricing == Pricing::Partial { "at least " } (words::money(request.cost_usd)) }
                    }
                } }
            } }
        }
    }
}
