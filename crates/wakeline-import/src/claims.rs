//! Gives a request that stands in several files to the first that holds it as its own.

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;

use wakeline_core::{ConversationId, Limit, Record, Request};
use xxhash_rust::xxh3::xxh3_64;

use crate::admission::Entry;
use crate::tally::Tally;

#[derive(Default)]
pub struct Claims {
    /// The thread of each request; `None` while only a marked copy has been seen.
    requests: HashMap<u64, Option<NonZeroU32>>,
    conversations: HashSet<ConversationId>,
}

impl Claims {
    pub fn admits(&mut self, entry: &Entry, tally: &mut Tally) -> bool {
        let request = match &entry.record {
            Record::Request(facts) => &facts.0,
            // With no request of its own, it would become an empty session.
            Record::Declaration(declaration) => {
                return self.conversations.contains(&declaration.origin.conversation());
            }
            _ => return true,
        };
        let is_copy = request.limits.contains(Limit::OnlyCopyFound);
        let thread = thread_of(entry, request).filter(|_| !is_copy);
        let admits = match self.requests.entry(xxh3_64(request.id.as_bytes())) {
            Vacant(unclaimed) => {
                *tally.requests.entry(entry.agent.clone()).or_default() += 1;
                unclaimed.insert(thread);
                true
            }
            Occupied(mut claimed) => {
                tally.copies += 1;
                // The same thread in two files is a backup, and either one may know more.
                thread.is_some_and(|thread| *claimed.get_mut().get_or_insert(thread) == thread)
            }
        };
        if admits && request.origin.thread.is_none() {
            self.conversations.insert(request.origin.conversation());
        }
        admits
    }
}

/// Stands for the session and the sub-agent. It is short, since one is kept for every request.
fn thread_of(entry: &Entry, request: &Request) -> Option<NonZeroU32> {
    let [session, sub_agent] = [&entry.session, &request.origin.thread]
        .map(|name| xxh3_64(name.as_deref().unwrap_or_default().as_bytes()));
    NonZeroU32::new((session ^ sub_agent >> 32) as u32 | 1)
}
