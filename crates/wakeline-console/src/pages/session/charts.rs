//! A session's requests as pictures.

use std::time::Duration;

use maud::{Markup, html};
use wakeline_analysis::session::ACTIVE_GAP;
use wakeline_core::{Finish, Outcome, Purpose, Time};

use super::{Threads, findings};
use crate::pages::chart::{self, Column, Columns, Span};
use crate::view::{RequestView, SessionDetailView};
use crate::words;

/// Later sub-agents share the last one.
const MAX_LANES: usize = 8;

fn numbered(detail: &SessionDetailView) -> impl Iterator<Item = (usize, &RequestView)> {
    (1..).zip(detail.requests.iter().map(|listed| &listed.request))
}

fn end(request: &RequestView) -> Time {
    request.started_at + Duration::from_millis(request.duration_ms)
}

fn compacts(request: &RequestView) -> bool {
    request.purpose == Purpose::Compaction || request.finish == Some(Finish::Compaction)
}

pub fn timeline(detail: &SessionDetailView, threads: &Threads<'_>) -> Markup {
    let (start, Some(last)) =
        (detail.session.started_at, numbered(detail).map(|(_, request)| end(request)).max())
    else {
        return html! {};
    };
    let length = last.millis_since(start).max(1);
    let share = |at: Time| at.millis_since(start) as f64 / length as f64;
    let (mut spans, mut gaps, mut busy_until) = (Vec::new(), Vec::new(), start);
    let marks = findings::by_request(detail);
    for (number, request) in numbered(detail) {
        if request.started_at > busy_until + ACTIVE_GAP {
            let tip = format!("Idle for {}", words::duration(request.started_at.millis_since(busy_until)));
            gaps.push(Span {
                lane: 0,
                from: share(busy_until),
                to: share(request.started_at),
                class: "idle",
                tip,
                is_marked: false,
            });
        }
        busy_until = busy_until.max(end(request));
        let class = match request.outcome {
            Outcome::Failed => "failure",
            _ if compacts(request) => "flag",
            _ if request.purpose == Purpose::Side => "s5",
            _ => "s0",
        };
        let found = marks.get(&request.id).into_iter().flatten();
        let found: String = found.map(|finding| format!("\n{}", finding.cause.title())).collect();
        let tip = format!(
            "Request {number}, {}\n{} · {}{found}",
            words::label(request.outcome),
            words::duration(request.duration_ms),
            words::money(request.cost_usd)
        );
        let lane = threads.number(request.thread.as_ref()).unwrap_or_default().min(MAX_LANES - 1);
        spans.push(Span {
            lane,
            from: share(request.started_at),
            to: share(end(request)),
            class,
            tip,
            is_marked: !found.is_empty(),
        });
    }
    let mut lanes: Vec<_> = [None]
        .into_iter()
        .chain(threads.0.iter().copied().map(Some))
        .map(|thread| threads.name(thread))
        .collect();
    if lanes.len() > MAX_LANES {
        lanes.splice(MAX_LANES - 1.., ["Others".into()]);
    }
    let ticks = [0, length / 2, length].map(|ms| words::time(start + Duration::from_millis(ms), "%H:%M:%S"));
    let legend = [
        ("s0", "Request"),
        ("s5", "Side request"),
        ("failure", "Failed"),
        ("flag", "Compaction"),
        ("idle", "Idle"),
        (chart::MARK, "Finding"),
    ];
    html! { h3 { "Timeline (UTC)" } (chart::timeline(&lanes, &spans, &gaps, &ticks, &legend)) }
}

pub fn input(detail: &SessionDetailView, threads: &Threads<'_>) -> Markup {
    const SERIES: [&str; 3] = ["Cache read", "Cache write", "Fresh input"];
    let column = |(number, request): (usize, &RequestView)| {
        let usage = request.usage.unwrap_or_default();
        let parts = [usage.cache_read, usage.cache_write, usage.fresh_input];
        let lines: String = SERIES
            .iter()
            .zip(parts)
            .map(|(name, tokens)| format!("\n{name}: {}", words::tokens(tokens)))
            .collect();
        Column {
            parts: parts.map(|tokens| tokens.unwrap_or(0) as f64).into(),
            tip: format!("Request {number}, {}{lines}", threads.name(request.thread.as_ref())),
            label: number.to_string(),
            is_flagged: compacts(request),
        }
    };
    let context = detail.report.as_ref().and_then(|report| report.sections.context.values().ok());
    let chart = Columns {
        name: "Input per request",
        series: &SERIES,
        columns: numbered(detail).map(column).collect(),
        format: |tokens| words::short(tokens as u64),
        limit: context.map(|context| (context.boundary_tokens as f64, "Boundary")),
        flag: "Compaction",
    };
    html! { @if numbered(detail).any(|(_, request)| request.usage.is_some()) { h3 { (chart.name) } (chart.render()) } }
}
