//! What two observations of one request have in common.

use std::time::Duration;

use wakeline_core::{Name, Outcome, Request};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// With no id in common, two observations may end this far apart.
pub const MATCH_WITHIN: Duration = Duration::from_secs(2 * 60);

/// Hashes that never match across owners.
#[derive(Clone, Copy, Default)]
pub struct Keys {
    pub response_id: Option<u64>,
    pub request_id: Option<u64>,
    /// Of the agent and the tokens or, for a failure with none, of the agent alone.
    pub usage: Option<u64>,
}

/// Whether a server failed the request, and it has no tokens to be known by.
pub fn is_bare_failure(request: &Request) -> bool {
    request.outcome == Outcome::Failed
        && (request.status.is_some() || request.bill.refused)
        && request.bill.usage().output.is_none()
}

impl Keys {
    pub fn of(request: &Request) -> Self {
        if !request.operation.is_inference() {
            return Self::default();
        }
        let owner = xxh3_64(request.origin.owner.as_bytes());
        let hash = |name: Option<&Name>, numbers: &[u64]| {
            let seed =
                numbers.iter().fold(owner, |seed, number| xxh3_64_with_seed(&number.to_le_bytes(), seed));
            xxh3_64_with_seed(name.map_or(&[], |name| name.as_bytes()), seed)
        };
        let (usage, agent) = (request.bill.usage(), request.origin.agent.as_ref());
        let by_id = |id: &Option<Name>| id.as_ref().map(|id| hash(Some(id), &[]));
        Self {
            response_id: by_id(&request.response_id),
            request_id: by_id(&request.provider_request_id),
            // Some sources count cache writes as fresh input, so only the sum can be compared.
            usage: match usage.total_input().zip(usage.output) {
                Some((input, output)) => Some(hash(agent, &[input, usage.cache_read.unwrap_or(0), output])),
                None => (request.outcome == Outcome::Failed).then(|| hash(agent, &[])),
            },
        }
    }
}
