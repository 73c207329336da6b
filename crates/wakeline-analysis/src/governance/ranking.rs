//! A window's sessions, shared out by user, project or anything else that an instance has.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use wakeline_core::OwnerId;

use super::Instance;

/// What one instance started in a window.
#[derive(Clone, Debug)]
pub struct InstanceUse {
    pub instance: Instance,
    pub sessions: u64,
    /// Those of them that bypassed the gateway.
    pub bypassing: u64,
}

#[derive(Debug, PartialEq)]
pub struct Share<K> {
    pub key: K,
    pub sessions: u64,
    pub agents: u64,
    pub users: u64,
}

/// The most sessions first, and then the lower key. An instance with no key is left out.
pub fn rank<'a, K: Ord + Hash + Copy>(
    uses: &'a [InstanceUse],
    key: impl Fn(&'a Instance) -> Option<K>,
) -> Vec<Share<K>> {
    let (mut shares, mut users) = (HashMap::new(), HashSet::<(K, OwnerId)>::new());
    for (key, one) in uses.iter().filter_map(|one| Some((key(&one.instance)?, one))) {
        let share = shares.entry(key).or_insert(Share { key, sessions: 0, agents: 0, users: 0 });
        share.sessions += one.sessions;
        share.agents += 1;
        share.users += u64::from(users.insert((key, one.instance.owner)));
    }
    let mut shares: Vec<_> = shares.into_values().collect();
    shares.sort_unstable_by_key(|share| (Reverse(share.sessions), share.key));
    shares
}

/// The instances that bypassed the gateway, the most often first.
pub fn bypassing(uses: &[InstanceUse]) -> Vec<&InstanceUse> {
    let mut found: Vec<_> = uses.iter().filter(|one| one.bypassing > 0).collect();
    found.sort_unstable_by_key(|one| (Reverse(one.bypassing), &one.instance));
    found
}
