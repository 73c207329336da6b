//! Turns a list of blocks into a hash chain, and parses only the blocks that are new.
//!
//! An agent resends its whole history each turn. [`Memory`] knows which bytes followed each block last time,
//! so a repeated block costs one fast hash of those bytes. It is only a cache: the chain is the same without it.

use std::sync::Arc;

use quick_cache::sync::Cache;
use wakeline_core::{Block, BlockKind, ConversationId, Fingerprint, Lifetime, OwnerKey, Time};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::canonical::Canonical;
use crate::json::{Cursor, Json, Malformed};

/// Bounds the records that one request can cause.
const MAX_BLOCKS: usize = 20_000;
/// Enough for a thousand conversations in progress, in about 30 MiB.
const REMEMBERED_BLOCKS: usize = 150_000;
/// Claude Code's first system block. Anthropic removes it before caching, and it changes freely.
const ATTRIBUTION: &[u8] = b"\"x-anthropic-billing-header:";

#[derive(Clone, Copy)]
pub enum ChainKind {
    Tools,
    System,
    History,
}

struct Link {
    block: Block,
    lifetime: Option<Lifetime>,
    raw_len: usize,
    raw_hash: u128,
}

#[derive(Default)]
pub struct Chain {
    links: Vec<Arc<Link>>,
    /// Blocks past [`MAX_BLOCKS`] were left out.
    pub cut: bool,
}

impl Chain {
    pub fn tip(&self) -> Option<Fingerprint> {
        self.links.last().map(|link| link.block.id)
    }

    pub fn shortest_lifetime(&self) -> Option<Lifetime> {
        self.links.iter().filter_map(|link| link.lifetime).min()
    }
}

pub struct Memory {
    successors: Cache<Fingerprint, Arc<Link>>,
    /// The day is part of the key, so that blocks still in use are reported again and outlive retention.
    reported: Cache<(ConversationId, i64, Fingerprint), ()>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { successors: Cache::new(REMEMBERED_BLOCKS), reported: Cache::new(REMEMBERED_BLOCKS) }
    }
}

impl Memory {
    /// The blocks of `chain` that have not been reported for this conversation. They now count as reported.
    pub fn take_new(&self, conversation: ConversationId, at: Time, chain: &Chain) -> Vec<Block> {
        let key = |link: &Link| (conversation, at.day(), link.block.id);
        // A block is never reported without those before it, so the search can stop at the last known one.
        let known = chain.links.iter().rposition(|link| self.reported.get(&key(link)).is_some());
        let new = &chain.links[known.map_or(0, |index| index + 1)..];
        new.iter()
            .inspect(|link| self.reported.insert(key(link), ()))
            .map(|link| link.block.clone())
            .collect()
    }

    pub fn clear(&self) {
        self.successors.clear();
        self.reported.clear();
    }
}

pub struct ChainReader<'a> {
    pub memory: &'a Memory,
    pub key: &'a OwnerKey,
}

impl ChainReader<'_> {
    /// Reads the array of blocks at the cursor. A lone string is one block.
    pub fn read(&self, kind: ChainKind, cursor: &mut Cursor<'_>) -> Result<Chain, Malformed> {
        let mut chain = Chain::default();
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
        chain.cut |= chain.links.len() == MAX_BLOCKS;
        if chain.cut || !matches!(rest.first(), Some(b'{' | b'"')) {
            return cursor.value().map(drop);
        }
        let after = parent.unwrap_or(root);
        let repeats = |link: &Arc<Link>| rest.get(..link.raw_len).map(xxh3_128) == Some(link.raw_hash);
        if let Some(link) = self.memory.successors.get(&after).filter(repeats) {
            cursor.skip(link.raw_len);
            chain.links.push(link);
            return Ok(());
        }

        let canonical = Canonical::read(cursor)?;
        let raw = Json::new(&rest[..rest.len() - cursor.rest().len()]);
        if matches!((kind, parent), (ChainKind::System, None))
            && raw.get("text").raw().starts_with(ATTRIBUTION)
        {
            return Ok(());
        }
        let content = self.key.fingerprint(&canonical.digest());
        let block = Block {
            id: Fingerprint(xxh3_64([after, content].map(|part| part.0.to_le_bytes()).as_flattened())),
            parent,
            content,
            kind: match kind {
                ChainKind::Tools => BlockKind::Tool,
                ChainKind::System => BlockKind::System,
                ChainKind::History => canonical.kind.unwrap_or_default(),
            },
            bytes: canonical.bytes,
            opaque: canonical.opaque,
        };
        let (raw_len, raw_hash) = (raw.raw().len(), xxh3_128(raw.raw()));
        let link = Arc::new(Link { block, lifetime: canonical.lifetime, raw_len, raw_hash });
        self.memory.successors.insert(after, link.clone());
        chain.links.push(link);
        Ok(())
    }
}
