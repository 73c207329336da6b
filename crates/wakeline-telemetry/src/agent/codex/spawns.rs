//! Finds whose sub-agent a thread is where no record says so: it starts during a `spawn_agent` call, in its trace.

use std::ops::RangeInclusive;
use std::time::Duration;

use quick_cache::sync::Cache;
use wakeline_core::{Name, OwnerId, Time};

use crate::facts::{Facts, Sender};
use crate::item::Item;

const REMEMBERED_TRACES: usize = 4096;
const REMEMBERED_IN_TRACE: usize = 32;

/// The latest starts and calls of each trace, since a batch can end between the two.
pub struct Spawns(Cache<(OwnerId, u128), Vec<Sign>>);

#[derive(Clone)]
enum Sign {
    Start(Name, Time),
    Call(Name, RangeInclusive<Time>),
}

impl Default for Spawns {
    fn default() -> Self {
        Self(Cache::new(REMEMBERED_TRACES))
    }
}

impl Spawns {
    pub fn thread_starts(&self, item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
        self.note(item, sender, facts, |thread| Sign::Start(thread, item.ended_at()));
    }

    pub fn call_ends(&self, item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
        let (end, duration) = (item.ended_at(), Duration::from_millis(item.duration_ms().unwrap_or(0)));
        self.note(item, sender, facts, |thread| Sign::Call(thread, end - duration..=end));
    }

    fn note(&self, item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>, sign: impl FnOnce(Name) -> Sign) {
        let Some(new) = sender.session.clone().filter(|_| item.trace != 0).map(sign) else { return };
        let key = (facts.export.caller.owner, item.trace);
        let mut signs = self.0.get(&key).unwrap_or_default();
        for old in &signs {
            if let (Sign::Start(child, at), Sign::Call(parent, during))
            | (Sign::Call(parent, during), Sign::Start(child, at)) = (old, &new)
                && during.contains(at)
            {
                facts.sub_agent(sender, item, child.clone(), parent.clone());
            }
        }
        signs.insert(0, new);
        signs.truncate(REMEMBERED_IN_TRACE);
        self.0.insert(key, signs);
    }
}
