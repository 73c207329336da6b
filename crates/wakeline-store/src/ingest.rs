//! The end of the one write path: a batch of records becomes rows, in one transaction. It is safe to repeat.

use std::collections::{BTreeMap, HashSet};

use wakeline_analysis::price::{PriceBook, PricedRequest};
use wakeline_analysis::session::{self, IDLE_GAP, Lane, Session};
use wakeline_core::{Bill, Limit, Operation, Record, Request, RequestId, RequestLog, SessionId, Terms};

use crate::db::{Tx, packed, params};
use crate::{Result, Store, blocks, mcp_calls, owners, prices, requests, sessions};

impl Store {
    /// Stores `records`, and gives the positions of those that the database rejects. It fails, to be tried
    /// again later, only when the database itself is at fault.
    pub fn ingest(&self, records: &[Record]) -> Result<Vec<usize>> {
        match self.pool.write(|tx| self.store_batch(tx, records)) {
            Err(error) if error.is_rejection() && records.len() > 1 => {
                let (first, second) = records.split_at(records.len() / 2);
                let mut rejected = self.ingest(first)?;
                rejected.extend(self.ingest(second)?.into_iter().map(|position| first.len() + position));
                Ok(rejected)
            }
            Err(error) if error.is_rejection() => {
                tracing::error!("the database rejected a record: {error}");
                Ok(vec![0])
            }
            stored => stored.map(|()| Vec::new()),
        }
    }

    fn store_batch(&self, tx: &mut Tx, records: &[Record]) -> Result<()> {
        let records = &owners::without_deleted(tx, records)?;
        blocks::insert(tx, records)?;
        mcp_calls::insert(tx, records)?;
        let fresh = unseen(tx, records)?;
        if fresh.is_empty() {
            return Ok(());
        }
        let logs = fresh.iter().map(|(request, log)| Ok(params![request.id, packed(log)?]));
        tx.execute_each(
            "INSERT INTO request_logs (id, facts) VALUES (?1, ?2)",
            logs.collect::<Result<Vec<_>>>()?,
        )?;

        let book = self.book_in(tx)?;
        let priced: Vec<_> =
            fresh.iter().map(|(request, _)| book.price(without_fetched_usage(request))).collect();
        let mut placed = place(tx, &priced)?;
        placed.sort_unstable_by_key(|(priced, _)| priced.request.id);
        requests::insert(tx, &placed)?;

        let mut awaits_price = priced.iter().any(PricedRequest::awaits_price);
        for (fetch, _) in fresh.iter().filter(|(request, _)| request.operation == Operation::Retrieve) {
            awaits_price |= settle(tx, &book, fetch)?;
        }
        if awaits_price { prices::note_unpriced(tx, &book) } else { Ok(()) }
    }
}

/// The batch's requests that are not stored yet, each once.
fn unseen<'a>(tx: &mut Tx, records: &'a [Record]) -> Result<Vec<&'a (Request, RequestLog)>> {
    let mut fresh: Vec<_> = records
        .iter()
        .filter_map(|record| if let Record::Request(facts) = record { Some(&**facts) } else { None })
        .collect();
    let ids = fresh.iter().map(|(request, _)| params![request.id]);
    let stored =
        tx.query_each("SELECT id FROM requests WHERE id = ?1", ids, |row| row.id(0, RequestId::from_bytes))?;
    let mut seen: HashSet<_> = stored.into_iter().collect();
    fresh.retain(|(request, _)| seen.insert(request.id));
    Ok(fresh)
}

/// Finds each request its session, and stores the sessions.
fn place<'a>(tx: &mut Tx, priced: &'a [PricedRequest]) -> Result<Vec<requests::Placed<'a>>> {
    let mut lanes: BTreeMap<Lane, (Vec<Session>, Vec<&PricedRequest>)> = BTreeMap::new();
    let mut placed = Vec::with_capacity(priced.len());
    for one in priced {
        if one.request.operation.is_inference() {
            lanes.entry(Lane::of(&one.request)).or_default().1.push(one);
        } else {
            placed.push((one, None));
        }
    }
    let reaches = lanes.iter().map(|(lane, (_, new))| {
        let from = new.iter().map(|one| one.request.started_at - IDLE_GAP).min();
        let to = new.iter().map(|one| one.request.ended_at + IDLE_GAP).max();
        params![lane.conversation, lane.variant, from, to]
    });
    let sql = "SELECT facts FROM sessions WHERE conversation = ?1 AND variant = ?2 AND ended_at >= ?3 AND started_at <= ?4";
    for existing in tx.query_each(sql, reaches, |row| row.facts::<Session>(0))? {
        lanes.entry(existing.lane).or_default().0.push(existing);
    }

    let grown: Vec<_> =
        lanes.into_iter().flat_map(|(lane, (existing, new))| session::place(lane, existing, new)).collect();
    let joins: Vec<_> =
        grown.iter().flat_map(|run| run.absorbed.iter().map(|id| (*id, run.session.id))).collect();
    sessions::join(tx, &joins)?;
    sessions::save(tx, grown.iter().map(|run| &run.session))?;
    placed.extend(grown.iter().flat_map(|run| run.added.iter().map(|one| (*one, Some(run.session.id)))));
    Ok(placed)
}

/// A background response is billed once, to the request that started it, however often it is fetched.
fn without_fetched_usage(request: &Request) -> Request {
    let mut request = request.clone();
    if request.operation == Operation::Retrieve {
        (request.bill.parts, request.bill.reported_cost, request.context_tokens) = (Vec::new(), None, None);
    }
    request
}

/// Gives a fetched result to the request that was waiting for it. Says whether that now awaits a price.
fn settle(tx: &mut Tx, book: &PriceBook, fetch: &Request) -> Result<bool> {
    let waiting = tx.query_one(
        "SELECT facts, session_id FROM requests WHERE owner_id = ?1 AND pending_response = ?2",
        params![fetch.origin.owner, fetch.response_id.as_ref()],
        |row| Ok((row.facts::<PricedRequest>(0)?.request, row.optional_id(1, SessionId::from_bytes)?)),
    )?;
    let Some((started, session)) = waiting else { return Ok(false) };
    let terms = Terms { asked_lifetime: started.bill.terms.asked_lifetime, ..fetch.bill.terms.clone() };
    let priced = book.price(Request {
        outcome: fetch.outcome,
        finish: fetch.finish,
        context_tokens: fetch.context_tokens,
        limits: (started.limits - Limit::ResponsePending - Limit::UsageMissing) | fetch.limits,
        bill: Bill {
            billing: started.bill.billing,
            catalog: started.bill.catalog.clone(),
            terms,
            ..fetch.bill.clone()
        },
        ..started
    });
    requests::replace(tx, &[(&priced, session)])?;
    sessions::retotal(tx, &[(&priced, session)])?;
    Ok(priced.awaits_price())
}
