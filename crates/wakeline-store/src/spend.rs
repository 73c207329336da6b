//! Sums of requests, tokens and cost, by the day and by the quarter of an hour. They change with the requests, so
//! they always agree with them.

mod count;
mod periods;

use std::collections::BTreeMap;

use wakeline_analysis::session::Spend;
use wakeline_core::{Billing, Money, Name, Time, add_known};

pub use self::count::count;
use crate::db::{Param, Row};
use crate::{Result, Scope, Store};

/// Every time zone in use is a whole number of these from UTC.
pub const QUARTER_MS: i64 = 15 * 60 * 1000;

pub const SUMS: [&str; 14] = [
    "requests",
    "priced",
    "awaiting_price",
    "with_cost",
    "cost_nano",
    "cost_atto",
    "with_input",
    "input",
    "with_output",
    "output",
    "with_cache_read",
    "cache_read",
    "with_cache_write",
    "cache_write",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    /// Counted from 1970, in UTC.
    Day,
    Team,
    Owner,
    Project,
    Agent,
    AgentVersion,
    Provider,
    Model,
    Billing,
    /// A request's tags, all in one text.
    Tags,
}

#[derive(Debug, Default)]
pub struct SpendFilter {
    pub scope: Scope,
    /// The first day, and the one after the last.
    pub days: Option<(i64, i64)>,
    pub team: Option<Name>,
    pub awaiting_price: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpendRow {
    /// One for each dimension that was asked for.
    pub key: Vec<Option<String>>,
    pub requests: u64,
    pub awaiting_price: u64,
    pub spend: Spend,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// These two are parts of the input.
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
}

impl SpendRow {
    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.awaiting_price += other.awaiting_price;
        self.spend.add(other.spend);
        self.input_tokens = add_known(self.input_tokens, other.input_tokens);
        self.output_tokens = add_known(self.output_tokens, other.output_tokens);
        self.cache_read_tokens = add_known(self.cache_read_tokens, other.cache_read_tokens);
        self.cache_write_tokens = add_known(self.cache_write_tokens, other.cache_write_tokens);
    }
}

impl Store {
    /// In the order of their keys.
    pub fn spend(&self, filter: &SpendFilter, by: &[Dimension]) -> Result<Vec<SpendRow>> {
        let (from, to) = filter.days.map(|(from, to)| (before(from), before(to))).unzip();
        let conditions = filter
            .scope
            .conditions(true)
            .and("s.id >= ?", from)
            .and("s.id < ?", to)
            .and("s.team = ?", filter.team.as_ref());
        let awaiting = if filter.awaiting_price { "awaiting_price > 0" } else { "requests > 0" };
        let owners =
            if by.contains(&Dimension::Owner) { "LEFT JOIN owners o ON o.id = s.owner_id" } else { "" };
        let sql = select(
            by,
            "0",
            &format!("{} {owners}", daily_table(by)),
            &format!("{awaiting} AND {}", conditions.sql()),
        );
        Ok(merged(self.analyse(|source| source.query(&sql, &conditions.params, |row| read(row, by.len())))?))
    }
}

/// Counted from 1970.
pub fn quarter(at: Time) -> i64 {
    at.millis().div_euclid(QUARTER_MS)
}

/// Sorts before the ids of a day or a quarter, and after those of every earlier one.
pub fn before(period: i64) -> Param<'static> {
    id(period, 0)
}

pub fn id(period: i64, hash: u128) -> Param<'static> {
    Param::Id(Some((u128::from(period.max(0).unsigned_abs()) << 96 | hash >> 32).to_be_bytes()))
}

/// The smaller one, if it has the columns.
fn daily_table(by: &[Dimension]) -> &'static str {
    if by.contains(&Dimension::Project) || by.contains(&Dimension::Tags) {
        "spend_details s"
    } else {
        "spend s"
    }
}

/// The columns are `mark`, and then what [`read`] takes.
fn select(by: &[Dimension], mark: &str, tables: &str, conditions: &str) -> String {
    let keys: Vec<_> = by.iter().map(|dimension| dimension.column()).chain(["s.billing"]).collect();
    let (keys, sums) =
        (keys.join(", "), SUMS.map(|column| format!("CAST(sum({column}) AS BIGINT)")).join(", "));
    format!("SELECT {mark}, {keys}, {sums} FROM {tables} WHERE {conditions} GROUP BY {keys}")
}

/// One row for each key, in their order.
fn merged(parts: Vec<SpendRow>) -> Vec<SpendRow> {
    let mut rows: BTreeMap<_, SpendRow> = BTreeMap::new();
    for row in parts {
        rows.entry(row.key.clone()).and_modify(|sum| sum.add(&row)).or_insert(row);
    }
    rows.into_values().collect()
}

fn read(row: &Row<'_>, dimensions: usize) -> Result<SpendRow> {
    let sum = |index: usize| row.int(dimensions + 2 + index);
    let known =
        |flag: usize| Ok::<_, crate::Error>((sum(flag)? > 0).then_some(sum(flag + 1)?.unsigned_abs()));
    let cost = (sum(3)? > 0).then_some(Money::from_columns(sum(4)?, sum(5)?));
    let billing = row.text(dimensions + 1)?;
    let when = |kind: Billing| cost.filter(|_| billing == Some(kind.into()));
    Ok(SpendRow {
        key: (1..=dimensions).map(|column| Ok(row.text(column)?.map(String::from))).collect::<Result<_>>()?,
        requests: sum(0)?.unsigned_abs(),
        awaiting_price: sum(2)?.unsigned_abs(),
        spend: Spend {
            metered: when(Billing::Metered),
            api_equivalent: when(Billing::Subscription),
            billing_unknown: when(Billing::Unknown),
            priced_requests: sum(1)?.unsigned_abs(),
        },
        input_tokens: known(6)?,
        output_tokens: known(8)?,
        cache_read_tokens: known(10)?,
        cache_write_tokens: known(12)?,
    })
}

impl Dimension {
    fn column(self) -> &'static str {
        match self {
            Self::Day => "CAST(s.day AS TEXT)",
            Self::Team => "s.team",
            Self::Owner => "o.name",
            Self::Project => "s.project",
            Self::Agent => "s.agent",
            Self::AgentVersion => "s.agent_version",
            Self::Provider => "s.provider",
            Self::Model => "s.model",
            Self::Billing => "s.billing",
            Self::Tags => "s.tags",
        }
    }
}
