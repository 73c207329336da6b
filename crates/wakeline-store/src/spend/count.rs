//! Keeps the sums in step with the requests.

use std::collections::BTreeMap;

use wakeline_analysis::price::{PricedRequest, Pricing};
use wakeline_core::{Name, OwnerId, Request};
use xxhash_rust::xxh3::xxh3_128;

use super::{SUMS, id, quarter};
use crate::Result;
use crate::db::{Param, Tx, packed, params};

type Amounts = [i64; SUMS.len()];
/// A row's day or quarter, its owner, and its other columns.
type Key<'a, const N: usize> = (i64, OwnerId, [Option<&'a str>; N]);

/// Adds requests to the sums, or with a `sign` of -1 takes them out.
pub fn count<'a>(tx: &mut Tx, requests: impl Iterator<Item = &'a PricedRequest>, sign: i64) -> Result<()> {
    let billed = requests.filter(|priced| priced.request.operation.may_be_billed());
    let billed: Vec<_> = billed.map(|priced| (priced, priced.request.origin.tags.to_string())).collect();
    let (mut days, mut details, mut quarters) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (priced, tags) in &billed {
        let Request { origin, model, provider, started_at, bill, .. } = &priced.request;
        let [project, agent, model, team, version] =
            [&origin.project, &origin.agent, model, &origin.team, &origin.agent_version]
                .map(|name| name.as_ref().map(Name::as_str));
        let (billing, amounts) = (Some(bill.billing.into()), amounts(priced));
        let (day, provider) = (started_at.day(), Some(provider.as_str()));
        let all = [billing, agent, model, team, version, provider, project, Some(tags.as_str())];
        for sums in [
            days.entry((day, origin.owner, [billing, agent, model, team, version, provider])).or_default(),
            details.entry((day, origin.owner, all)).or_default(),
            quarters
                .entry((quarter(*started_at), origin.owner, [billing, project, agent, model]))
                .or_default(),
        ] {
            let sums: &mut Amounts = sums;
            sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum = sum.saturating_add(sign * amount));
        }
    }
    let daily = "day, owner_id, billing, agent, model, team, agent_version, provider";
    add(tx, "spend", daily, &days)?;
    add(tx, "spend_details", &format!("{daily}, project, tags"), &details)?;
    add(tx, "spend_quarters", "quarter, owner_id, billing, project, agent, model", &quarters)
}

fn add<const N: usize>(
    tx: &mut Tx,
    table: &str,
    keys: &str,
    rows: &BTreeMap<Key<'_, N>, Amounts>,
) -> Result<()> {
    let sets = rows.iter().map(|((period, owner, names), sums)| {
        let key = params![id(*period, xxh3_128(&packed(&(owner, &names[..]))?)), *period, *owner];
        Ok(key.into_iter().chain(names.map(Param::from)).chain(sums.map(Param::from)).collect())
    });
    let values: Vec<_> = (1..=3 + N + SUMS.len()).map(|number| format!("?{number}")).collect();
    let sql = format!(
        "INSERT INTO {table} (id, {keys}, {}) VALUES ({}) ON CONFLICT (id) DO UPDATE SET {}",
        SUMS.join(", "),
        values.join(", "),
        SUMS.map(|column| format!("{column} = {table}.{column} + excluded.{column}")).join(", ")
    );
    tx.execute_each(&sql, sets.collect::<Result<Vec<Vec<_>>>>()?)
}

/// In the order of [`SUMS`].
fn amounts(priced: &PricedRequest) -> Amounts {
    let (usage, cost) = (priced.request.bill.usage(), priced.total());
    let ((nano, atto), is_priced) = (cost.unwrap_or_default().columns(), priced.pricing() == Pricing::Priced);
    let money = [1, is_priced.into(), priced.awaits_price().into(), cost.is_some().into(), nano, atto];
    let tokens = [usage.total_input(), usage.output, usage.cache_read, usage.cache_write]
        .map(|count| [count.is_some().into(), count.unwrap_or(0).cast_signed()]);
    let mut all = money.into_iter().chain(tokens.into_iter().flatten());
    std::array::from_fn(|_| all.next().unwrap_or(0))
}
