//! A thread's prompt as blocks. All that is added between two requests becomes one, so a transcript costs the
//! store a row a request.

use wakeline_core::{Block, BlockKind, Fingerprint, Limit, Limits, Note, OwnerKey, Time, Tips};
use wakeline_observe::{Heard, MAX_BLOCKS};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

#[derive(Default)]
pub struct Blocks {
    pub tips: Tips,
    /// What later requests can still build on.
    in_use: Vec<Block>,
    /// How many of those were sent to the store, and on which day.
    sent: usize,
    sent_on: i64,
    /// The last block holds a skill, which a later session must take for history.
    follows_a_skill: bool,
}

impl Blocks {
    /// A list of tools or a system prompt, which is known by its `text`. `None` for an empty one.
    pub fn add_preamble(
        &mut self,
        kind: BlockKind,
        text: &[u8],
        heard: Heard,
        key: &OwnerKey,
    ) -> Option<Fingerprint> {
        let Heard { bytes, notes, .. } = heard;
        if bytes == 0 {
            return None;
        }
        let id = key.fingerprint(&xxh3_128_with_seed(text, kind as u64).to_le_bytes());
        if self.in_use.iter().all(|block| block.id != id) {
            self.in_use.push(Block { id, parent: None, content: id, kind, bytes, opaque: false, notes });
        }
        Some(id)
    }

    /// Adds what `thread` heard before its request at `at`, and gives the limits that this reached.
    pub fn add_history(&mut self, heard: Heard, thread: &str, at: Time, key: &OwnerKey) -> Limits {
        let Heard { bytes, notes, cut } = heard;
        let is_full = self.in_use.len() >= MAX_BLOCKS;
        if is_full {
            self.forget_history();
        }
        if bytes > 0 || !notes.is_empty() {
            let has_skill = notes.iter().any(|note| matches!(note, Note::SkillBody { .. }));
            if std::mem::replace(&mut self.follows_a_skill, has_skill) {
                self.append(Block { kind: BlockKind::Assistant, ..Block::default() }, thread, at, key);
            }
            let has_result = notes.iter().any(|note| matches!(note, Note::Result(_)));
            let kind = if has_result { BlockKind::ToolResult } else { BlockKind::User };
            self.append(Block { kind, bytes, notes, ..Block::default() }, thread, at, key);
        }
        Limit::ActivityLimitReached.when(cut) | Limit::BlockLimitReached.when(is_full)
    }

    pub fn forget_history(&mut self) {
        self.in_use.retain(|block| matches!(block.kind, BlockKind::Tool | BlockKind::System));
        (self.sent, self.tips.history, self.follows_a_skill) = (0, None, false);
    }

    /// They now count as sent. As from the gateway, blocks that are still in use are sent again each day, and so
    /// outlive retention.
    pub fn take_unsent(&mut self, at: Time) -> &[Block] {
        let first = if self.sent_on == at.day() { self.sent } else { 0 };
        (self.sent, self.sent_on) = (self.in_use.len(), at.day());
        &self.in_use[first..]
    }

    /// A transcript never repeats its history, so a block's place names it as well as its content would.
    fn append(&mut self, block: Block, thread: &str, at: Time, key: &OwnerKey) {
        let parent = self.tips.history;
        let place =
            [parent.unwrap_or_default().0, at.millis() as u64, block.bytes, xxh3_64(thread.as_bytes())];
        let id = key.fingerprint(place.map(u64::to_le_bytes).as_flattened());
        self.in_use.push(Block { id, parent, content: id, ..block });
        self.tips.history = Some(id);
    }
}
