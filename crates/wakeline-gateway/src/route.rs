//! Chooses the providers to try for a request, in order.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use quick_cache::sync::Cache;
use wakeline_core::{ConversationId, Name, Operation, Request, Time};

use crate::refusal::Refusal;
use crate::target::Target;
use crate::{Provider, ProviderKind, Settings};

/// After this long a provider's prompt cache is most likely gone, and with it the reason to stay.
const STAY: Duration = Duration::from_secs(60 * 60);
const REMEMBERED_DETOURS: usize = 20_000;

#[derive(Clone, Copy)]
pub struct Hop<'a> {
    pub provider: &'a Provider,
    pub upstream_model: Option<&'a str>,
    pub priced_as: Option<&'a Name>,
    /// Its place among the model's routes.
    position: usize,
}

pub struct Router {
    /// Conversations that a later route served, which now holds their prompt cache.
    detours: Cache<(ConversationId, Name), (usize, Time)>,
}

impl Default for Router {
    fn default() -> Self {
        Self { detours: Cache::new(REMEMBERED_DETOURS) }
    }
}

impl Router {
    /// Never empty.
    pub fn plan<'a>(
        &self,
        settings: &'a Settings,
        target: &Target<'_>,
        dialect: ProviderKind,
        request: &Request,
    ) -> Result<Vec<Hop<'a>>, Refusal> {
        let named = |id: &str| {
            settings.providers.iter().find(|p| *p.id == *id).ok_or(Refusal::UnknownProvider(id.into()))
        };
        let chosen = target.provider.map(named).transpose()?;
        let serves = |provider: &Provider| {
            // Bedrock has Claude's messages and token counts, but none of Anthropic's other endpoints.
            let is_bridged = provider.kind == ProviderKind::Bedrock && dialect != ProviderKind::Bedrock;
            let has_endpoint = !is_bridged || target.kind.is_some();
            let speaks = provider.kind.serves(dialect) || (chosen.is_some() && target.kind.is_none());
            has_endpoint && speaks && chosen.is_none_or(|chosen| chosen.id == provider.id)
        };
        let routes = request.model.as_ref().and_then(|model| settings.routes.get(model));
        let mut hops: Vec<_> = (0..)
            .zip(routes.into_iter().flatten())
            .map(|(position, route)| Hop {
                provider: &settings.providers[route.provider],
                upstream_model: route.upstream_model.as_deref(),
                priced_as: route.priced_as.as_ref(),
                position,
            })
            .filter(|hop| serves(hop.provider))
            .collect();
        if hops.is_empty() {
            let able = || settings.providers.iter().filter(|provider| serves(provider));
            let provider =
                able().find(|p| p.kind == dialect).or(able().next()).ok_or(Refusal::NoProvider(dialect))?;
            hops.push(Hop { provider, upstream_model: None, priced_as: None, position: 0 });
        }

        let first = hops[0].provider;
        if request.operation == Operation::Other {
            hops.truncate(1);
            if first.holds_credential() {
                return Err(Refusal::Unaccountable(first.id.clone()));
            }
        }
        // The client's own credential was meant for the first host, and goes to no other.
        hops.retain(|hop| {
            hop.provider.holds_credential() || hop.provider.base_url.origin == first.base_url.origin
        });
        if hops.len() > 1
            && let Some((position, until)) = detour_key(request).and_then(|key| self.detours.get(&key))
            && request.started_at < until
        {
            hops.sort_by_key(|hop| hop.position != position);
        }
        Ok(hops)
    }

    /// `key` is the request's [`detour_key`], from before a route changed its model.
    pub fn note_served(&self, key: (ConversationId, Name), hop: &Hop<'_>, now: Time) {
        if hop.position == 0 {
            self.detours.remove(&key);
        } else {
            self.detours.insert(key, (hop.position, now + STAY));
        }
    }
}

pub fn detour_key(request: &Request) -> Option<(ConversationId, Name)> {
    Some((request.origin.conversation(), request.model.clone()?))
}

/// Whether another route might do better.
pub fn is_retryable(status: StatusCode, headers: &HeaderMap) -> bool {
    match headers.get("x-should-retry").map(|value| value.as_bytes()) {
        _ if status.is_success() => false,
        Some(b"true") => true,
        Some(b"false") => false,
        _ => status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429),
    }
}
