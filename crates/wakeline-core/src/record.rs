//! What travels the one write path, from any source to the store.

use serde::{Deserialize, Serialize};

use crate::{
    Block, ConversationId, Declaration, McpCall, OwnerId, ReportedCall, Request, RequestLog, Spawning,
    SubAgent, Time,
};

/// Storing a record twice is the same as storing it once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// One source's observation. The store merges those of one request. A source other than the gateway may send
    /// one again under the same id when it knows more, and the fuller one stays.
    Request(Box<(Request, RequestLog)>),
    McpCall(Box<McpCall>),
    /// Blocks that the source had not yet seen in this conversation on this day.
    Blocks {
        owner: OwnerId,
        conversation: ConversationId,
        seen_at: Time,
        blocks: Vec<Block>,
    },
    Declaration(Box<Declaration>),
    ReportedCall(Box<ReportedCall>),
    SubAgent(Box<SubAgent>),
    Spawning(Box<Spawning>),
}

impl Record {
    /// Whose it is, and when it began.
    pub fn stamp(&self) -> (OwnerId, Time) {
        match self {
            Self::Request(facts) => (facts.0.origin.owner, facts.0.started_at),
            Self::McpCall(call) => (call.origin.owner, call.started_at),
            Self::Blocks { owner, seen_at, .. } => (*owner, *seen_at),
            Self::Declaration(declaration) => (declaration.origin.owner, declaration.at),
            Self::ReportedCall(call) => (call.owner, call.at),
            Self::SubAgent(link) => (link.owner, link.at),
            Self::Spawning(sign) => (sign.owner, sign.to),
        }
    }
}
