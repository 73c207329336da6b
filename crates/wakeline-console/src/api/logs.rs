use schemars::JsonSchema;
use serde::Deserialize;
use wakeline_core::{Name, Outcome, SessionId};
use wakeline_store::{Page, RequestFilter};

use super::{ById, paging};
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
    pub page: Option<u64>,
    /// Up to 200.
    pub page_size: Option<u64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageQuery {
    pub page: Option<u64>,
    /// Up to 200.
    pub page_size: Option<u64>,
}

pub fn list(call: &Call<'_>, query: LogQuery) -> Result<Page<RequestLogView>, Failure> {
    let LogQuery { session_id: session, owner, harness: agent, model, outcome, page, page_size } = query;
    let filter = RequestFilter { session, owner, agent, model, outcome };
    Ok(call.console.store.request_logs(&filter, paging(page, page_size)?)?.map(RequestLogView::of))
}

pub fn show(call: &Call<'_>, ById { id }: ById) -> Result<RequestLogView, Failure> {
    call.console.store.request_log(id.parse().map_err(|_| NO_LOG)?)?.map(RequestLogView::of).ok_or(NO_LOG)
}

pub fn mcp_calls(call: &Call<'_>, query: PageQuery) -> Result<Page<McpCallView>, Failure> {
    Ok(call.console.store.mcp_calls(paging(query.page, query.page_size)?)?.map(McpCallView::of))
}
