//! What each owner owes for each day and month. Budgets are read every second, and `spend` has too many rows for
//! that. These sums are kept with no budget too, so that a new one starts from the truth.

use std::collections::BTreeMap;

use wakeline_analysis::budgets::{Holder, Period, Used, Uses};
use wakeline_analysis::price::{PricedRequest, Pricing};
use wakeline_core::{Billing, CallerKind, Money, Name, OwnerId, Time};
use xxhash_rust::xxh3::xxh3_128;

use crate::db::{Param, Tx, packed, params};
use crate::{Result, Store};

impl Store {
    pub fn budget_uses(&self, now: Time) -> Result<Uses> {
        self.pool.read(|tx| read(tx, now))
    }
}

/// Adds requests to the sums, or with a `sign` of -1 takes them out.
pub fn count<'a>(tx: &mut Tx, requests: impl Iterator<Item = &'a PricedRequest>, sign: i64) -> Result<()> {
    let is_payable = |priced: &&PricedRequest| {
        priced.request.operation.may_be_billed() && priced.request.bill.billing != Billing::Subscription
    };
    let mut sums: BTreeMap<_, ([i64; 3], Time)> = BTreeMap::new();
    for priced in requests.filter(is_payable) {
        let (origin, at) = (&priced.request.origin, priced.request.started_at);
        let (nano, atto) = priced.total().unwrap_or_default().columns();
        let amounts = [nano, atto, (priced.pricing() != Pricing::Priced).into()];
        let payer = (origin.owner, origin.caller == CallerKind::ServiceAccount, origin.team.as_ref());
        for period in Period::ALL {
            let (sums, last) = sums.entry((first_id(period, at), payer)).or_default();
            sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum = sum.saturating_add(sign * amount));
            *last = at.max(*last);
        }
    }
    let rows = sums.into_iter().map(|((first, payer), ([nano, atto, unpriced], last))| {
        let hash = xxh3_128(&packed(&payer)?) >> 40;
        Ok(params![id(first | hash), payer.0, payer.1, payer.2, nano, atto, unpriced, last])
    });
    tx.execute_each(
        "INSERT INTO budget_uses (id, owner_id, is_service_account, team, cost_nano, cost_atto, unpriced, last_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
         ON CONFLICT (id) DO UPDATE SET cost_nano = budget_uses.cost_nano + ?5, cost_atto = budget_uses.cost_atto + ?6,
            unpriced = budget_uses.unpriced + ?7,
            last_at = CASE WHEN budget_uses.last_at > ?8 THEN budget_uses.last_at ELSE ?8 END",
        rows.collect::<Result<Vec<_>>>()?,
    )
}

pub fn read(tx: &mut Tx, now: Time) -> Result<Uses> {
    let sql = "SELECT owner_id, is_service_account, team, cost_nano, cost_atto, unpriced FROM budget_uses
               WHERE id >= ?1 AND id < ?2 ORDER BY last_at";
    let mut uses = Uses::new();
    for period in Period::ALL {
        let first = first_id(period, now);
        tx.query(sql, [id(first), id(first + (1 << 88))], |row| {
            let kind = if row.int(1)? == 1 { CallerKind::ServiceAccount } else { CallerKind::User };
            let (owner, team) =
                (Holder::of_owner(kind, row.id(0, OwnerId::from_bytes)?), row.text(2)?.map(Name::new));
            for holder in [owner].into_iter().chain(team.clone().map(Holder::Team)) {
                let (Used { cost, unpriced }, latest_team) = uses.entry((holder, period)).or_default();
                *cost += Money::from_columns(row.int(3)?, row.int(4)?);
                *unpriced += row.int(5)?.unsigned_abs();
                latest_team.clone_from(&team);
            }
            Ok(())
        })?;
    }
    Ok(uses)
}

/// An id is a period's first day, as in `spend`, then its kind, and then a hash of the payer.
fn first_id(period: Period, at: Time) -> u128 {
    u128::from(period.around(at).0.day().max(0).unsigned_abs()) << 96 | (period as u128) << 88
}

fn id(bits: u128) -> Param<'static> {
    Param::Id(Some(bits.to_be_bytes()))
}
