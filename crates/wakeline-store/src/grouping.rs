//! Finds each new request its session. A stored session that a late fact has unsettled is taken apart, and its
//! requests are placed with the new ones.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use wakeline_analysis::price::PricedRequest;
use wakeline_analysis::session::{self, Former, Grown, IDLE_GAP, Lane, Session, inherit};
use wakeline_core::{Origin, Request, RequestId, SessionId};

use crate::db::{Tx, params};
use crate::declarations::Declaring;
use crate::observations::{Arrival, Changes};
use crate::sources::{Matching, OwnerSources};
use crate::{Result, explorer, facts, requests, sessions};

/// The requests that are in no session for now.
#[derive(Default)]
struct Loose {
    requests: Vec<PricedRequest>,
    /// How those that came out of a session are stored.
    stored: HashMap<RequestId, (Origin, SessionId)>,
    formers: BTreeMap<SessionId, Former>,
    taken_apart: HashMap<SessionId, Session>,
}

pub fn place(
    tx: &mut Tx,
    changes: Changes,
    mut declaring: Declaring<'_>,
    sources: &OwnerSources,
) -> Result<()> {
    amend(tx, &changes.amended)?;
    requests::delete(tx, changes.superseded)?;
    let mut loose = Loose::default();
    let left = changes.arrivals.iter().flat_map(|arrival| arrival.formerly_in.iter().copied());
    loose.take_apart(tx, left.chain(std::mem::take(&mut declaring.unsettled)).collect())?;
    changes.arrivals.into_iter().for_each(|arrival| loose.add(arrival));
    declaring.bequeath(tx, &mut loose.inferences(0))?;

    let (bequeathed, sharing) = (loose.requests.len(), loose.sharing_tags(tx, sources)?);
    loose.take_apart(tx, sharing)?;
    declaring.bequeath(tx, &mut loose.inferences(bequeathed))?;
    inherit::tags(&mut loose.inferences(0));

    let mut runs = loose.runs(tx)?;
    let extinct = session::pass_on_ids(&loose.formers, &mut runs);
    runs.iter_mut().for_each(|run| declaring.tell(&mut run.session));
    let come_or_gone =
        runs.iter().filter(|run| run.is_new || !loose.formers.is_empty()).map(|run| &run.session);
    come_or_gone.chain(loose.taken_apart.values()).for_each(|session| declaring.watch(session));
    loose.store(tx, &runs, &extinct)?;
    declaring.settle(tx)
}

fn amend(tx: &mut Tx, amended: &[(PricedRequest, SessionId)]) -> Result<()> {
    let ids: BTreeSet<_> = amended.iter().map(|(_, session)| *session).collect();
    let mut found: BTreeMap<_, _> =
        sessions::find(tx, ids)?.into_iter().map(|stored| (stored.session.id, stored.session)).collect();
    for (priced, id) in amended {
        found.get_mut(id).into_iter().for_each(|session| session.totals.amend(priced));
    }
    requests::replace(tx, &Vec::from_iter(amended.iter().map(|(priced, session)| (priced, Some(*session)))))?;
    sessions::save(tx, found.values())
}

impl Loose {
    fn take_apart(&mut self, tx: &mut Tx, mut ids: BTreeSet<SessionId>) -> Result<()> {
        ids.retain(|id| !self.formers.contains_key(id));
        for stored in sessions::find(tx, ids)? {
            let (id, mut requests) = (stored.session.id, requests::of_session(tx, stored.session.id)?);
            for PricedRequest { request, .. } in &mut requests {
                self.stored.insert(request.id, (request.origin.clone(), id));
                request.origin.disinherit();
            }
            let members = requests.iter().map(|priced| priced.request.id).collect();
            self.formers.insert(
                id,
                Former { lane: stored.session.lane, edition: stored.watermark, requests: members },
            );
            self.taken_apart.insert(id, stored.session);
            self.requests.extend(requests);
        }
        Ok(())
    }

    fn add(&mut self, Arrival { priced, formerly_in }: Arrival) {
        for id in formerly_in {
            self.formers.entry(id).and_modify(|former| former.requests.push(priced.request.id));
        }
        self.requests.push(priced);
    }

    fn inferences(&mut self, from: usize) -> Vec<&mut Request> {
        let requests = self.requests[from..].iter_mut().map(|priced| &mut priced.request);
        requests.filter(|request| request.operation.is_inference()).collect()
    }

    /// All sessions of the conversations that have both tags and requests that would inherit them.
    fn sharing_tags(&self, tx: &mut Tx, sources: &OwnerSources) -> Result<BTreeSet<SessionId>> {
        let (mut touched, mut giving, mut taking) = (BTreeSet::new(), HashSet::new(), HashSet::new());
        let mut note = |conversation, has_tags: bool, takes_tags: bool| {
            giving.extend(has_tags.then_some(conversation));
            taking.extend(takes_tags.then_some(conversation));
        };
        for PricedRequest { request, .. } in &self.requests {
            let origin = &request.origin;
            if origin.external_session.is_some() && sources.matching(origin.owner) == Matching::ByAllKeys {
                touched.insert(origin.conversation());
                note(origin.conversation(), !origin.tags.is_empty(), inherit::takes_tags(request));
            }
        }
        touched.extend(
            self.taken_apart
                .values()
                .filter(|one| one.external_id.is_some())
                .map(|one| one.lane.conversation),
        );
        let sets = touched.into_iter().map(|conversation| params![conversation]);
        let sql = "SELECT facts FROM sessions WHERE conversation = ?1 AND request_count > 0";
        let mut stored: Vec<Session> = tx.query_each(sql, sets, |row| row.facts(0))?;
        stored
            .iter()
            .for_each(|one| note(one.lane.conversation, !one.tags.is_empty(), one.totals.may_inherit_tags));
        stored
            .retain(|one| giving.contains(&one.lane.conversation) && taking.contains(&one.lane.conversation));
        Ok(stored.into_iter().map(|session| session.id).collect())
    }

    fn runs(&self, tx: &mut Tx) -> Result<Vec<Grown<'_>>> {
        let mut lanes: BTreeMap<Lane, (Vec<Session>, Vec<&PricedRequest>)> = BTreeMap::new();
        for one in self.requests.iter().filter(|one| one.request.operation.is_inference()) {
            lanes.entry(Lane::of(&one.request)).or_default().1.push(one);
        }
        let reaches = lanes.iter().map(|(lane, (_, new))| {
            let from = new.iter().map(|one| one.request.started_at - IDLE_GAP).min();
            let to = new.iter().map(|one| one.request.ended_at + IDLE_GAP).max();
            params![lane.conversation, lane.variant, from, to]
        });
        let sql = "SELECT facts FROM sessions WHERE conversation = ?1 AND variant = ?2 AND ended_at >= ?3 AND started_at <= ?4";
        for existing in tx.query_each(sql, reaches, |row| row.facts::<Session>(0))? {
            if !self.formers.contains_key(&existing.id) {
                lanes.entry(existing.lane).or_default().0.push(existing);
            }
        }
        Ok(lanes
            .into_iter()
            .flat_map(|(lane, (existing, new))| session::place(lane, existing, new))
            .collect())
    }

    /// Writes only what has changed, so that a session which came together as it was keeps its report.
    fn store(&self, tx: &mut Tx, runs: &[Grown<'_>], extinct: &[SessionId]) -> Result<()> {
        let of_no_session = self.requests.iter().filter(|one| !one.request.operation.is_inference());
        let (mut placed, mut changed): (Vec<_>, Vec<_>) =
            (of_no_session.map(|one| (one, None)).collect(), Vec::new());
        for Grown { session, added, .. } in runs {
            let is_as_stored = |one: &PricedRequest| {
                self.stored
                    .get(&one.request.id)
                    .is_some_and(|(origin, id)| (origin, *id) == (&one.request.origin, session.id))
            };
            let before = placed.len();
            placed.extend(added.iter().filter(|one| !is_as_stored(one)).map(|one| (*one, Some(session.id))));
            if placed.len() > before
                || self.taken_apart.get(&session.id).is_none_or(|old| old.totals != session.totals)
            {
                changed.push(session);
            }
        }
        let joins: Vec<_> =
            runs.iter().flat_map(|run| run.absorbed.iter().map(|id| (*id, run.session.id))).collect();
        requests::delete(
            tx,
            placed.iter().map(|(one, _)| one.request.id).filter(|id| self.stored.contains_key(id)),
        )?;
        sessions::join(tx, &joins)?;
        sessions::delete(tx, extinct)?;
        explorer::forget(
            tx,
            changed.iter().map(|session| session.id).filter(|id| self.formers.contains_key(id)),
        )?;
        sessions::save(tx, changed)?;
        facts::reopen_neighbours(tx, runs)?;
        placed.sort_unstable_by_key(|(priced, _)| priced.request.id);
        requests::insert(tx, &placed)
    }
}
