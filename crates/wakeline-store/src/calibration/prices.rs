//! Totals for a provider, and the comparisons made with them.

use wakeline_analysis::calibration::{Ledger, Period, PriceComparison};
use wakeline_core::{Billing, Name};

use crate::db::{packed, params};
use crate::people::audit;
use crate::{AuditEntry, Dimension, Result, SpendFilter, Store};

impl Store {
    pub fn ledger(&self, provider: &Name, period: Period) -> Result<Ledger> {
        let mut ledger = Ledger::default();
        for row in
            self.spend(&days_of(period), &[Dimension::Provider, Dimension::Billing, Dimension::Model])?
        {
            if let [Some(served_by), Some(billing), model] = &row.key[..]
                && served_by == provider.as_str()
            {
                match billing == <&str>::from(Billing::Subscription) {
                    true => ledger.subscription_requests += row.requests,
                    false => ledger.add(model.as_deref(), row.requests, row.awaiting_price, row.spend),
                }
            }
        }
        Ok(ledger)
    }

    /// Those that served requests in the period, as a hint for someone who named another.
    pub fn providers_in(&self, period: Period) -> Result<Vec<String>> {
        let rows = self.spend(&days_of(period), &[Dimension::Provider])?;
        Ok(rows.into_iter().flat_map(|row| row.key).flatten().collect())
    }

    /// Replaces the provider's earlier one.
    pub fn save_price_comparison(&self, comparison: &PriceComparison, entry: &AuditEntry) -> Result<()> {
        let sql = "INSERT INTO calibration_prices (provider, facts) VALUES (?1, ?2)
            ON CONFLICT (provider) DO UPDATE SET facts = excluded.facts";
        self.pool.write(|tx| {
            tx.execute(sql, params![&comparison.provider, packed(comparison)?])?;
            audit(tx, entry)
        })
    }

    /// Says whether there was one.
    pub fn forget_price_comparison(&self, provider: &Name, entry: &AuditEntry) -> Result<bool> {
        let sql = "DELETE FROM calibration_prices WHERE provider = ?1 RETURNING provider";
        self.pool.write(|tx| match tx.query_one(sql, params![provider], |_| Ok(()))? {
            Some(()) => audit(tx, entry).map(|()| true),
            None => Ok(false),
        })
    }

    pub fn price_comparisons(&self) -> Result<Vec<PriceComparison>> {
        let sql = "SELECT facts FROM calibration_prices ORDER BY provider";
        self.pool.read(|tx| tx.query(sql, [], |row| row.facts(0)))
    }
}

fn days_of(period: Period) -> SpendFilter {
    SpendFilter { days: Some((period.start().day(), period.end().day())), ..SpendFilter::default() }
}
