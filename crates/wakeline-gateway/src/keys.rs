//! The keys that open a gateway. They can be replaced while it runs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use http::HeaderMap;
use parking_lot::RwLock;
use wakeline_core::{Caller, TokenHash};

use crate::auth::Envelope;

#[derive(Default)]
pub struct KeySet {
    pub callers: HashMap<TokenHash, Caller>,
    /// Wakeline's other tokens. They open nothing here, but must not go upstream either.
    pub withheld: HashSet<TokenHash>,
}

/// Clones share one set.
#[derive(Clone, Default)]
pub struct Keys(pub(crate) Arc<RwLock<KeySet>>);

impl Keys {
    pub fn only(key: TokenHash, caller: Caller) -> Self {
        Self(Arc::new(KeySet { callers: [(key, caller)].into(), ..KeySet::default() }.into()))
    }

    /// Whose key is in `headers`, in any of the places that a model request may have it.
    pub fn caller(&self, headers: &HeaderMap) -> Option<Caller> {
        let mut envelope = Envelope { headers: headers.clone(), query: None };
        envelope.authenticate(self, None).ok().map(|(_, caller)| caller)
    }

    /// The old set is freed after the lock is, so requests wait only for the swap.
    pub fn replace(&self, mut set: KeySet) {
        std::mem::swap(&mut *self.0.write(), &mut set);
    }
}
