//! One request, one count: several sources' observations of a request become one.
//!
//! A merged request keeps the observations that it was made of, and is made anew from them whenever another
//! arrives. So their order of arrival does not matter.

mod combine;
mod keys;
mod matching;

use std::collections::BTreeMap;

use wakeline_core::{Limit, Request, RequestId, RequestLog};

pub use self::keys::{Keys, MATCH_WITHIN};

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub request: Request,
    /// `None` once it has expired.
    pub log: Option<RequestLog>,
}

/// Each request that `observations` show, once. Of two with the same id the fuller stays, or else the later.
pub fn merge(observations: impl IntoIterator<Item = Observation>) -> Vec<Observation> {
    let mut latest: BTreeMap<RequestId, Observation> = BTreeMap::new();
    for one in observations {
        if latest.get(&one.request.id).is_none_or(|earlier| earlier.fullness() <= one.fullness()) {
            latest.insert(one.request.id, one);
        }
    }
    matching::groups(latest.into_values()).into_iter().filter_map(combine::combine).collect()
}

impl Observation {
    /// What a stored request was made of.
    pub fn parts(&self) -> Vec<Self> {
        if self.request.observed.is_empty() {
            let mut only = self.clone();
            only.request.origin.disinherit();
            return vec![only];
        }
        let part = |(index, request): (usize, &Request)| Self {
            request: request.clone(),
            log: self.log.as_ref().and_then(|log| log.observed.get(index)?.clone()),
        };
        self.request.observed.iter().enumerate().map(part).collect()
    }

    fn has_whole_usage(&self) -> bool {
        self.request.bill.usage().output.is_some() && !self.request.limits.contains(Limit::UsageMissing)
    }

    fn fullness(&self) -> impl Ord + use<> {
        let calls = self.log.as_ref().and_then(|log| log.calls.as_ref()).map(Vec::len);
        (self.has_whole_usage(), self.request.bill.usage().output, calls, self.request.ended_at)
    }
}

/// The ids of the observations behind a request.
pub fn observation_ids(request: &Request) -> impl Iterator<Item = RequestId> {
    let own = request.observed.is_empty().then_some(request.id);
    request.observed.iter().map(|part| part.id).chain(own)
}
