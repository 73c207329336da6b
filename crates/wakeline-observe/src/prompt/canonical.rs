//! Hashes a block the way a prompt cache sees it.
//!
//! Agents move their cache markers each turn, and Claude Code rewrites `"content": "x"` as
//! `"content": [{"type": "text", "text": "x"}]` to have somewhere to put one. Neither changes the prompt.

use wakeline_core::{BlockKind, Lifetime};
use xxhash_rust::xxh3::Xxh3Default;

use super::chain::Marker;
use crate::json::{Cursor, Json, Malformed};

/// A message holds tool results, which hold text. Anything deeper is hashed as it is written.
const MAX_DEPTH: u8 = 3;
const OPAQUE_TYPES: [&str; 8] = [
    "image",
    "image_url",
    "input_image",
    "input_audio",
    "document",
    "file",
    "input_file",
    "redacted_thinking",
];

#[derive(Default)]
pub struct Canonical {
    hasher: Xxh3Default,
    pub bytes: u64,
    /// Who speaks, where the block says so.
    pub kind: Option<BlockKind>,
    pub opaque: bool,
    pub marker: Marker,
    /// A part has begun, and nothing of it has been hashed yet.
    part_is_empty: bool,
}

impl Canonical {
    pub fn read(cursor: &mut Cursor<'_>) -> Result<Self, Malformed> {
        let mut block = Self::default();
        block.part(cursor, 0)?;
        Ok(block)
    }

    pub fn digest(&self) -> [u8; 16] {
        self.hasher.digest128().to_le_bytes()
    }

    /// Converse writes a cache marker as a block of its own.
    pub fn is_only_a_marker(&self) -> bool {
        self.marker.present && self.bytes == 0
    }

    fn part(&mut self, cursor: &mut Cursor<'_>, depth: u8) -> Result<(), Malformed> {
        self.part_is_empty = true;
        if cursor.enter(b'{') {
            while let Some(key) = cursor.next_key()? {
                if matches!(&*key, "content" | "parts") && depth < MAX_DEPTH {
                    self.feed(b"[");
                    self.content(cursor, depth + 1)?;
                } else {
                    self.member(&key, cursor.value()?);
                }
            }
        } else {
            self.member("text", cursor.value()?);
        }
        if !std::mem::take(&mut self.part_is_empty) {
            self.hasher.update(b"}");
        }
        Ok(())
    }

    /// A part with nothing but a marker leaves no trace.
    fn feed(&mut self, bytes: &[u8]) {
        if std::mem::take(&mut self.part_is_empty) {
            self.hasher.update(b"{");
        }
        self.hasher.update(bytes);
    }

    fn content(&mut self, cursor: &mut Cursor<'_>, depth: u8) -> Result<(), Malformed> {
        if !cursor.enter(b'[') {
            return self.part(cursor, depth);
        }
        while cursor.next_item() {
            self.part(cursor, depth)?;
        }
        Ok(())
    }

    fn member(&mut self, key: &str, value: Json<'_>) {
        match key {
            "cache_control" | "cachePoint" | "prompt_cache_breakpoint" => {
                let asked = marker_lifetime(value).filter(|_| key != "prompt_cache_breakpoint");
                self.marker = Marker {
                    present: self.marker.present || value.is_set(),
                    lifetime: self.marker.lifetime.into_iter().chain(asked).min(),
                };
                return;
            }
            "type" if value.is("text") => return,
            "type" | "role" => self.classify(&value.text().unwrap_or_default()),
            "functionResponse" | "toolResult" => self.classify("tool_result"),
            "encrypted_content" | "inlineData" | "fileData" | "image" | "document" | "video" => {
                self.opaque |= value.is_set()
            }
            _ => {}
        }
        self.feed(key.as_bytes());
        self.hasher.update(value.raw());
        self.bytes += value.raw().len() as u64;
    }

    fn classify(&mut self, label: &str) {
        self.opaque |= OPAQUE_TYPES.contains(&label);
        let kind = match label {
            "additional_tools" => BlockKind::Tool,
            "tool" | "function" | "tool_result" => BlockKind::ToolResult,
            "system" | "developer" => BlockKind::System,
            "user" => BlockKind::User,
            "assistant" | "model" | "reasoning" => BlockKind::Assistant,
            _ if label.ends_with("_call_output") || label == "tool_search_output" => BlockKind::ToolResult,
            _ if label.ends_with("_call") => BlockKind::Assistant,
            _ => return,
        };
        // Tool results travel in user messages, and tool lists in developer messages.
        if !matches!(self.kind, Some(BlockKind::Tool | BlockKind::ToolResult)) {
            self.kind = Some(kind);
        }
    }
}

/// The lifetime that a `cache_control` or `cachePoint` marker asks for.
pub fn marker_lifetime(marker: Json<'_>) -> Option<Lifetime> {
    marker.get("ttl").parse().or(marker.is_object().then_some(Lifetime::FiveMinutes))
}
