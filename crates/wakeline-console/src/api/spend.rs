//! Spend over a period, by one grouping.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_analysis::session::Spend;
use wakeline_core::{Money, Name, Time};
use wakeline_store::{Dimension, SpendFilter, SpendRow};

use super::query::period;
use crate::failure::Failure;
use crate::routes::Call;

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

impl Amounts {
    fn of(name: Option<String>, row: &SpendRow) -> Self {
        let SpendRow { requests, input_tokens, output_tokens, spend, .. } = *row;
        Self { name, requests, input_tokens, output_tokens, cost_usd: spend.total(), spend }
    }
}

pub fn report(call: &Call<'_>, query: SpendQuery) -> Result<SpendReport, Failure> {
    let Range { start, end } = period(call, query.days, query.until)?;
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

pub(super) fn sum(name: Option<String>, rows: &[SpendRow]) -> Amounts {
    let mut sum = SpendRow::default();
    rows.iter().for_each(|row| sum.add(row));
    Amounts::of(name, &sum)
}

/// In the order of their names.
pub(super) fn grouped<'a>(rows: impl Iterator<Item = (Option<String>, &'a SpendRow)>) -> Vec<Amounts> {
    let mut groups: BTreeMap<_, SpendRow> = BTreeMap::new();
    rows.for_each(|(name, row)| groups.entry(name).or_default().add(row));
    groups.into_iter().map(|(name, row)| Amounts::of(name, &row)).collect()
}
