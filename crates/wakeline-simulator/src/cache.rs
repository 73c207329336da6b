//! The entries, and what a prompt reads and writes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use crate::Seconds;
use crate::models::{Model, Scheme, is_long};
use crate::prompt::Block;

/// Positions that Anthropic checks from each breakpoint, that one included.
const LOOK_BACK: usize = 20;
const STEP: u64 = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    pub read: u64,
    pub written_long: u64,
    pub written_short: u64,
    pub fresh: u64,
    pub output: u64,
}

impl Usage {
    pub fn input(&self) -> u64 {
        self.read + self.written_long + self.written_short + self.fresh
    }
}

pub struct Entry {
    used_at: Seconds,
    lifetime: Seconds,
}

impl Entry {
    /// A lifetime runs from the start of the last request that wrote or read the entry.
    pub fn is_alive(&self, now: Seconds) -> bool {
        now <= self.used_at + self.lifetime
    }
}

#[derive(Default)]
pub struct Cache {
    pub entries: HashMap<u64, Entry>,
}

/// The key of the prefix that ends at each block. Accounts and models share nothing.
pub fn keys(account: &str, model: &str, blocks: &[Block]) -> Vec<u64> {
    let mut hasher = DefaultHasher::new();
    (account, model).hash(&mut hasher);
    let extend = |block: &Block| {
        hasher.write_u64(block.print);
        hasher.finish()
    };
    blocks.iter().map(extend).collect()
}

/// How much of a prefix of `tokens` a hit on it reads.
pub fn readable(model: &Model, tokens: u64) -> u64 {
    if model.scheme == Scheme::AnyPrefix { tokens / STEP * STEP } else { tokens }
}

impl Cache {
    pub fn serve(&mut self, model: &Model, blocks: &[Block], keys: &[u64], now: Seconds) -> Usage {
        let is_in_reach = |index: usize| {
            let mut near =
                blocks[index..].iter().take_while(|it| it.position < blocks[index].position + LOOK_BACK);
            model.scheme != Scheme::Marked || near.any(|block| block.breakpoint.is_some())
        };
        let is_alive = |index: usize| self.entries.get(&keys[index]).is_some_and(|entry| entry.is_alive(now));
        let hit = (0..blocks.len()).rfind(|&index| is_alive(index) && is_in_reach(index));
        let read = hit.map_or(0, |index| readable(model, blocks[index].end));

        let mut usage = Usage { read, ..Usage::default() };
        for (index, (block, key)) in blocks.iter().zip(keys).enumerate() {
            if let Some(entry) = self.entries.get_mut(key).filter(|it| Some(index) <= hit && it.is_alive(now))
            {
                entry.used_at = now;
            } else if let Some(lifetime) = block.breakpoint.filter(|_| block.end >= model.minimum) {
                self.entries.insert(*key, Entry { used_at: now, lifetime });
                let unpaid = block.end.saturating_sub(usage.input());
                match model.scheme {
                    Scheme::AnyPrefix => {}
                    _ if is_long(lifetime) => usage.written_long += unpaid,
                    _ => usage.written_short += unpaid,
                }
            }
        }
        Usage { fresh: blocks.last().map_or(0, |last| last.end) - usage.input(), ..usage }
    }
}
