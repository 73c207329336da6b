//! A tool call that went through the MCP proxy.

use serde::{Deserialize, Serialize};

use crate::{Fingerprint, Name, Origin, Outcome, RequestId, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct McpCall {
    pub id: RequestId,
    pub origin: Origin,
    /// The configured server.
    pub server: Name,
    pub tool: Name,
    pub started_at: Time,
    pub ended_at: Time,
    /// The HTTP status; `None` when there was none.
    pub status: Option<u16>,
    pub outcome: Outcome,
    /// The answer was cut off, or says that it was shortened; `None` when it was not read.
    pub truncated: Option<bool>,
    pub result_bytes: Option<u64>,
    pub arguments: Option<Fingerprint>,
    /// The key of the model's call, where the agent passes its id on.
    pub call: Option<Fingerprint>,
}
