//! Turns a list of blocks into a hash chain, and parses only the blocks that are new.
//!
//! An agent resends its whole history each turn. [`Memory`] knows which bytes followed each block last time,
//! so a repeated block costs one fast hash of those bytes.

use std::sync::Arc;

use wakeline_core::{Block, BlockKind, Fingerprint, Operation, OwnerKey};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::canonical::Canonical;
use super::chain::{Chain, Link};
use super::memory::Memory;
use crate::agent::Agent;
use crate::findings::Findings;
use crate::json::{Cursor, Json, Malformed};
use crate::protocol::{Piece, Protocol};

/// Of one chain. It bounds the records that one request can cause.
pub const MAX_BLOCKS: usize = 20_000;
/// Claude Code's first system block. Anthropic removes it before caching, and it changes freely.
const ATTRIBUTION: &[u8] = b"\"x-anthropic-billing-header:";

#[derive(Clone, Copy, PartialEq)]
pub enum ChainKind {
    Tools,
    System,
    History,
}

pub struct ChainReader<'a> {
    memory: &'a Memory,
    key: &'a OwnerKey,
    agent: &'static Agent,
    protocol: &'static Protocol,
    /// Stands for the agent and the protocol, which decide what is found in a block.
    dialect: u64,
}

impl<'a> ChainReader<'a> {
    pub fn new(
        memory: &'a Memory,
        key: &'a OwnerKey,
        agent: &'static Agent,
        operation: Operation,
    ) -> Option<Self> {
        let dialect = xxh3_64(agent.name.as_bytes()).rotate_left(operation as u32);
        Some(Self { memory, key, agent, protocol: Protocol::of(operation)?, dialect })
    }

    /// Adds the array of blocks at the cursor to `chain`. A lone string or object is one block.
    pub(super) fn read(
        &self,
        kind: ChainKind,
        mut chain: Chain,
        cursor: &mut Cursor<'_>,
    ) -> Result<Chain, Malformed> {
        let root = self.key.fingerprint(&[kind as u8]);
        if cursor.enter(b'[') {
            while cursor.next_item() {
                self.extend(&mut chain, kind, root, cursor)?;
            }
        } else {
            self.extend(&mut chain, kind, root, cursor)?;
        }
        Ok(chain)
    }

    fn extend(
        &self,
        chain: &mut Chain,
        kind: ChainKind,
        root: Fingerprint,
        cursor: &mut Cursor<'_>,
    ) -> Result<(), Malformed> {
        let (rest, parent) = (cursor.rest(), chain.tip());
        let is_full = chain.links().len() == MAX_BLOCKS;
        chain.cut |= is_full;
        if chain.cut || !matches!(rest.first(), Some(b'{' | b'"')) {
            return cursor.value().map(drop);
        }
        let after = parent.unwrap_or(root);
        let repeats = |link: &Arc<Link>| rest.get(..link.raw_len).map(xxh3_128) == Some(link.raw_hash);
        if let Some(link) = self.memory.successors.get(&(after.0 ^ self.dialect)).filter(repeats) {
            cursor.skip(link.raw_len);
            chain.push(link);
            return Ok(());
        }

        let canonical = Canonical::read(cursor)?;
        let raw = Json::new(&rest[..rest.len() - cursor.rest().len()]);
        let is_attribution = || {
            kind == ChainKind::System && parent.is_none() && raw.get("text").raw().starts_with(ATTRIBUTION)
        };
        if canonical.is_only_a_marker() {
            chain.mark(canonical.marker);
        } else if !is_attribution() {
            let link = Arc::new(self.link(kind, after, parent, &canonical, raw));
            self.memory.successors.insert(after.0 ^ self.dialect, link.clone());
            chain.push(link);
        }
        Ok(())
    }

    fn link(
        &self,
        chain: ChainKind,
        after: Fingerprint,
        parent: Option<Fingerprint>,
        canonical: &Canonical,
        raw: Json<'_>,
    ) -> Link {
        let (kind, split) = match chain {
            ChainKind::Tools => (BlockKind::Tool, self.protocol.tool_pieces),
            ChainKind::System => (BlockKind::System, self.protocol.message_pieces),
            ChainKind::History => (canonical.kind.unwrap_or_default(), self.protocol.message_pieces),
        };
        let mut pieces = Vec::new();
        if raw.is_text() {
            pieces.push(Piece::Text(raw));
        } else if kind != BlockKind::Assistant {
            split(raw, &mut pieces);
        }
        let Findings { mut notes, cut, marks, places, .. } = Findings::of(pieces, kind, self.agent, self.key);
        notes.shrink_to_fit();
        let content = self.key.fingerprint(&canonical.digest());
        let id = Fingerprint(xxh3_64([after, content].map(|part| part.0.to_le_bytes()).as_flattened()));
        Link {
            block: Block {
                id,
                parent,
                content,
                kind,
                bytes: canonical.bytes,
                opaque: canonical.opaque,
                notes,
            },
            marks,
            places: (!places.is_empty()).then(|| Arc::new(places)),
            notes_cut: cut,
            marker: canonical.marker,
            raw_len: raw.raw().len(),
            raw_hash: xxh3_128(raw.raw()),
        }
    }
}
