//! The request logs, and one of them in detail.

use maud::{Markup, html};
use wakeline_core::{Billing, Money};

use super::controls::{self, Field, Filter};
use super::parts::{self, badge, card, figure, grid, if_known, term, tile, time, values};
use super::{LOGS_PAGE, Screen, session_link};
use crate::access::SESSIONS;
use crate::api::logs::LogQuery;
use crate::api::{self, ById};
use crate::failure::Failure;
use crate::routes::Call;
use crate::view::RequestLogView;
use crate::words::{self, or_unknown};

pub const WHEN: &str = "%b %-d, %H:%M:%S";
const FILTERS: [Filter; 5] = [
    ("session_id", "Session ID", Field::Text("")),
    ("owner", "Owner", Field::Text("Email")),
    ("harness", "Agent", Field::Text("claude-code")),
    ("model", "Model", Field::Text("Exact name")),
    ("outcome", "Outcome", Field::Choice(&["succeeded", "failed", "unknown"])),
];

pub fn list(call: &Call<'_>, query: LogQuery) -> Result<Screen, Failure> {
    let (incoming, paging, page) = (call.incoming, query.paging()?, api::logs::list(call, query)?);
    let row = |log: &RequestLogView| {
        let (request, usage) = (&log.request, log.request.usage.unwrap_or_default());
        [
            html! { a href={ (LOGS_PAGE) "/" (request.id) } { (time(request.started_at, WHEN)) } },
            html! { (if_known(log.harness.as_ref())) small { (or_unknown(log.owner.as_ref())) } },
            html! { (if_known(request.model.as_ref())) small { (request.provider) " · " (words::label(request.operation)) } },
            html! { (badge(request.outcome)) " " span.note { (request.status.map(|status| status.to_string()).unwrap_or_default()) } },
            figure(&words::tokens(usage.total_input())),
            figure(&words::tokens(usage.output)),
            figure(&words::duration(request.duration_ms)),
            html! { (figure(&words::money(request.cost_usd))) @if request.billing == Billing::Subscription { small { "API-equivalent" } } },
        ]
    };
    let content = html! {
        (parts::heading("Request logs", words::total(&page, "request"), html! {}))
        @if page.total == 0 && !controls::is_filtered(incoming) { (parts::no_traffic(call, "No requests yet")) } @else {
            (controls::filters(incoming, &FILTERS, FILTERS.len()))
            @if page.items.is_empty() { (controls::nothing_matches(incoming)) } @else {
                .card.rows { (grid(["Time (UTC)", "Agent", "Model", "Result", "Input", "Output", "Took", "Cost"], 4, page.items.iter().map(row))) }
            }
            (controls::paging(incoming, &page, paging))
        }
    };
    Ok(Screen::page("Request logs", content))
}

pub fn show(call: &Call<'_>, id: ById) -> Result<Screen, Failure> {
    let log = api::logs::show(call, id)?;
    let (request, usage) = (&log.request, log.request.usage.unwrap_or_default());
    let rates =
        log.parts.first().filter(|_| log.parts.len() == 1).and_then(|part| part.rates_per_mtok.as_ref());
    let rates = rates.map_or([None; 4], |rates| {
        [rates.fresh_input, rates.cache_read, rates.cache_write, rates.output].map(Some::<Money>)
    });
    let buckets = words::buckets(usage, log.cost_by_bucket).into_iter().zip(rates).map(|(bucket, rate)| {
        [
            term(bucket.name),
            figure(&words::tokens(bucket.tokens)),
            figure(&words::money(rate)),
            figure(&words::money(bucket.cost)),
        ]
    });
    let attempts = log.attempts.iter().map(|attempt| {
        [
            attempt.provider.to_string(),
            or_unknown(attempt.model.as_ref()),
            attempt.status.map_or("No answer".into(), |status| status.to_string()),
            words::duration(attempt.latency_ms),
        ]
    });
    let session = log.session_id.filter(|_| call.viewer.can(SESSIONS));
    let about = html! { (time(request.started_at, "%b %-d, %Y, %H:%M:%S UTC")) " · " (or_unknown(log.owner.as_ref())) " · " (or_unknown(request.model.as_ref())) };
    let content = html! {
        (parts::heading("Request log", about, html! { (badge(request.outcome)) @if let Some(id) = session { a.button href=(session_link(id)) { "Open its session" } } }))
        dl.tiles {
            (tile(if request.billing == Billing::Subscription { "API-equivalent" } else { "Cost" }, &words::money(request.cost_usd), words::label(request.billing) + " billing"))
            (tile("Input", &words::tokens(usage.total_input()), "tokens"))
            (tile("Output", &words::tokens(usage.output), or_unknown(request.finish.map(words::label))))
            (tile("First byte", &or_unknown(log.first_byte_ms.map(words::duration)), format!("of {} in all", words::duration(request.duration_ms))))
        }
        @for limit in &request.data_limits { p.callout { (limit.explanation()) } }
        .columns {
            .stack {
                (card("Tokens", grid(["Bucket", "Tokens", "Base rate per million", "Cost"], 1, buckets)))
                (card("Route attempts", grid(["Provider", "Model", "Status", "Took"], 2, attempts)))
            }
            (card("Details", details(&log)))
        }
    };
    Ok(Screen::page("Request log", content))
}

fn details(log: &RequestLogView) -> Markup {
    let none = |text: String| if text.is_empty() { "None".into() } else { text };
    let tools = log.tool_calls.as_ref().map(|tools| {
        none(
            tools
                .iter()
                .map(|tool| words::tool(tool.server.as_ref(), &tool.name))
                .collect::<Vec<_>>()
                .join(", "),
        )
    });
    values([
        (
            "Agent",
            format!(
                "{} {}",
                or_unknown(log.harness.as_ref()),
                log.harness_version.as_deref().unwrap_or_default()
            ),
        ),
        ("Thread", log.request.thread.as_deref().unwrap_or("Main").into()),
        ("Purpose", words::label(log.request.purpose)),
        ("Operation", words::label(log.request.operation) + if log.streamed { ", streamed" } else { "" }),
        ("Model asked for", or_unknown(log.requested_model.as_ref())),
        ("Provider's reason", or_unknown(log.provider_reason.as_ref())),
        ("Tools called", or_unknown(tools)),
        (
            "Asked for caching",
            or_unknown(log.caching_requested.map(|asked| if asked { "yes" } else { "no" })),
        ),
        ("Request bytes", words::count(log.request_bytes)),
        ("Response bytes", words::count(log.response_bytes)),
        ("Project", none(log.project.as_deref().unwrap_or_default().into())),
        ("Tags", none(log.tags.to_string())),
        ("Request ID", log.request.id.to_string()),
        ("Provider's request ID", or_unknown(log.provider_request_id.as_ref())),
    ])
}
