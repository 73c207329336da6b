use maud::{Markup, html};
use wakeline_store::{Page, Paging};

use super::layout::{badge, time};
use crate::view::SessionView;
use crate::{SESSIONS_PAGE, words};

/// `query` is the page's own query string, whose filters the paging links keep.
pub fn render(page: &Page<SessionView>, paging: Paging, query: &str) -> Markup {
    let link = |number: u64| {
        let kept = query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("page="));
        format!("?{}page={number}", kept.map(|pair| format!("{pair}&")).collect::<String>())
    };
    let pages = page.total.div_ceil(paging.page_size);
    html! {
        header.title { h1 { "Agent Sessions" } p { (words::counted(page.total, "session")) } }
        @if page.total == 0 && query.is_empty() {
            section.notice {
                h2 { "No sessions yet" }
                p { "Start an agent through Wakeline, and its session appears here within a second:" }
                pre { "wakeline run -- claude\nwakeline run -- codex" }
            }
        } @else if page.items.is_empty() {
            section.notice { p { "No sessions match. " a href=(SESSIONS_PAGE) { "Show all" } } }
        } @else {
            .card.scroll { table {
                thead { tr {
                    th { "Started (UTC)" } th { "Agent" } th { "Model" } th { "Owner" } th { "State" }
                    th.number { "Requests" } th.number { "Input" } th.number { "Output" }
                    th.number { "Tool calls" } th.number { "Active" } th.number { "Cost" } th.number { "Score" }
                } }
                tbody { @for session in &page.items { (row(session)) } }
            } }
        }
        @if pages > 1 {
            nav.paging aria-label="Pages" {
                @if paging.page > 1 { a href=(link(pages.min(paging.page - 1))) { "Newer" } }
                span { "Page " (paging.page) " of " (words::count(pages)) }
                @if paging.page < pages { a href=(link(paging.page + 1)) { "Older" } }
            }
        }
    }
}

fn row(session: &SessionView) -> Markup {
    let usage = session.usage.unwrap_or_default();
    html! {
        tr {
            td { a href={ "?session_id=" (session.id) } { (time(session.started_at, "%Y-%m-%d %H:%M")) } }
            td { (words::or_unknown(session.harness.as_ref())) }
            td { (words::or_unknown(session.model.as_ref())) }
            td { (words::or_unknown(session.owner.as_ref())) }
            td { (badge(session.outcome.map_or(session.state.into(), Into::into))) }
            td.number { (words::count(session.request_count)) }
            td.number { (words::tokens(usage.total_input())) }
            td.number { (words::tokens(usage.output)) }
            td.number { (words::tokens(session.tool_call_count)) }
            td.number { (words::duration(session.active_ms)) }
            td.number.wrap { (session.cost_in_words()) }
            td.number { (words::score(session.score, session.score_status)) }
        }
    }
}
