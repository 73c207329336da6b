//! A call through the MCP proxy.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::mcp::Link;
use wakeline_core::{Name, Outcome, RequestId, SessionId, Time};
use wakeline_store::LoggedMcpCall;

#[derive(Debug, Serialize, JsonSchema)]
pub struct McpCallView {
    pub id: RequestId,
    pub started_at: Time,
    pub latency_ms: u64,
    pub owner: Option<String>,
    pub harness: Option<Name>,
    pub server: Name,
    pub tool: Name,
    pub status: Option<u16>,
    pub outcome: Outcome,
    pub truncated: Option<bool>,
    pub result_bytes: Option<u64>,
    /// `None` when no session was going.
    pub link: Option<Link>,
    /// More than one when the link is ambiguous.
    pub session_ids: Vec<SessionId>,
}

impl McpCallView {
    pub fn of(LoggedMcpCall { call, owner_name, link }: LoggedMcpCall) -> Self {
        let (link, session_ids) = link.unzip();
        Self {
            id: call.id,
            started_at: call.started_at,
            latency_ms: call.ended_at.millis_since(call.started_at),
            owner: owner_name,
            harness: call.origin.agent,
            server: call.server,
            tool: call.tool,
            status: call.status,
            outcome: call.outcome,
            truncated: call.truncated,
            result_bytes: call.result_bytes,
            link,
            session_ids: session_ids.unwrap_or_default(),
        }
    }
}
