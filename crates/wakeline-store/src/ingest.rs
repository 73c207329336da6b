//! The end of the one write path: a batch of records becomes rows, in one transaction. It is safe to repeat.

use wakeline_analysis::price::{PriceBook, PricedRequest};
use wakeline_core::{Bill, Limit, Record, Request, SessionId, Terms};

use crate::db::{Tx, params};
use crate::declarations::Declaring;
use crate::sources::OwnerSources;
use crate::{
    Result, Store, blocks, grouping, halves, mcp_calls, observations, owners, prices, reported_calls,
    requests, sessions, sub_agents,
};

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

    pub(crate) fn store_batch(&self, tx: &mut Tx, records: &[Record]) -> Result<()> {
        let records = &owners::without_deleted(tx, records)?;
        let records = &sub_agents::under_roots(tx, records)?;
        blocks::insert(tx, records)?;
        mcp_calls::insert(tx, records)?;
        reported_calls::insert(tx, records)?;
        let (sources, book) = (OwnerSources::after(tx, records)?, self.book_in(tx)?);
        let declaring = Declaring::store(tx, records, &sources)?;
        let mut changes = observations::merge(tx, records, &sources, &book)?;
        let mut awaits_price = changes.arrivals.iter().any(|arrival| arrival.priced.awaits_price());
        let mut fetches =
            halves::fetches_of(tx, changes.arrivals.iter().map(|arrival| &arrival.priced.request))?;
        fetches.append(&mut changes.fetches);
        grouping::place(tx, changes, declaring, &sources)?;
        for fetch in &fetches {
            awaits_price |= settle(tx, &book, fetch)?;
        }
        if awaits_price { prices::note_unpriced(tx, &book) } else { Ok(()) }
    }
}

/// Gives a fetched result to the request that was waiting for it. Says whether that now awaits a price.
fn settle(tx: &mut Tx, book: &PriceBook, fetch: &Request) -> Result<bool> {
    let waiting = tx.query_one(
        "SELECT facts, session_id FROM requests WHERE owner_id = ?1 AND pending_response = ?2",
        params![fetch.origin.owner, fetch.response_id.as_ref()],
        |row| Ok((row.facts::<PricedRequest>(0)?.request, row.optional_id(1, SessionId::from_bytes)?)),
    )?;
    let Some((started, session)) = waiting else { return halves::keep_fetch(tx, fetch).map(|()| false) };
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
        observed: Vec::new(),
        ..started
    });
    requests::replace(tx, &[(&priced, session)])?;
    sessions::retotal(tx, &[(&priced, session)])?;
    Ok(priced.awaits_price())
}
