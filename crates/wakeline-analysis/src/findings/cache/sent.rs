//! A request as a prompt cache sees it.

use std::collections::BTreeMap;
use std::time::Duration;

use wakeline_core::{
    Caching, Lifetime, Limit, Name, Operation, Outcome, Purpose, Request, RequestLog, Time, Tips,
};

use crate::findings::Basis;
use crate::findings::history::{Histories, Place};
use crate::findings::purse::prompt_part;
use crate::price::PricedRequest;
use crate::report::{CacheProfile, Policy};

/// OpenAI's automatic cache keeps whole steps of this many tokens.
const STEP: u64 = 128;

/// How each provider and model of a session caches, by its profile and by its counts.
pub struct Routes<'a>(BTreeMap<(&'a Name, Option<&'a Name>), Route>);

pub struct Route {
    pub profile: CacheProfile,
    /// A server with no cache reports zeros too.
    has_cache: bool,
    reports_writes: bool,
    reads_whole_steps: bool,
}

pub struct Sent<'a> {
    pub request: &'a Request,
    pub log: Option<&'a RequestLog>,
    pub route: &'a Route,
    pub size: u64,
    pub read: u64,
    pub written: u64,
    /// `None` when the history was not seen whole.
    pub history: Option<Place>,
    pub text_bytes: Option<u64>,
    pub lifetime: Option<Lifetime>,
    /// It belongs to an earlier session.
    pub is_inherited: bool,
}

impl<'a> Routes<'a> {
    pub fn of(requests: impl Iterator<Item = &'a PricedRequest>, policy: &Policy) -> Self {
        let mut routes = BTreeMap::new();
        for priced in requests {
            let request = &priced.request;
            let Some((_, part)) = prompt_part(request) else { continue };
            let route = routes.entry((&request.provider, request.model.as_ref())).or_insert_with(|| {
                let profile = policy.cache_profile(request);
                // A self-hosted server falls under the profile of the provider whose protocol it speaks.
                let is_known = profile.minimum_tokens.is_some() || profile.default_lifetime.is_some();
                Route {
                    has_cache: is_known && !priced.awaits_price(),
                    reports_writes: !matches!(
                        request.operation,
                        Operation::Chat
                            | Operation::Responses
                            | Operation::Compact
                            | Operation::GenerateContent
                    ),
                    reads_whole_steps: request.operation != Operation::GenerateContent,
                    profile,
                }
            });
            let [read, written] = [part.usage.cache_read, part.usage.cache_write].map(|n| n.unwrap_or(0));
            route.has_cache |= read > 0 || written > 0;
            route.reports_writes |= written > 0;
            route.reads_whole_steps &= read % STEP == 0;
        }
        Self(routes)
    }
}

/// A transcript that lacks a compaction's own request marks the one after it.
pub fn follows_a_summary(request: &Request) -> bool {
    request.compacted && request.limits.contains(Limit::PromptPartial)
}

impl<'a> Sent<'a> {
    /// `None` for a side request, and when the counts do not say how one prompt met the cache.
    pub fn of<'b: 'a>(
        priced: &'b PricedRequest,
        log: Option<&'b RequestLog>,
        routes: &'a Routes<'b>,
        histories: &mut Histories<'_>,
    ) -> Option<Self> {
        let request = &priced.request;
        let is_one_prompt =
            request.context_tokens.is_some() && (!request.compacted || follows_a_summary(request));
        let (_, part) =
            prompt_part(request).filter(|_| is_one_prompt && request.origin.purpose != Purpose::Side)?;
        let split = part.lifetimes.unwrap_or_default();
        let shortest = [
            (split.five_minutes, Lifetime::FiveMinutes),
            (split.thirty_minutes, Lifetime::ThirtyMinutes),
            (split.one_hour, Lifetime::OneHour),
            (split.twelve_hours, Lifetime::TwelveHours),
        ]
        .into_iter()
        .find_map(|(tokens, lifetime)| (tokens > 0).then_some(lifetime));
        let is_whole = request.limits.is_disjoint(Limit::HistoryHeldByProvider | Limit::PromptPartial);
        let tips = log.and_then(|log| log.tips).filter(|_| is_whole);
        Some(Self {
            request,
            log,
            route: routes.0.get(&(&request.provider, request.model.as_ref()))?,
            size: part.usage.total_input()?,
            read: part.usage.cache_read?,
            written: part.usage.cache_write.unwrap_or(0),
            history: tips.and_then(|tips| histories.place(tips.history)),
            text_bytes: None,
            lifetime: shortest.or(request.bill.terms.asked_lifetime),
            is_inherited: false,
        })
    }

    pub fn tips(&self) -> Option<Tips> {
        self.log?.tips
    }

    pub fn caching(&self) -> Option<&'a Caching> {
        self.log?.caching.as_ref()
    }

    /// How many messages come up to its last cache marker; `None` when the provider chooses.
    pub fn marked(&self) -> Option<u64> {
        self.caching()?.marked_history
    }

    /// What it writes can be read only once its answer has begun.
    pub fn cached_at(&self) -> Time {
        let first_byte = self.log.and_then(|log| log.first_byte_ms);
        first_byte.map_or(self.request.ended_at, |ms| self.request.started_at + Duration::from_millis(ms))
    }

    /// The most that it could have read.
    pub fn cacheable(&self) -> u64 {
        match self.written {
            0 if self.caches_silently() && self.route.reads_whole_steps => self.size / STEP * STEP,
            0 => self.size,
            written => self.read + written,
        }
    }

    /// The tokens that a request which goes on from this one should read.
    pub fn left_in_cache(&self, histories: &Histories<'_>) -> Option<(u64, Basis)> {
        let counted = self.read + self.written;
        if self.request.outcome == Outcome::Failed {
            // Whether its writes were kept is not known.
            return Some((self.read, Basis::Measured));
        }
        if self.caches_silently() {
            return self.route.has_cache.then(|| (self.cacheable(), Basis::Measured));
        }
        if counted > 0 {
            return Some((counted, Basis::Measured));
        }
        // It asked for a cache and got none.
        self.caching().filter(|caching| caching.requested && self.route.has_cache)?;
        match self.marked().zip(self.history).filter(|(marked, all)| *marked < histories[*all].messages) {
            Some((marked, all)) => {
                Some((self.tokens_up_to(histories.cut(all, marked), histories)?, Basis::Estimated))
            }
            None => Some((self.size, Basis::Measured)),
        }
    }

    /// An estimate of its prompt as far as this part of its history.
    pub fn tokens_up_to(&self, start: Place, histories: &Histories<'_>) -> Option<u64> {
        let (all, rest) =
            (self.text_bytes?, histories[self.history?].text_bytes - histories[start].text_bytes);
        let tokens =
            (u128::from(self.size) * u128::from(all.saturating_sub(rest))).checked_div(all.into())?;
        Some(tokens as u64)
    }

    /// The provider caches the whole prompt, and does not say so.
    fn caches_silently(&self) -> bool {
        !self.route.reports_writes && self.marked().is_none()
    }
}
