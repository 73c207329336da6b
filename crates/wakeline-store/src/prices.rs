//! The stored price catalog, and pricing stored requests again.

use std::sync::Arc;

use wakeline_analysis::price::{Catalog, PriceBook, PricedRequest};
use wakeline_core::{RequestId, SessionId, Time};

use crate::db::{Tx, params};
use crate::{Error, Result, Store, requests, sessions, settings};

const CATALOG: &str = "catalog";
const CATALOG_DATE: &str = "catalog_date";
/// The edition of the price book that every unpriced request has been tried against.
const TRIED_EDITION: &str = "tried_price_edition";
/// The source is not stored, since a path or a URL can be private.
const REFRESHED: &str = "refreshed";

impl Store {
    pub fn price_book(&self) -> Result<Arc<PriceBook>> {
        self.pool.read(|tx| self.book_in(tx))
    }

    /// Replaces the refreshed catalog for every process on this database. The caller has checked `json`.
    pub fn save_catalog(&self, json: &str, date: Time) -> Result<()> {
        self.pool.write(|tx| {
            settings::set(tx, CATALOG, json).and_then(|()| settings::set(tx, CATALOG_DATE, &date.to_string()))
        })
    }

    /// Prices the requests that had no price, if prices changed since they were tried. Gives how many it priced.
    pub fn price_waiting(&self) -> Result<u64> {
        let (book, tried) =
            self.pool.read(|tx| Ok((self.book_in(tx)?, settings::get(tx, TRIED_EDITION)?)))?;
        if tried.is_none_or(|tried| tried == book.edition()) {
            return Ok(0);
        }
        let sql = "SELECT facts, session_id FROM requests WHERE awaits_price = 1 AND id > ?1 ORDER BY id LIMIT 2000";
        let changed = self.quote_again(&book, sql, RequestId::default())?;
        self.pool.write(|tx| settings::set(tx, TRIED_EDITION, &book.edition()))?;
        Ok(changed)
    }

    /// Prices every request from `since` on with today's price book. Gives how many changed.
    pub fn reprice(&self, since: Time) -> Result<u64> {
        let sql = "SELECT facts, session_id FROM requests WHERE id > ?1 ORDER BY id LIMIT 2000";
        let book = self.price_book()?;
        let changed = self.quote_again(&book, sql, RequestId::before_all_at(since))?;
        self.pool.write(|tx| note_unpriced(tx, &book))?;
        Ok(changed)
    }

    pub(crate) fn book_in(&self, tx: &mut Tx) -> Result<Arc<PriceBook>> {
        let stamp = settings::get(tx, CATALOG_DATE)?;
        let mut cached = self.book.lock();
        if let Some((_, book)) = cached.as_ref().filter(|(built_with, _)| *built_with == stamp) {
            return Ok(book.clone());
        }
        let refreshed = match stamp.as_ref().zip(settings::get(tx, CATALOG)?) {
            Some((date, json)) => {
                let date = date.parse().map_err(Error::encoding)?;
                Some(Catalog::parse(&json, REFRESHED.into(), date).map_err(Error::encoding)?)
            }
            None => None,
        };
        Ok(cached.insert((stamp, Arc::new(PriceBook::new(self.terms.clone(), refreshed)))).1.clone())
    }

    /// Works through `sql`'s rows in short transactions, so that ingest gets its turns.
    fn quote_again(&self, book: &PriceBook, sql: &str, mut after: RequestId) -> Result<u64> {
        let mut changed = 0;
        while let Some((last, count)) = self.pool.write(|tx| quote_batch(tx, book, sql, after))? {
            (after, changed) = (last, changed + count);
        }
        Ok(changed)
    }
}

/// The last id of the batch and the number that changed; `None` when no rows are left.
fn quote_batch(
    tx: &mut Tx,
    book: &PriceBook,
    sql: &str,
    after: RequestId,
) -> Result<Option<(RequestId, u64)>> {
    let rows = tx.query(sql, params![after], |row| {
        Ok((row.facts::<PricedRequest>(0)?, row.optional_id(1, SessionId::from_bytes)?))
    })?;
    let Some(last) = rows.last().map(|(priced, _)| priced.request.id) else { return Ok(None) };
    let requoted: Vec<_> = rows
        .into_iter()
        .map(|(old, session)| (old.quote, book.price(old.request), session))
        .filter(|(old, new, _)| *old != new.quote)
        .collect();
    let placed: Vec<_> = requoted.iter().map(|(_, priced, session)| (priced, *session)).collect();
    requests::replace(tx, &placed)?;
    sessions::retotal(tx, &placed)?;
    Ok(Some((last, placed.len() as u64)))
}

/// Notes that `book` left a request unpriced. A process with other prices will then try it again.
pub fn note_unpriced(tx: &mut Tx, book: &PriceBook) -> Result<()> {
    match settings::get(tx, TRIED_EDITION)? {
        None => settings::set(tx, TRIED_EDITION, &book.edition()),
        Some(tried) if tried != book.edition() => settings::set(tx, TRIED_EDITION, "mixed"),
        Some(_) => Ok(()),
    }
}
