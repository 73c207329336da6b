//! Merges a batch's requests with the stored ones that may be the same, and works out what that changes.

mod search;

use std::collections::{BTreeSet, HashMap, HashSet};

use wakeline_analysis::merge::{self, Observation, observation_ids};
use wakeline_analysis::price::{PriceBook, PricedRequest};
use wakeline_analysis::session::Totals;
use wakeline_core::{Inherited, Operation, Record, Request, RequestId, RequestLog, SessionId, Source};

use self::search::Stored;
use crate::db::{Tx, packed, params};
use crate::sources::{Matching, OwnerSources};
use crate::{Result, bulk};

#[derive(Default)]
pub struct Changes {
    /// Requests that need a session.
    pub arrivals: Vec<Arrival>,
    /// Stored requests whose place an arrival takes.
    pub superseded: Vec<RequestId>,
    /// Stored requests that more is known of, and that stay where they are.
    pub amended: Vec<(PricedRequest, SessionId)>,
    /// Fetched results of background responses, with their usage.
    pub fetches: Vec<Request>,
}

pub struct Arrival {
    pub priced: PricedRequest,
    /// The sessions of the requests that it supersedes.
    pub formerly_in: Vec<SessionId>,
}

/// Also stores the logs.
pub fn merge(tx: &mut Tx, records: &[Record], sources: &OwnerSources, book: &PriceBook) -> Result<Changes> {
    let (plain, matchable): (Vec<_>, Vec<_>) = unseen(tx, records)?
        .into_iter()
        .partition(|(request, _)| sources.matching(request.origin.owner) == Matching::Never);
    let stored = search::related(tx, matchable.iter().map(|(request, _)| request), sources)?;
    let stored_parts: Vec<_> = stored.values().flat_map(|one| one.merged.parts()).collect();
    let all = stored_parts.iter().map(|one| &one.request).chain(matchable.iter().map(|(request, _)| request));
    let is_alone = merge::have_no_match(all).split_off(stored_parts.len());

    let (mut changes, mut logs, mut fresh) = (Changes::default(), Vec::new(), Vec::new());
    for ((request, log), is_alone) in
        plain.into_iter().map(|one| (one, true)).chain(matchable.into_iter().zip(is_alone))
    {
        if is_alone && request.observed.is_empty() && log.observed.is_empty() {
            logs.push(params![request.id, packed(log)?]);
            changes.arrive(request.clone(), &[], book);
        } else {
            fresh.push(Observation {
                request: Request { observed: Vec::new(), ..request.clone() },
                log: Some(RequestLog { observed: Vec::new(), ..log.clone() }),
            });
        }
    }
    let holders: HashMap<_, _> = stored
        .values()
        .flat_map(|one| observation_ids(&one.merged.request).map(move |id| (id, one)))
        .collect();
    // An upload chooses its own ids, and must not be able to replace another's request, or the gateway's.
    fresh.retain(|one| {
        holders.get(&one.request.id).is_none_or(|holder| holder.may_be_updated_by(&one.request))
    });
    let mut superseded = BTreeSet::new();
    for merged in merge::merge(stored_parts.into_iter().chain(fresh)) {
        let mut formers: Vec<_> =
            observation_ids(&merged.request).filter_map(|id| holders.get(&id).copied()).collect();
        formers.dedup_by_key(|former| former.merged.request.id);
        if matches!(formers[..], [only] if only.merged.parts() == merged.parts()) {
            continue;
        }
        superseded.extend(formers.iter().map(|former| former.merged.request.id));
        if let Some(log) = &merged.log {
            logs.push(params![merged.request.id, packed(log)?]);
        }
        changes.arrive(merged.request, &formers, book);
    }
    tx.execute_each("DELETE FROM request_logs WHERE id = ?1", superseded.iter().map(|id| params![*id]))?;
    bulk::insert(tx, "request_logs (id, facts)", "", logs)?;
    changes.amended.iter().for_each(|(priced, _)| _ = superseded.remove(&priced.request.id));
    Ok(Changes { superseded: superseded.into_iter().collect(), ..changes })
}

impl Changes {
    fn arrive(&mut self, mut request: Request, formers: &[&Stored], book: &PriceBook) {
        // A background response is billed once, to the request that started it, however often it is fetched.
        if request.operation == Operation::Retrieve {
            self.fetches.push(request.clone());
            (request.bill.parts, request.bill.reported_cost, request.context_tokens) =
                (Vec::new(), None, None);
        }
        // A request that was priced keeps its rates.
        let priced = match formers.iter().find(|former| former.is_priced_like(&request)) {
            Some(former) => PricedRequest::new(request, former.quote.clone()),
            None => book.price(request),
        };
        match formers.first().filter(|_| formers.len() == 1).and_then(|only| only.amended_to(&priced)) {
            Some(amended) => self.amended.push(amended),
            None => {
                let formerly_in = formers.iter().filter_map(|former| former.session).collect();
                self.arrivals.push(Arrival { priced, formerly_in });
            }
        }
    }
}

impl Stored {
    fn may_be_updated_by(&self, request: &Request) -> bool {
        let is_earlier_version = |part: &Observation| {
            (part.request.id, part.request.origin.owner, part.request.sources)
                == (request.id, request.origin.owner, request.sources)
        };
        self.merged.parts().iter().any(is_earlier_version)
    }

    fn is_priced_like(&self, request: &Request) -> bool {
        let old = &self.merged.request;
        let counts = |request: &Request| (request.bill.usage().total_input(), request.bill.parts.len());
        (old.id, &old.model, &old.bill.terms, counts(old))
            == (request.id, &request.model, &request.bill.terms, counts(request))
            && self.quote.limits.is_empty()
    }

    /// `new` with all that this one inherited, if that is sure to leave it in its session with the same totals.
    fn amended_to(&self, new: &PricedRequest) -> Option<(PricedRequest, SessionId)> {
        let old = PricedRequest { request: self.merged.request.clone(), quote: self.quote.clone() };
        let (before, mut new) = (&old.request.origin, new.clone());
        let keeps_parts =
            observation_ids(&old.request).all(|id| observation_ids(&new.request).any(|kept| kept == id));
        let is_same_lane = old.request.id == new.request.id
            && before.observed_conversation() == new.request.origin.conversation()
            && old.request.sources.contains(Source::Gateway) == new.request.sources.contains(Source::Gateway);
        let origin = &mut new.request.origin;
        if origin.project.is_some() && before.inherited.contains(Inherited::Project) {
            return None;
        }
        origin.project = origin.project.take().or(before.project.clone());
        (origin.external_session, origin.tags) = (before.external_session.clone(), before.tags.clone());
        origin.inherited = before.inherited;
        (keeps_parts && is_same_lane && Totals::count_alike(&old, &new)).then_some((new, self.session?))
    }
}

/// The batch's requests, without those of the gateway that are stored already: they never change.
fn unseen<'a>(tx: &mut Tx, records: &'a [Record]) -> Result<Vec<&'a (Request, RequestLog)>> {
    let mut fresh: Vec<_> = records
        .iter()
        .filter_map(|record| if let Record::Request(facts) = record { Some(&**facts) } else { None })
        .collect();
    let is_final = |request: &Request| (request.sources - Source::Gateway).is_empty();
    let ids = fresh.iter().filter(|(request, _)| is_final(request)).map(|(request, _)| params![request.id]);
    let stored =
        tx.query_each("SELECT id FROM requests WHERE id = ?1", ids, |row| row.id(0, RequestId::from_bytes))?;
    let mut seen: HashSet<_> = stored.into_iter().collect();
    fresh.retain(|(request, _)| !is_final(request) || seen.insert(request.id));
    Ok(fresh)
}
