//! One session, as a sheet over the list.

mod charts;
mod diagnostics;
mod events;
mod findings;
mod score;

use maud::{Markup, html};
use wakeline_analysis::report::{Report, Share};
use wakeline_core::{Money, Name};

use super::parts::{self, badge, card, figure, grid, meter, term, tile, time};
use crate::access::Capability;
use crate::routes::Call;
use crate::view::{SessionDetailView, SessionView};
use crate::words;

/// Names threads in the order in which they began: their ids mean nothing to a reader.
struct Threads<'a>(Vec<&'a Name>);

impl<'a> Threads<'a> {
    fn of(detail: &'a SessionDetailView) -> Self {
        let mut threads = Vec::new();
        for thread in detail.requests.iter().filter_map(|listed| listed.request.thread.as_ref()) {
            threads.extend((!threads.contains(&thread)).then_some(thread));
        }
        Self(threads)
    }

    /// The main thread is 0.
    fn number(&self, thread: Option<&Name>) -> Option<usize> {
        thread.map_or(Some(0), |thread| Some(self.0.iter().position(|known| *known == thread)? + 1))
    }

    fn name(&self, thread: Option<&Name>) -> String {
        match self.number(thread) {
            Some(0) => "Main".into(),
            Some(number) => format!("Sub-agent {number}"),
            None => words::or_unknown(thread),
        }
    }
}

/// `close` is the link back to the list.
pub fn sheet(call: &Call<'_>, detail: &SessionDetailView, close: &str) -> Markup {
    let (session, report) = (&detail.session, detail.report.as_ref());
    let about = html! {
        (time(session.started_at, "%b %-d, %Y, %H:%M UTC")) " · " (words::or_unknown(session.owner.as_ref()))
        @if session.request_count > 0 { " · " (words::or_unknown(session.model.as_ref())) }
        @for (key, value) in session.tags.iter() { " " code { (key) "=" (value) } }
    };
    let title = format!("{} session", session.harness.as_deref().unwrap_or("Unknown agent"));
    html! {
        a.backdrop href=(close) tabindex="-1" aria-hidden="true" {}
        .sheet role="dialog" aria-modal="true" aria-label=(title) tabindex="-1" autofocus {
            (parts::heading(&title, about, html! { @if let Some(outcome) = session.outcome.filter(|_| session.request_count > 0) { (badge(outcome)) } (badge(session.state)) a.button.close href=(close) { "Close" } }))
            (super::whereabouts::render(session))
            @if session.request_count > 0 { (body(call, detail)) }
            (events::activity(detail))
            p.footnote {
                "Session " code { (session.id) }
                @if let Some(id) = &session.external_session_id { ", known to the agent as " code { (id) } }
                @if let Some(version) = &session.harness_version { ". Agent version " (version) }
                "."
                @if session.request_count > 0 && report.is_some_and(|report| report.provisional) { " The report is provisional until the session has been idle for 30 minutes." }
            }
        }
    }
}

/// All that needs requests to have been seen.
fn body(call: &Call<'_>, detail: &SessionDetailView) -> Markup {
    let (session, report, threads) = (&detail.session, detail.report.as_ref(), Threads::of(detail));
    html! {
        @if session.report_stale { p.callout { "This report is out of date. " code { "wakeline recompute-agent-analysis" } " queues a new one." } }
        @if report.is_none() { p.callout { "This session has no report: it has expired, or analysis is off." } }
        (gist(session, report))
        .split {
            (card("Requests", html! {
                (charts::timeline(detail, &threads))
                (charts::input(detail, &threads))
                (events::requests(detail, &threads, call.viewer.can(Capability::RequestLogs)))
            }))
            aside.stack #summary aria-label="Summary" {
                (tiles(session, report))
                @if let Some(report) = report { (findings::render(detail, report)) }
            }
        }
        @if let Some(report) = report {
            .columns {
                (card("Tokens", buckets(report)))
                // The heading already names an only model.
                @if report.cost.by_model.len().max(report.cost.by_thread.len()) > 1 { (card("Models and threads", html! {
                    (shares("Model", &report.cost.by_model, report, |name| words::or_unknown(name.cloned())))
                    (shares("Thread", &report.cost.by_thread, report, |name| threads.name(name)))
                })) }
            }
            (diagnostics::render(report, &threads))
            (score::render(report))
        }
    }
}

/// For a screen so narrow that the summary comes after the requests, and not beside them.
fn gist(session: &SessionView, report: Option<&Report>) -> Markup {
    let findings = report.map_or(0, |report| report.findings.len() as u64);
    html! { p.gist {
        strong { (parts::cost(&session.spend, session.request_count)) }
        " · " (words::counted(session.request_count, "request")) " · "
        a href="#summary" { @if findings > 0 { (words::counted(findings, "finding")) } @else { "Summary" } }
    } }
}

fn tiles(session: &SessionView, report: Option<&Report>) -> Markup {
    let (cost, in_words) =
        (words::money(session.spend.to_show(session.request_count)), session.cost_in_words());
    let cost_note = if in_words == cost {
        words::counted(session.spend.priced_requests, "request") + " priced"
    } else {
        beside(&cost, &in_words).into()
    };
    let elapsed = words::duration(
        report.map_or(session.ended_at.millis_since(session.started_at), |report| report.elapsed_ms),
    );
    let cache = report.map_or(Err(words::UNKNOWN), |report| report.sections.cache.values());
    let reads =
        cache.map(|cache| cache.read_ratio.map(|ratio| words::percent(Some(ratio)) + " of all input"));
    let reads = ("Cache reads", reads.map_or_else(String::from, words::or_unknown));
    let lines = report.map(words::highlights).into_iter().flatten().filter(|(name, _)| *name != "Score");
    let confidence = session.confidence.map(|confidence| words::label(confidence) + " confidence");
    let penalty = report
        .map(|report| report.score.parts.context_penalty)
        .filter(|points| *points > 0.0 && session.score.is_some());
    let confidence = penalty.map(|points| format!("after a context penalty of {points}")).or(confidence);
    html! {
        dl.tiles {
            (tile("Cost", &cost, cost_note))
            (tile("Score", &words::score(session.score, session.score_status), confidence.unwrap_or_default()))
            (tile("Requests", &words::count(session.request_count), report.map(|report| words::results(&report.outcome)).unwrap_or_default()))
            (tile("Active time", &words::duration(session.active_ms), format!("of {elapsed} elapsed")))
        }
        dl.card.facts { @for (name, text) in [reads].into_iter().chain(lines) { dt { (term(name)) } dd { (figure(&text)) } } }
    }
}

/// What a cost `in_words` says beyond the `amount` that is shown next to it.
fn beside<'a>(amount: &str, in_words: &'a str) -> &'a str {
    in_words.strip_prefix(amount).filter(|rest| !rest.contains('$')).unwrap_or(in_words).trim()
}

fn cost_cells(name: Markup, count: &str, amount: Option<Money>, report: &Report) -> [Markup; 4] {
    [
        name,
        figure(count),
        figure(&words::money(amount)),
        meter(amount.zip(report.cost.usd).and_then(|(amount, all)| amount.share_of(all))),
    ]
}

fn buckets(report: &Report) -> Markup {
    let tokens = match report.sections.tokens.values() {
        Ok(tokens) => tokens,
        Err(absence) => return html! { p.note { (absence) } },
    };
    let cost = report.cost.by_bucket;
    let billed = words::buckets(tokens.usage, cost)
        .map(|bucket| cost_cells(term(bucket.name), &words::tokens(bucket.tokens), bucket.cost, report));
    let other = cost
        .map(|cost| cost.other)
        .filter(|other| *other > Money::ZERO)
        .map(|other| cost_cells(term("Other charges"), "", Some(other), report));
    let heading = words::cost_heading(&report.cost.spend, report.cost.requests);
    html! {
        (grid(["Bucket", "Tokens", heading, "Share"], 1, billed.into_iter().chain(other)))
        p.note {
            "Total input: " (words::tokens(tokens.total_input)) ". Reasoning: " (words::tokens(tokens.usage.reasoning))
            ". Visible output: " (words::tokens(tokens.visible_output)) "."
        }
    }
}

fn shares(
    heading: &str,
    shares: &[Share],
    report: &Report,
    name: impl Fn(Option<&Name>) -> String,
) -> Markup {
    let row = |share: &Share| {
        cost_cells(figure(&name(share.name.as_ref())), &words::count(share.requests), share.cost_usd, report)
    };
    grid([heading, "Requests", "Cost", "Share"], 1, shares.iter().map(row))
}
