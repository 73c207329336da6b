//! One request, one count: several sources' observations of a request become one.
//!
//! A merged request keeps the observations that it was made of, and is made anew from them whenever another
//! arrives. So their order of arrival does not matter.

mod combine;
mod keys;
mod matching;

use std::collections::{BTreeMap, HashMap};

use wakeline_core::{Limit, Request, RequestId, RequestLog, Source};
use xxhash_rust::xxh3::xxh3_64;

pub use self::keys::{Keys, MATCH_WITHIN, is_bare_failure};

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
        if latest.get(&one.request.id).is_none_or(|earlier| one.replaces(earlier)) {
            latest.insert(one.request.id, one);
        }
    }
    matching::groups(latest.into_values()).into_iter().filter_map(combine::combine).collect()
}

/// For each of `requests`, whether it shares no id and no key with another, so that merging would leave it as
/// it is. That holds for nearly all of an import, and is far cheaper to find out.
pub fn have_no_match<'a>(requests: impl Iterator<Item = &'a Request> + Clone) -> Vec<bool> {
    // Equal usage never joins two requests of transcripts.
    let goes_by_usage = requests.clone().any(|request| request.sources != Source::Transcript);
    let (mut is_alone, mut first_with) = (Vec::new(), HashMap::new());
    for (index, request) in requests.enumerate() {
        let Keys { response_id, request_id, usage } = Keys::of(request);
        let usage = usage.filter(|_| goes_by_usage);
        is_alone.push(true);
        for key in
            [Some(xxh3_64(request.id.as_bytes())), response_id, request_id, usage].into_iter().flatten()
        {
            let first = *first_with.entry(key).or_insert(index);
            if first != index {
                (is_alone[first], is_alone[index]) = (false, false);
            }
        }
    }
    is_alone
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

    /// A fork may copy a request without a mark. It then stays in the thread that it was first found in.
    fn replaces(&self, earlier: &Self) -> bool {
        let [ours, theirs] =
            [self, earlier].map(|one| (&one.request.origin.external_session, &one.request.origin.thread));
        let may_be_a_copy = self.request.sources == Source::Transcript && ours != theirs;
        if may_be_a_copy {
            earlier.fullness() < self.fullness()
        } else {
            earlier.fullness() <= self.fullness()
        }
    }

    fn fullness(&self) -> impl Ord + use<> {
        let calls = self.log.as_ref().and_then(|log| log.calls.as_ref()).map(Vec::len);
        let is_original = !self.request.limits.contains(Limit::OnlyCopyFound);
        (self.has_whole_usage(), self.request.bill.usage().output, is_original, calls, self.request.ended_at)
    }
}

/// The ids of the observations behind a request.
pub fn observation_ids(request: &Request) -> impl Iterator<Item = RequestId> {
    let own = request.observed.is_empty().then_some(request.id);
    request.observed.iter().map(|part| part.id).chain(own)
}
