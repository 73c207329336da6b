//! Finds the stored requests that share an id or a key with new ones, and those that share one with them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use wakeline_analysis::merge::{MATCH_WITHIN, Observation, is_bare_failure};
use wakeline_analysis::price::{PricedRequest, Quote};
use wakeline_core::{Request, RequestId, SessionId, Source, Time};

use crate::Result;
use crate::db::{Param, Tx, params};
use crate::sources::{Matching, OwnerSources};

/// A match can lead to another. Only a long run of equal requests leads further than this.
const MAX_ROUNDS: usize = 6;

pub struct Stored {
    pub merged: Observation,
    pub quote: Quote,
    pub session: Option<SessionId>,
}

struct Search<'a> {
    sources: &'a OwnerSources,
    /// Each key that was looked up, with its column and, for usage, its time.
    asked: HashSet<(usize, i64, Time)>,
    seen: HashSet<RequestId>,
}

pub fn related<'a>(
    tx: &mut Tx,
    fresh: impl Iterator<Item = &'a Request> + Clone,
    sources: &OwnerSources,
) -> Result<BTreeMap<RequestId, Stored>> {
    let mut search = Search { sources, asked: HashSet::new(), seen: HashSet::new() };
    let repeatable = fresh.clone().filter(|request| request.sources != Source::Gateway);
    let mut found = search.find(tx, "r.id = ?1", repeatable.map(|request| params![request.id]))?;
    found.extend(search.by_keys(tx, fresh)?);
    let mut searched = 0;
    for _ in 1..MAX_ROUNDS {
        let from = std::mem::replace(&mut searched, found.len());
        found.extend(search.by_keys(tx, found[from..].iter().map(|one| &one.merged.request))?);
    }
    Ok(found.into_iter().map(|one| (one.merged.request.id, one)).collect())
}

impl Search<'_> {
    fn by_keys<'r>(
        &mut self,
        tx: &mut Tx,
        requests: impl Iterator<Item = &'r Request>,
    ) -> Result<Vec<Stored>> {
        let mut wanted: [Vec<_>; 3] = Default::default();
        let mut failures = BTreeSet::new();
        for request in requests {
            let seeks_gateway = request.sources != Source::Gateway
                && self.sources.matching(request.origin.owner) == Matching::ByAllKeys;
            for is_gateway_only in [false].into_iter().chain(seeks_gateway.then_some(true)) {
                let times = [Time::default(), Time::default(), request.ended_at];
                let keys = self.sources.keys(request, is_gateway_only);
                let failure =
                    keys[2].filter(|_| is_bare_failure(request) && request.origin.external_session.is_some());
                failures.extend(failure.map(|key| (key, request.origin.conversation())));
                for (column, key) in keys.into_iter().enumerate() {
                    let key = key.filter(|key| self.asked.insert((column, *key, times[column])));
                    wanted[column].extend(key.map(|key| (key, times[column])));
                }
            }
        }
        let [responses, requests, usages] = wanted.map(Vec::into_iter);
        let near = usages.map(|(key, at)| params![key, at - MATCH_WITHIN, at + MATCH_WITHIN]);
        // The limits bound the work where a server repeats one id, or a load test one request.
        let mut found =
            self.find(tx, "r.response_key = ?1 LIMIT 16", responses.map(|(key, _)| params![key]))?;
        found.extend(self.find(tx, "r.request_key = ?1 LIMIT 16", requests.map(|(key, _)| params![key]))?);
        found.extend(self.find(tx, "r.usage_key = ?1 AND r.ended_at BETWEEN ?2 AND ?3 LIMIT 256", near)?);
        let within = "r.usage_key = ?1 AND r.session_id IN (SELECT id FROM sessions WHERE conversation = ?2) LIMIT 256";
        found.extend(self.find(tx, within, failures.into_iter().map(|(key, id)| params![key, id]))?);
        Ok(found)
    }

    fn find<'p, P: AsRef<[Param<'p>]>>(
        &mut self,
        tx: &mut Tx,
        condition: &str,
        sets: impl Iterator<Item = P>,
    ) -> Result<Vec<Stored>> {
        let sql = format!("SELECT r.id FROM requests r WHERE {condition}");
        let mut ids = tx.query_each(&sql, sets, |row| row.id(0, RequestId::from_bytes))?;
        ids.retain(|id| self.seen.insert(*id));
        let sql = "SELECT r.facts, l.facts, r.session_id FROM requests r LEFT JOIN request_logs l ON l.id = r.id WHERE r.id = ?1";
        tx.query_each(sql, ids.into_iter().map(|id| params![id]), |row| {
            let PricedRequest { request, quote } = row.facts(0)?;
            let merged = Observation { request, log: row.optional_facts(1)? };
            Ok(Stored { merged, quote, session: row.optional_id(2, SessionId::from_bytes)? })
        })
    }
}
