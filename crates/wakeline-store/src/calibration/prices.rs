//! Totals for a provider, and the comparisons made with them.

use wakeline_analysis::calibration::{Ledger, Period, PriceComparison};
use wakeline_analysis::price::PricedRequest;
use wakeline_core::{Name, RequestId};

use crate::db::{packed, params};
use crate::{Result, Store};

impl Store {
    /// Reads the requests themselves, a batch at a time: no column tells that a cost is only a part.
    pub fn ledger(&self, provider: &Name, period: Period) -> Result<Ledger> {
        let sql = "SELECT id, facts FROM requests WHERE id > ?1 AND id < ?2 AND provider = ?3 ORDER BY id LIMIT 5000";
        let ((mut after, end), mut ledger) = (ids_of(period), Ledger::default());
        loop {
            let batch: Vec<(_, PricedRequest)> = self.pool.read(|tx| {
                tx.query(sql, params![after, end, provider], |row| {
                    Ok((row.id(0, RequestId::from_bytes)?, row.facts(1)?))
                })
            })?;
            let Some((last, _)) = batch.last() else { return Ok(ledger) };
            after = *last;
            batch.iter().for_each(|(_, priced)| ledger.add(priced));
        }
    }

    /// Those that served the period's first requests, as a hint for someone who named another.
    pub fn providers_in(&self, period: Period) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT provider
            FROM (SELECT provider FROM requests WHERE id > ?1 AND id < ?2 ORDER BY id LIMIT 50000) r ORDER BY 1";
        let (start, end) = ids_of(period);
        self.pool
            .read(|tx| tx.query(sql, params![start, end], |row| Ok(row.text(0)?.unwrap_or_default().into())))
    }

    /// Replaces the provider's earlier one.
    pub fn save_price_comparison(&self, comparison: &PriceComparison) -> Result<()> {
        let sql = "INSERT INTO calibration_prices (provider, facts) VALUES (?1, ?2)
            ON CONFLICT (provider) DO UPDATE SET facts = excluded.facts";
        self.pool.write(|tx| tx.execute(sql, params![&comparison.provider, packed(comparison)?]))
    }

    /// Says whether there was one.
    pub fn forget_price_comparison(&self, provider: &Name) -> Result<bool> {
        let sql = "DELETE FROM calibration_prices WHERE provider = ?1 RETURNING provider";
        Ok(self.pool.write(|tx| tx.query_one(sql, params![provider], |_| Ok(())))?.is_some())
    }

    pub fn price_comparisons(&self) -> Result<Vec<PriceComparison>> {
        let sql = "SELECT facts FROM calibration_prices ORDER BY provider";
        self.pool.read(|tx| tx.query(sql, [], |row| row.facts(0)))
    }
}

fn ids_of(period: Period) -> (RequestId, RequestId) {
    (RequestId::before_all_at(period.start()), RequestId::before_all_at(period.end()))
}
