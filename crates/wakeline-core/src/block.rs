//! A prompt as three hash chains: its tools, its system prompt and its history.

use serde::{Deserialize, Serialize};

use crate::{Fingerprint, Note};

/// One tool definition, system block or message, at one place in a chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// Stands for this block and all before it.
    pub id: Fingerprint,
    /// `None` at the start of a chain.
    pub parent: Option<Fingerprint>,
    /// Stands for this block alone, without its cache markers.
    pub content: Fingerprint,
    pub kind: BlockKind,
    pub bytes: u64,
    /// It holds an image, a file or encrypted text, so its size says nothing about its tokens.
    pub opaque: bool,
    pub notes: Vec<Note>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Tool,
    System,
    #[default]
    User,
    Assistant,
    ToolResult,
}

/// The last block of each chain; `None` for an empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tips {
    pub tools: Option<Fingerprint>,
    pub system: Option<Fingerprint>,
    pub history: Option<Fingerprint>,
}
