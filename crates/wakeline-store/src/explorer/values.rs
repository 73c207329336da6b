//! The facets that a session has, and those that a filter asks for.
//!
//! An agent, a model and an operation go together so closely that two common ones may have no session in common,
//! which only a walk past all of them would show. So each such pair is a facet too.

use wakeline_analysis::session::Session;
use wakeline_core::Fingerprint;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::SessionFilter;

pub struct Values {
    /// Agents, models and operations.
    related: [Vec<Fingerprint>; 3],
    tags: Vec<Fingerprint>,
}

impl Values {
    pub fn of(session: &Session) -> Self {
        // Until a session has requests, its agent can change.
        let agent = session.agent.as_deref().filter(|_| session.totals.requests > 0);
        let tags = session.tags.iter().flat_map(|(key, value)| [key.to_string(), format!("{key}={value}")]);
        Self {
            related: [
                facets("agent", agent),
                facets("model", session.totals.models().map(|model| model.as_str())),
                facets("operation", session.totals.operations().map(<&str>::from)),
            ],
            tags: facets("tag", tags),
        }
    }

    /// An agent alone is found by its column.
    pub fn asked_by(filter: &SessionFilter) -> Self {
        let has_more = filter.model.is_some() || filter.operation.is_some() || filter.tag.is_some();
        Self {
            related: [
                facets("agent", filter.agent.as_deref().filter(|_| has_more)),
                facets("model", filter.model.as_deref()),
                facets("operation", filter.operation.map(<&str>::from)),
            ],
            tags: facets("tag", &filter.tag),
        }
    }

    pub fn all(&self) -> Vec<Fingerprint> {
        self.singles().chain(self.pairs()).collect()
    }

    /// Of a filter: those that say all there is to say. Pairs make their parts needless.
    pub fn telling(&self) -> Vec<Fingerprint> {
        match self.pairs() {
            pairs if pairs.is_empty() => self.singles().collect(),
            pairs => [&pairs[..], &self.tags].concat(),
        }
    }

    pub fn singles(&self) -> impl Iterator<Item = Fingerprint> {
        self.related.iter().flatten().chain(&self.tags).copied()
    }

    fn pairs(&self) -> Vec<Fingerprint> {
        let ([agents, models, operations], mut pairs) = (&self.related, Vec::new());
        for (firsts, seconds) in [(agents, models), (agents, operations), (models, operations)] {
            for first in firsts {
                let pair = |second: &Fingerprint| xxh3_64_with_seed(&first.0.to_le_bytes(), second.0);
                pairs.extend(seconds.iter().map(pair).map(Fingerprint));
            }
        }
        pairs
    }
}

pub fn facet(kind: &str, value: &str) -> Fingerprint {
    Fingerprint(xxh3_64(format!("{kind}\0{value}").as_bytes()))
}

fn facets(kind: &str, values: impl IntoIterator<Item: AsRef<str>>) -> Vec<Fingerprint> {
    values.into_iter().map(|value| facet(kind, value.as_ref())).collect()
}
