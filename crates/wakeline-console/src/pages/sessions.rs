//! The session explorer.

use std::panic::resume_unwind;
use std::thread;

use maud::{Markup, html};
use wakeline_core::Status;
use wakeline_store::{SessionSort, SessionState};

use super::controls::{self, Field, Filter};
use super::parts::{self, badge, figure, if_known, term, time};
use super::{Screen, glossary, session, whereabouts};
use crate::access::Capability;
use crate::api::sessions::{Order, SessionQuery};
use crate::api::{self, OBSERVABILITY};
use crate::failure::Failure;
use crate::routes::Call;
use crate::view::SessionView;
use crate::words;

const FILTERS: [Filter; 20] = [
    ("id", "Session ID", Field::Text("Wakeline's or agent's")),
    ("owner", "Owner", Field::Text("Email")),
    ("harness", "Agent", Field::Text("claude-code")),
    ("model", "Model", Field::Text("Exact name")),
    ("outcome", "Outcome", Field::Choice(&["succeeded", "partial", "failed", "unknown"])),
    ("started_from", "Started from", Field::Date),
    ("started_before", "Started before", Field::Date),
    ("group", "Group", Field::Text("acme/platform")),
    ("project", "Project", Field::Text("acme/api")),
    ("class", "Class", Field::Choice(&["all", "internal_dap", "external"])),
    ("bypasses_gateway", "Bypassed", Field::Choice(&["true", "false"])),
    ("state", "State", Field::Choice(&["open", "finalized"])),
    ("team", "Team", Field::Text("Its id")),
    ("tag", "Tag", Field::Text("key=value")),
    (
        "operation",
        "Operation",
        Field::Choice(&[
            "messages",
            "chat",
            "responses",
            "compact",
            "generate_content",
            "converse",
            "invoke",
        ]),
    ),
    ("caller", "Caller", Field::Choice(&["user", "service_account"])),
    ("confidence", "Confidence", Field::Choice(&["high", "medium", "low"])),
    ("score_status", "Score status", Field::Choice(&["scored", "not_available"])),
    ("min_coverage", "Least coverage", Field::Percent),
    ("max_coverage", "Most coverage", Field::Percent),
];

pub fn page(call: &Call<'_>, mut query: SessionQuery) -> Result<Screen, Failure> {
    // The session and the list behind it take about as long, mostly in the database.
    let (selected, page) = thread::scope(|scope| {
        let selected = query.session_id.take().map(|id| scope.spawn(move || api::sessions::detail(call, id)));
        let page = api::sessions::list(call, query.clone());
        (selected.map(|reader| reader.join().unwrap_or_else(|panic| resume_unwind(panic))), page)
    });
    let (selected, incoming) = (selected.transpose()?, &call.incoming.without("session_id"));
    let (paging, page) = (query.paging()?, page?);
    let sorter = |label: &str, sort: SessionSort| {
        let direction = (query.sort == sort).then_some(if query.order == Order::Asc {
            "ascending"
        } else {
            "descending"
        });
        let link = incoming.link(&[
            ("sort", sort.into()),
            ("order", if direction == Some("descending") { "asc" } else { "" }),
            ("page", ""),
        ]);
        html! { th.number[sort != SessionSort::Started] scope="col" aria-sort=[direction] { a href=(link) data-tip=[glossary::explain(label)] { (label) } } }
    };
    let (here, unpaged) = (incoming.link(&[]), incoming.link(&[("page", ""), ("page_size", "")]));
    let has_tools = call.console.policy.as_ref().is_some_and(|policy| policy.metrics.tools);
    let uncounted = if has_tools { words::UNKNOWN } else { words::DISABLED };
    let exports = html! { @if page.total > 0 { @for kind in ["csv", "json"] {
        a.button href={ (OBSERVABILITY) "/agent-sessions." (kind) (unpaged) } { "Export " (kind.to_uppercase()) }
    } } };
    let content = html! {
        (parts::heading("Agent Sessions", words::total(&page, "session"), exports))
        @if page.total == 0 && !controls::is_filtered(incoming) { (parts::no_traffic(call, "No sessions yet")) } @else {
            (controls::filters(incoming, &FILTERS, 6))
            @if page.items.is_empty() { (controls::nothing_matches(incoming)) } @else {
                .card.scroll { table.rows {
                    thead { tr {
                        (sorter("Started (UTC)", SessionSort::Started)) th scope="col" { "Agent" } th scope="col" { "Owner" } th scope="col" { (term("Outcome")) }
                        (sorter("Cost", SessionSort::Cost)) (sorter("Active", SessionSort::ActiveTime)) (sorter("Requests", SessionSort::Requests))
                        @for label in ["Tools", "MCP"] { th.number scope="col" { (term(label)) } }
                        @if call.viewer.can(Capability::SessionScore) { (sorter("Score", SessionSort::Score)) } @else { th.number scope="col" { (term("Score")) } }
                        th scope="col" { (term("Confidence")) }
                    } }
                    tbody { @for session in &page.items { (row(session, &here, uncounted)) } }
                } }
            }
            (controls::paging(incoming, &page, paging))
        }
    };
    let sheet = selected.map(|detail| {
        session::sheet(
            call,
            &detail,
            &format!("{}{}#{}", incoming.parts.uri.path(), here.trim_end_matches('?'), detail.session.id),
        )
    });
    Ok(Screen::Page {
        title: if sheet.is_some() { "Session" } else { "Agent Sessions" }.into(),
        content,
        sheet,
    })
}

/// `uncounted` stands in for a missing count of tool calls.
fn row(session: &SessionView, query: &str, uncounted: &str) -> Markup {
    html! {
        tr {
            td.place {
                a id=(session.id) href={ (query) @if query.len() > 1 { "&" } "session_id=" (session.id) } { (time(session.started_at, "%b %-d, %H:%M")) }
                @if let Some(path) = session.project.as_ref().or(session.namespace.as_ref()) { small title=(path) { bdi { (path) } } }
            }
            td.name {
                (if_known(session.harness.as_ref()))
                @if session.request_count > 0 { small { (words::or_unknown(session.model.as_ref())) } }
            }
            td.name {
                (if_known(session.owner.as_ref()))
                small { @if let Some(team) = &session.team { (team) " " } @if let Some(id) = session.machine { "on " (whereabouts::machine(id)) } }
            }
            td { (outcome(session)) small { (whereabouts::sources(session)) } }
            @if session.request_count == 0 { td.absent colspan="7" { (whereabouts::absence(session)) } } @else { (figures(session, uncounted)) }
        }
    }
}

/// What its agent said stands in for requests, and is worth a second badge only when it is bad news.
fn outcome(session: &SessionView) -> Markup {
    html! {
        @match session.status.filter(|_| session.request_count == 0) {
            Some(status) => (badge(status)),
            None => {
                (session.outcome.map_or_else(|| badge(session.state), badge))
                @if session.status == Some(Status::Failed) { " " span.badge.failed { "run failed" } }
            }
        }
        @if session.only_side_requests { " " (badge("side")) }
    }
}

fn figures(session: &SessionView, uncounted: &str) -> Markup {
    html! {
        td.number { (parts::cost(&session.spend, session.request_count)) }
        td.number { (words::duration(session.active_ms)) }
        td.number { (words::count(session.request_count)) }
        @if session.state == SessionState::Open {
            td.number.absent colspan="3" { "in progress" }
        } @else {
            @for calls in [session.tool_call_count, session.direct_mcp_call_count] { td.number { (figure(&calls.map_or(uncounted.into(), words::count))) } }
            td.number.score { (figure(&words::score(session.score, session.score_status))) }
        }
        td {
            (if_known(session.confidence.map(words::label))) @if session.report_stale { " " (badge("stale")) }
            @if session.coverage.is_some() { small { (words::percent(session.coverage)) " coverage" } }
        }
    }
}
