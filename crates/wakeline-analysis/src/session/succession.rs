//! When sessions are taken apart and their requests placed again, their ids must go on leading somewhere.

use std::collections::{BTreeMap, HashMap};

use wakeline_core::{RequestId, SessionId};

use super::{Grown, Lane};

/// A session that was taken apart.
pub struct Former {
    pub lane: Lane,
    /// Differs each time that the same session is taken apart.
    pub edition: i64,
    /// Its requests, or those that took their place.
    pub requests: Vec<RequestId>,
}

/// Passes each former id to the run that has most of its requests, if possible in the same lane. Gives the ids
/// that have no heir.
pub fn pass_on_ids(formers: &BTreeMap<SessionId, Former>, runs: &mut [Grown<'_>]) -> Vec<SessionId> {
    if formers.is_empty() {
        return Vec::new();
    }
    let run_of: HashMap<_, _> = (0..)
        .zip(runs.iter())
        .flat_map(|(index, run)| run.added.iter().map(move |priced| (priced.request.id, index)))
        .collect();
    let (mut extinct, mut offshoots) = (Vec::new(), BTreeMap::new());
    for (id, former) in formers {
        let mut shares = BTreeMap::<usize, usize>::new();
        for index in former.requests.iter().filter_map(|request| run_of.get(request)) {
            *shares.entry(*index).or_default() += 1;
            offshoots.insert(*index, (*id, former.edition));
        }
        let claim = |(index, count): &(usize, usize)| (runs[*index].session.lane == former.lane, *count);
        match shares.into_iter().rev().max_by_key(claim) {
            Some((heir, _)) => runs[heir].take_id(*id),
            None => extinct.push(*id),
        }
    }
    // The id that a request once opened may still be in use.
    for (index, (parent, edition)) in offshoots {
        let run = &mut runs[index];
        if run.is_new {
            run.session.id = run.session.id.split_from(parent, edition, run.session.totals.started_at);
        }
    }
    extinct
}
