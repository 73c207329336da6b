//! The providers' prompt caches, each of which knows only the last prompt of a thread.

use std::collections::HashMap;

use wakeline_core::Time;

/// By provider.
#[derive(Default)]
pub struct Caches(HashMap<&'static str, Entry>);

pub struct Entry {
    pub model: &'static str,
    pub prompt: String,
    pub expires_at: Time,
}

impl Caches {
    /// Keeps `entry`, and gives how many bytes of its prompt were cached already.
    pub fn serve(&mut self, provider: &'static str, entry: Entry, now: Time) -> u64 {
        let known = self.0.get(provider).filter(|known| known.model == entry.model && now < known.expires_at);
        let cached = known.map_or(0, |known| cached_bytes(&known.prompt, &entry.prompt));
        self.0.insert(provider, entry);
        cached
    }
}

/// The start that two bodies share. A change among the tools loses all of it.
fn cached_bytes(known: &str, body: &str) -> u64 {
    let shared = known.bytes().zip(body.bytes()).take_while(|(a, b)| a == b).count();
    let is_past_tools =
        ["\"system", "\"input\""].iter().any(|key| body.find(key).is_some_and(|at| at < shared));
    if is_past_tools { shared as u64 } else { 0 }
}
