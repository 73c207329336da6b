//! What travels the one write path, from any source to the store.

use serde::{Deserialize, Serialize};

use crate::{Block, ConversationId, McpCall, OwnerId, Request, RequestLog, Time};

/// Storing a record twice is the same as storing it once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Request(Box<(Request, RequestLog)>),
    McpCall(Box<McpCall>),
    /// Blocks that the source had not yet seen in this conversation on this day.
    Blocks {
        owner: OwnerId,
        conversation: ConversationId,
        seen_at: Time,
        blocks: Vec<Block>,
    },
}
