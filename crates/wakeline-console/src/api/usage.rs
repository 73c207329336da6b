//! Sums over many sessions: spend, use by agent, and what has no price.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_analysis::session::Spend;
use wakeline_core::{Money, Name, Time};
use wakeline_store::{Dimension, SpendFilter, SpendRow, Wanted};

use super::within;
use crate::failure::Failure;
use crate::routes::{Call, Nothing};

const DEFAULT_DAYS: u64 = 30;
const MAX_DAYS: u64 = 400;
/// As a filter's value, it finds what has no such name.
pub const NONE: &str = "(none)";

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpendQuery {
    #[serde(default)]
    pub by: Grouping,
    /// How many UTC days, up to 400. The default is 30.
    days: Option<u64>,
    /// The last of those days. The default is today.
    until: Option<Time>,
    team: Option<Name>,
}

#[derive(
    Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, strum::IntoStaticStr, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Grouping {
    Team,
    User,
    Project,
    Agent,
    #[default]
    Model,
    /// A request with several tags counts under each.
    Tag,
    Day,
}

#[derive(Serialize, JsonSchema)]
pub struct SpendReport {
    pub from: Time,
    pub before: Time,
    pub sum: Amounts,
    /// Days in their order, and anything else by cost.
    pub items: Vec<Amounts>,
    pub total: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Amounts {
    /// `None` for the requests that have no such thing.
    pub name: Option<String>,
    pub requests: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<Money>,
    pub spend: Spend,
}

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

#[derive(Serialize, JsonSchema)]
pub struct Prices {
    /// The newest first.
    pub catalogs: Vec<PriceCatalog>,
    pub unpriced: Vec<Unpriced>,
}

#[derive(Serialize, JsonSchema)]
pub struct PriceCatalog {
    pub source: String,
    pub date: Time,
    pub models: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Unpriced {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub requests: u64,
}

impl Amounts {
    fn of(name: Option<String>, row: &SpendRow) -> Self {
        let SpendRow { requests, input_tokens, output_tokens, spend, .. } = *row;
        Self { name, requests, input_tokens, output_tokens, cost_usd: spend.total(), spend }
    }
}

/// The UTC days that the parameters `days` and `until` stand for.
pub fn period(call: &Call<'_>, days: Option<u64>, until: Option<Time>) -> Result<ops::Range<i64>, Failure> {
    let end = until.unwrap_or(call.console.clock.now()).day() + 1;
    Ok(end - within("days", days, 1, MAX_DAYS)?.unwrap_or(DEFAULT_DAYS).cast_signed()..end)
}

pub fn wanted(name: &Option<Name>) -> Wanted {
    name.clone().map(|name| Some(name).filter(|name| name.as_str() != NONE))
}

pub fn spend(call: &Call<'_>, query: SpendQuery) -> Result<SpendReport, Failure> {
    let ops::Range { start, end } = period(call, query.days, query.until)?;
    let dimension = match query.by {
        Grouping::Day => Dimension::Day,
        Grouping::Team => Dimension::Team,
        Grouping::User => Dimension::Owner,
        Grouping::Project => Dimension::Project,
        Grouping::Agent => Dimension::Agent,
        Grouping::Model => Dimension::Model,
        Grouping::Tag => Dimension::Tags,
    };
    let filter = SpendFilter {
        scope: call.viewer.spend_scope(),
        days: Some((start, end)),
        team: query.team,
        awaiting_price: false,
    };
    let rows = call.console.store.spend(&filter, &[dimension])?;
    let names = |row: &SpendRow| match (query.by, row.key[0].as_deref()) {
        (Grouping::Day, Some(day)) => vec![day.parse().ok().map(|day| crate::words::date(Time::of_day(day)))],
        (Grouping::Tag, Some(tags)) if !tags.is_empty() => {
            tags.split("; ").map(|tag| Some(tag.into())).collect()
        }
        (Grouping::Tag, _) => vec![None],
        (_, name) => vec![name.map(String::from)],
    };
    let mut items = grouped(rows.iter().flat_map(|row| names(row).into_iter().map(move |name| (name, row))));
    if query.by != Grouping::Day {
        items.sort_by_key(|item| Reverse(item.cost_usd));
    }
    Ok(SpendReport {
        from: Time::of_day(start),
        before: Time::of_day(end),
        sum: sum(None, &rows),
        total: items.len() as u64,
        items,
    })
}

pub fn harnesses(call: &Call<'_>, query: HarnessQuery) -> Result<HarnessUsage, Failure> {
    let end = call.console.clock.now().day() + 1;
    let start = end - query.range as i64;
    let filter = SpendFilter { days: Some((start, end)), ..SpendFilter::default() };
    let rows = call
        .console
        .store
        .spend(&filter, &[Dimension::Agent, Dimension::AgentVersion, Dimension::Day, Dimension::Owner])?;
    let harness = |rows: &[SpendRow]| {
        let mut versions = grouped(rows.iter().map(|row| (row.key[1].clone(), row)));
        versions.sort_by_key(|version| Reverse(version.requests));
        let mut daily_requests = vec![0; query.range as usize];
        for (day, row) in rows.iter().filter_map(|row| Some((row.key[2].as_ref()?.parse::<i64>().ok()?, row)))
        {
            daily_requests[(day - start) as usize] += row.requests;
        }
        let users = rows.iter().map(|row| &row.key[3]).collect::<BTreeSet<_>>().len() as u64;
        Harness { amounts: sum(rows[0].key[0].clone(), rows), users, daily_requests, versions }
    };
    let mut items: Vec<_> = rows.chunk_by(|a, b| a.key[0] == b.key[0]).map(harness).collect();
    items.sort_by_key(|item| Reverse(item.amounts.requests));
    Ok(HarnessUsage {
        from: Time::of_day(start),
        before: Time::of_day(end),
        total: items.len() as u64,
        items,
    })
}

pub fn prices(call: &Call<'_>, _: Nothing) -> Result<Prices, Failure> {
    let (store, filter) =
        (&call.console.store, SpendFilter { awaiting_price: true, ..SpendFilter::default() });
    let (book, rows) = (store.price_book()?, store.spend(&filter, &[Dimension::Provider, Dimension::Model])?);
    let catalogs = book.catalogs().into_iter().map(|catalog| PriceCatalog {
        source: catalog.source.clone(),
        date: catalog.date,
        models: catalog.models().count() as u64,
    });
    let mut unpriced: Vec<_> = rows
        .iter()
        .map(|row| Unpriced {
            provider: row.key[0].clone(),
            model: row.key[1].clone(),
            requests: row.awaiting_price,
        })
        .collect();
    unpriced.sort_by_key(|model| Reverse(model.requests));
    Ok(Prices { catalogs: catalogs.collect(), unpriced })
}

fn sum(name: Option<String>, rows: &[SpendRow]) -> Amounts {
    let mut sum = SpendRow::default();
    rows.iter().for_each(|row| sum.add(row));
    Amounts::of(name, &sum)
}

/// In the order of their names.
fn grouped<'a>(rows: impl Iterator<Item = (Option<String>, &'a SpendRow)>) -> Vec<Amounts> {
    let mut groups: BTreeMap<_, SpendRow> = BTreeMap::new();
    rows.for_each(|(name, row)| groups.entry(name).or_default().add(row));
    groups.into_iter().map(|(name, row)| Amounts::of(name, &row)).collect()
}
