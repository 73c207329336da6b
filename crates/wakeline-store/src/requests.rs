//! Rows of the `requests` table.

use wakeline_analysis::price::PricedRequest;
use wakeline_core::{Limit, RequestId, SessionId};

use crate::budgets::uses;
use crate::db::{Param, Tx, packed, params};
use crate::sources::OwnerSources;
use crate::{Result, bulk, request_logs, spend};

/// A request, and the session that it belongs to.
pub type Placed<'a> = (&'a PricedRequest, Option<SessionId>);

const TABLE: &str = "
    requests (id, session_id, owner_id, agent, started_at, model, outcome, awaits_price, pending_response, facts,
        ended_at, response_key, request_key, usage_key)";

pub fn insert(tx: &mut Tx, requests: &[Placed<'_>]) -> Result<()> {
    count(tx, requests.iter().map(|(priced, _)| *priced), 1)?;
    let sources = OwnerSources::of(tx, requests.iter().map(|(priced, _)| priced.request.origin.owner))?;
    requests.chunks(512).try_for_each(|chunk| {
        bulk::insert(
            tx,
            TABLE,
            "",
            chunk.iter().map(|one| columns(*one, &sources)).collect::<Result<Vec<_>>>()?,
        )
    })
}

pub fn replace(tx: &mut Tx, requests: &[Placed<'_>]) -> Result<()> {
    delete(tx, requests.iter().map(|(priced, _)| priced.request.id))?;
    insert(tx, requests)
}

/// Takes them out of the spend too, which retention does not.
pub fn delete(tx: &mut Tx, ids: impl IntoIterator<Item = RequestId>) -> Result<()> {
    let sets = ids.into_iter().map(|id| params![id]);
    let old: Vec<PricedRequest> =
        tx.query_each("DELETE FROM requests WHERE id = ?1 RETURNING facts", sets, |row| row.facts(0))?;
    count(tx, old.iter(), -1)
}

/// Adds requests to all sums, or with a `sign` of -1 takes them out.
fn count<'a>(
    tx: &mut Tx,
    requests: impl Iterator<Item = &'a PricedRequest> + Clone,
    sign: i64,
) -> Result<()> {
    request_logs::counts::add(tx, requests.clone(), sign)?;
    uses::count(tx, requests.clone(), sign)?;
    spend::count(tx, requests, sign)
}

/// In order of start.
pub fn of_session(tx: &mut Tx, session: SessionId) -> Result<Vec<PricedRequest>> {
    let mut requests: Vec<PricedRequest> =
        tx.query("SELECT facts FROM requests WHERE session_id = ?1", params![session], |row| row.facts(0))?;
    requests.sort_by_cached_key(|priced| (priced.request.started_at, priced.request.id));
    Ok(requests)
}

fn columns<'a>((priced, session): Placed<'a>, sources: &OwnerSources) -> Result<[Param<'a>; 14]> {
    let request = &priced.request;
    let [response_key, request_key, usage_key] = sources.stored_keys(request);
    Ok(params![
        request.id,
        session,
        request.origin.owner,
        request.origin.agent.as_ref(),
        request.started_at,
        request.model.as_ref(),
        <&str>::from(request.outcome),
        priced.awaits_price(),
        request.response_id.as_ref().filter(|_| request.limits.contains(Limit::ResponsePending)),
        packed(priced)?,
        request.ended_at,
        response_key,
        request_key,
        usage_key,
    ])
}
