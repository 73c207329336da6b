//! The calls that went through the MCP proxy.

use maud::html;

use super::logs::WHEN;
use super::parts::{self, badge, figure, grid, if_known, time};
use super::{Screen, controls, session_link};
use crate::access::SESSIONS;
use crate::api::{self, PageQuery};
use crate::failure::Failure;
use crate::routes::Call;
use crate::view::McpCallView;
use crate::words::{self, or_unknown};

pub fn page(call: &Call<'_>, query: PageQuery) -> Result<Screen, Failure> {
    let page = api::logs::mcp_calls(call, query)?;
    let row = |mcp: &McpCallView| {
        [
            time(mcp.started_at, WHEN),
            html! { (mcp.tool) small { (mcp.server) } },
            html! { (if_known(mcp.harness.as_ref())) small { (or_unknown(mcp.owner.as_ref())) } },
            html! { (badge(mcp.outcome)) @if mcp.truncated == Some(true) { " " (badge("truncated")) } },
            match (mcp.link, &mcp.session_ids[..]) {
                (Some(link), [only]) => {
                    let how = format!("by {}", words::label(link));
                    html! { @if call.viewer.can(SESSIONS) { a href=(session_link(*only)) { (how) } } @else { (how) } }
                }
                (Some(_), several) => {
                    html! { (badge("ambiguous")) " " span.note { (words::counted(several.len() as u64, "session")) } }
                }
                (None, _) => figure("None"),
            },
            figure(&words::tokens(mcp.result_bytes)),
            figure(&words::duration(mcp.latency_ms)),
        ]
    };
    let content = html! {
        (parts::heading("MCP calls", words::total(&page, "call") + " through the proxy", html! {}))
        @if page.total == 0 {
            (parts::empty("No MCP calls yet", "Add a server to the configuration, and point your agents at /mcp/jira on this gateway:", "mcp_servers:\n  - { id: jira, url: \"https://mcp.example.com/mcp\" }"))
        } @else {
            .card { (grid(["Time (UTC)", "Tool", "Agent", "Result", "Session link", "Result bytes", "Took"], 5, page.items.iter().map(row))) }
            (controls::paging(call.incoming, &page, query.paging()?))
        }
    };
    Ok(Screen::page("MCP calls", content))
}
