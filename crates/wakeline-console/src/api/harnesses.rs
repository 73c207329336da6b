//! Use by agent and version.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::Time;
use wakeline_store::{Dimension, SpendFilter, SpendRow};

use super::spend::{Amounts, grouped, sum};
use crate::failure::Failure;
use crate::routes::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HarnessQuery {
    #[serde(default)]
    pub range: Range,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub enum Range {
    #[default]
    #[serde(rename = "7d")]
    Week = 7,
    #[serde(rename = "31d")]
    Month = 31,
}

#[derive(Serialize, JsonSchema)]
pub struct HarnessUsage {
    pub from: Time,
    pub before: Time,
    /// The most requests first.
    pub items: Vec<Harness>,
    pub total: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Harness {
    #[serde(flatten)]
    pub amounts: Amounts,
    pub users: u64,
    /// One for each day of the range.
    pub daily_requests: Vec<u64>,
    pub versions: Vec<Amounts>,
}

pub fn usage(call: &Call<'_>, query: HarnessQuery) -> Result<HarnessUsage, Failure> {
    let end = call.console.clock.now().day() + 1;
    let start = end - query.range as i64;
    let filter = SpendFilter { days: Some((start, end)), ..SpendFilter::default() };
    let rows = call
        .console
        .store
        .spend(&filter, &[Dimension::Agent, Dimension::AgentVersion, Dimension::Day, Dimension::Owner])?;
    // Each dimension's place in a row's key.
    let (agent, version, day, owner) = (0, 1, 2, 3);
    let harness = |rows: &[SpendRow]| {
        let mut versions = grouped(rows.iter().map(|row| (row.key[version].clone(), row)));
        versions.sort_by_key(|amounts| Reverse(amounts.requests));
        let mut daily_requests = vec![0; query.range as usize];
        for (day, row) in
            rows.iter().filter_map(|row| Some((row.key[day].as_ref()?.parse::<i64>().ok()?, row)))
        {
            daily_requests[(day - start) as usize] += row.requests;
        }
        let users = rows.iter().map(|row| &row.key[owner]).collect::<BTreeSet<_>>().len() as u64;
        Harness { amounts: sum(rows[0].key[agent].clone(), rows), users, daily_requests, versions }
    };
    let mut items: Vec<_> = rows.chunk_by(|a, b| a.key[agent] == b.key[agent]).map(harness).collect();
    items.sort_by_key(|item| Reverse(item.amounts.requests));
    Ok(HarnessUsage {
        from: Time::of_day(start),
        before: Time::of_day(end),
        total: items.len() as u64,
        items,
    })
}
