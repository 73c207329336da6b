//! What earlier requests held. It is only a cache: the facts are the same without it.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use wakeline_core::{Block, ConversationId, Note, Time};

use super::chain::{Chain, Link};
use crate::findings::Places;

/// Enough for several hundred long conversations in progress. Beyond that, requests only cost more to read.
const LINK_BYTES: u64 = 24 << 20;
/// Only a conversation's latest blocks are ever looked up.
const REPORTED_BLOCKS: usize = 50_000;

pub struct Memory {
    /// By the block before, mixed with the agent and protocol that the block was read for.
    pub(super) successors: Cache<u64, Arc<Link>, LinkSize>,
    /// The day is part of the key, so that blocks still in use are reported again and outlive retention.
    reported: Cache<u128, ()>,
}

#[derive(Clone)]
pub(super) struct LinkSize;

impl Weighter<u64, Arc<Link>> for LinkSize {
    fn weight(&self, _: &u64, link: &Arc<Link>) -> u64 {
        let paths = |places: &Arc<Places>| {
            256 + places.skill_folders.iter().map(|(_, path)| 64 + path.len()).sum::<usize>()
        };
        (96 + size_of::<Link>()
            + link.block.notes.len() * size_of::<Note>()
            + link.places.as_ref().map_or(0, paths)) as u64
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            successors: Cache::with_weighter(100_000, LINK_BYTES, LinkSize),
            reported: Cache::new(REPORTED_BLOCKS),
        }
    }
}

impl Memory {
    /// The blocks of `chain` that have not been reported for this conversation. They now count as reported.
    pub fn take_new(&self, conversation: ConversationId, at: Time, chain: &Chain) -> Vec<Block> {
        let scope = u128::from_le_bytes(*conversation.as_bytes()) ^ (at.day() as u128) << 64;
        let key = |link: &Link| scope ^ u128::from(link.block.id.0);
        // A block is never reported without those before it, so the search can stop at the last known one.
        let known = chain.links().rposition(|link| self.reported.get(&key(link)).is_some());
        let new = || chain.links().skip(known.map_or(0, |index| index + 1));
        // An agent edits or drops only its last few blocks. Forgetting an earlier one just reports it again.
        new().rev().take(4).for_each(|link| self.reported.insert(key(link), ()));
        new().map(|link| link.block.clone()).collect()
    }

    pub fn clear(&self) {
        self.successors.clear();
        self.reported.clear();
    }
}
