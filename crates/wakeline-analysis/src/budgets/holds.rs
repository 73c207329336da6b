//! Which requests are refused. Each hold knows its own end, so none outlasts its period when no news comes.

use std::collections::HashMap;

use wakeline_core::{Billing, Request};

use super::{Breach, Holder, Reading, Subject};
use crate::session::Lane;

#[derive(Default)]
pub struct Holds(HashMap<Key, Vec<Breach>>);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Holder(Holder),
    Lane(Lane),
}

impl Holds {
    pub fn of(breaches: &[Breach]) -> Self {
        let mut holds = HashMap::<_, Vec<_>>::new();
        for breach in breaches.iter().filter(|breach| breach.refuses()) {
            let key = match &breach.subject {
                Subject::Budget(holder, _) => Some(Key::Holder(holder.clone())),
                Subject::Session { lane, .. } => lane.map(Key::Lane),
            };
            if let Some(key) = key {
                holds.entry(key).or_default().push(breach.clone());
            }
        }
        Self(holds)
    }

    /// The limit that refuses `request` for longest. A request that costs nobody anything is held only for a loop.
    pub fn against(&self, request: &Request, billing: Billing) -> Option<&Breach> {
        if self.0.is_empty() || !request.operation.is_inference() {
            return None;
        }
        let origin = &request.origin;
        let keys = [Key::Lane(Lane::of(request)), Key::Holder(Holder::of_owner(origin.caller, origin.owner))];
        let keys = keys.into_iter().chain(origin.team.clone().map(|team| Key::Holder(Holder::Team(team))));
        keys.filter_map(|key| self.0.get(&key))
            .flatten()
            .filter(|breach| {
                billing != Billing::Subscription || matches!(breach.reading, Reading::Repeats { .. })
            })
            .filter(|breach| request.started_at < breach.until)
            .max_by_key(|breach| breach.until)
    }
}
