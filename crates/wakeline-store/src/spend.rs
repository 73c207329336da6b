//! Daily sums of requests, tokens and cost. They change with the requests, so they always agree with them.

use std::collections::BTreeMap;

use wakeline_analysis::price::{PricedRequest, Pricing};
use wakeline_analysis::session::Spend;
use wakeline_core::{Billing, Money, Name, add_known};
use xxhash_rust::xxh3::xxh3_128;

use crate::db::{Param, Row, Tx, packed, params};
use crate::{Result, Scope, Store, request_logs};

const SUMS: [&str; 10] = [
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
    Billing,
    Model,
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
}

impl SpendRow {
    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.awaiting_price += other.awaiting_price;
        self.spend.add(other.spend);
        self.input_tokens = add_known(self.input_tokens, other.input_tokens);
        self.output_tokens = add_known(self.output_tokens, other.output_tokens);
    }
}

impl Store {
    /// In the order of their keys.
    pub fn spend(&self, filter: &SpendFilter, by: &[Dimension]) -> Result<Vec<SpendRow>> {
        let (from, to) = filter.days.map(|(from, to)| (before_day(from), before_day(to))).unzip();
        let conditions = filter
            .scope
            .conditions(true)
            .and("s.id >= ?", from)
            .and("s.id < ?", to)
            .and("s.team = ?", filter.team.as_ref());
        let keys: Vec<_> = by.iter().map(|dimension| dimension.column()).chain(["s.billing"]).collect();
        let (keys, sums) =
            (keys.join(", "), SUMS.map(|column| format!("CAST(sum({column}) AS BIGINT)")).join(", "));
        let awaiting = if filter.awaiting_price { "awaiting_price > 0" } else { "requests > 0" };
        let owners =
            if by.contains(&Dimension::Owner) { "LEFT JOIN owners o ON o.id = s.owner_id" } else { "" };
        let sql = format!(
            "SELECT {keys}, {sums} FROM spend s {owners} WHERE {awaiting} AND {} GROUP BY {keys}",
            conditions.sql()
        );
        let mut rows: BTreeMap<_, SpendRow> = BTreeMap::new();
        for row in self.pool.read(|tx| tx.query(&sql, &conditions.params, |row| read(row, by.len())))? {
            rows.entry(row.key.clone())
                .or_insert_with(|| SpendRow { key: row.key.clone(), ..SpendRow::default() })
                .add(&row);
        }
        Ok(rows.into_values().collect())
    }
}

/// Adds requests to the sums, or with a `sign` of -1 takes them out.
pub fn count<'a>(
    tx: &mut Tx,
    requests: impl IntoIterator<Item = &'a PricedRequest> + Clone,
    sign: i64,
) -> Result<()> {
    request_logs::counts::add(tx, requests.clone().into_iter(), sign)?;
    let mut sums: BTreeMap<_, [i64; 10]> = BTreeMap::new();
    for priced in requests.into_iter().filter(|priced| priced.request.operation.may_be_billed()) {
        let (request, origin) = (&priced.request, &priced.request.origin);
        let names = [&origin.team, &origin.project, &origin.agent, &origin.agent_version, &request.model];
        let key = (
            request.started_at.day(),
            origin.owner,
            names,
            &request.provider,
            &origin.tags,
            <&str>::from(request.bill.billing),
        );
        sums.entry(key)
            .or_default()
            .iter_mut()
            .zip(amounts(priced))
            .for_each(|(sum, amount)| *sum = sum.saturating_add(sign * amount));
    }
    let rows =
        sums.iter().map(|(key, sums)| Ok((id(key.0, xxh3_128(&packed(key)?)), key, key.4.to_string(), sums)));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let sets = rows.iter().map(|(id, (day, owner, names, provider, _, billing), tags, sums)| {
        let key = params![id.clone(), *day, *owner, *provider, tags.as_str(), *billing];
        key.into_iter()
            .chain(names.map(|name| name.as_ref().into()))
            .chain(sums.map(Param::from))
            .collect::<Vec<_>>()
    });
    let sql = format!(
        "INSERT INTO spend (id, day, owner_id, provider, tags, billing, team, project, agent, agent_version, model, {})
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21)
         ON CONFLICT (id) DO UPDATE SET {}",
        SUMS.join(", "),
        SUMS.map(|column| format!("{column} = spend.{column} + excluded.{column}")).join(", ")
    );
    tx.execute_each(&sql, sets)
}

/// Sorts before the ids of `day` and after those of every earlier one.
pub fn before_day(day: i64) -> Param<'static> {
    id(day, 0)
}

pub fn id(day: i64, hash: u128) -> Param<'static> {
    Param::Id(Some((u128::from(day.max(0).unsigned_abs()) << 96 | hash >> 32).to_be_bytes()))
}

/// In the order of [`SUMS`].
fn amounts(priced: &PricedRequest) -> [i64; 10] {
    let (usage, cost) = (priced.request.bill.usage(), priced.total());
    let tokens = |count: Option<u64>| [count.is_some().into(), count.unwrap_or(0).cast_signed()];
    let ([with_input, input], [with_output, output]) = (tokens(usage.total_input()), tokens(usage.output));
    let ((nano, atto), is_priced) = (cost.unwrap_or_default().columns(), priced.pricing() == Pricing::Priced);
    [
        1,
        is_priced.into(),
        priced.awaits_price().into(),
        cost.is_some().into(),
        nano,
        atto,
        with_input,
        input,
        with_output,
        output,
    ]
}

fn read(row: &Row<'_>, dimensions: usize) -> Result<SpendRow> {
    let sum = |index: usize| row.int(dimensions + 1 + index);
    let known =
        |flag: usize| Ok::<_, crate::Error>((sum(flag)? > 0).then_some(sum(flag + 1)?.unsigned_abs()));
    let cost = (sum(3)? > 0).then_some(Money::from_columns(sum(4)?, sum(5)?));
    let billing = row.text(dimensions)?;
    let when = |kind: Billing| cost.filter(|_| billing == Some(kind.into()));
    Ok(SpendRow {
        key: (0..dimensions).map(|column| Ok(row.text(column)?.map(String::from))).collect::<Result<_>>()?,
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
            Self::Billing => "s.billing",
            Self::Model => "s.model",
            Self::Tags => "s.tags",
        }
    }
}
