//! Request logs and MCP calls.

use schemars::JsonSchema;
use serde::Deserialize;
use wakeline_core::{Name, Outcome, SessionId};
use wakeline_store::{Page, Paging, RequestFilter};

use super::{ById, PageQuery, paging};
use crate::failure::Failure;
use crate::routes::Call;
use crate::view::{McpCallView, RequestLogView};

const NO_LOG: Failure = Failure::NotFound("There is no request log with this id. It may have expired.");

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogQuery {
    session_id: Option<SessionId>,
    owner: Option<Name>,
    harness: Option<Name>,
    model: Option<Name>,
    outcome: Option<Outcome>,
    page: Option<u64>,
    /// Up to 200.
    page_size: Option<u64>,
}

impl LogQuery {
    pub fn paging(&self) -> Result<Paging, Failure> {
        paging(self.page, self.page_size)
    }
}

pub fn list(call: &Call<'_>, query: LogQuery) -> Result<Page<RequestLogView>, Failure> {
    let paging = query.paging()?;
    let LogQuery { session_id: session, owner, harness: agent, model, outcome, .. } = query;
    let filter = RequestFilter { session, owner, agent, model, outcome };
    Ok(call.console.store.request_logs(&filter, paging)?.map(RequestLogView::of))
}

pub fn show(call: &Call<'_>, ById { id }: ById) -> Result<RequestLogView, Failure> {
    call.console.store.request_log(id.parse().map_err(|_| NO_LOG)?)?.map(RequestLogView::of).ok_or(NO_LOG)
}

pub fn mcp_calls(call: &Call<'_>, query: PageQuery) -> Result<Page<McpCallView>, Failure> {
    Ok(call.console.store.mcp_calls(query.paging()?)?.map(McpCallView::of))
}
