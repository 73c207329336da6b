//! What is mirrored. Tables and columns have the primary's names, so that one query serves both.
//!
//! The sums are copied, and not made again from `requests`: retention keeps the two for different times.

use std::sync::LazyLock;

use wakeline_analysis::governance::Sums;
use wakeline_analysis::price::PricedRequest;
use wakeline_analysis::session::Session;
use wakeline_core::Money;

use super::tsv::Lines;
use crate::db::{Param, Row, params};
use crate::{Error, Result, spend, tallies};

/// An id, or the parts of a key of several columns with tabs between them. No name has a tab.
pub type Key = Vec<u8>;
/// A name, and a type as ClickHouse takes it.
pub type Column = (&'static str, &'static str);

pub struct Table {
    pub name: &'static str,
    /// Where the primary has the rows.
    pub from: &'static str,
    /// The key comes first.
    copied: Vec<Column>,
    key_length: usize,
    /// Columns that are made from `facts`, whose number in the row the function is given.
    derived: Option<(Vec<Column>, Derive)>,
    pub partition: &'static str,
}

type Derive = fn(&Row<'_>, usize, &mut Lines) -> Result<()>;

/// A session's [`Sums::amounts`], without the first, which is always 1.
pub const AMOUNTS: [Column; 7] = [
    ("is_without_requests", "BIGINT"),
    ("requests", "BIGINT"),
    ("priced_requests", "BIGINT"),
    ("metered_attodollars", "Nullable(Int128)"),
    ("api_equivalent_attodollars", "Nullable(Int128)"),
    ("billing_unknown_attodollars", "Nullable(Int128)"),
    ("tokens", "Nullable(Int128)"),
];

pub const OWNERS: usize = 0;
/// It is the largest and no read needs it, so it is filled last.
pub const REQUESTS: usize = 5;

pub static TABLES: LazyLock<[Table; 6]> = LazyLock::new(|| {
    let daily = "id BYTEA, day BIGINT, owner_id BYTEA, team Nullable(TEXT), agent Nullable(TEXT),
        agent_version Nullable(TEXT), provider TEXT, model Nullable(TEXT), billing TEXT";
    let sessions = "id BYTEA, owner_id BYTEA, caller TEXT, team Nullable(TEXT), agent Nullable(TEXT), state TEXT,
        outcome Nullable(TEXT), started_at BIGINT, ended_at BIGINT, active_ms BIGINT, bypasses_gateway BIGINT,
        instance Nullable(BIGINT), path Nullable(BYTEA), is_external Nullable(BIGINT), instance_facts Nullable(BYTEA)";
    let savings = "grain BIGINT, topic TEXT, day BIGINT, team TEXT, project TEXT, agent TEXT, server TEXT";
    [
        Table::of("owners", columns("id BYTEA, name TEXT"), &[]),
        Table {
            // An instance never changes while it has a session.
            from: "(SELECT s.*, i.path, i.is_external, i.facts AS instance_facts
                    FROM sessions s LEFT JOIN instances i ON i.id = s.instance) joined",
            derived: Some((AMOUNTS.into(), session)),
            ..Table::of("sessions", columns(sessions), &[])
        },
        Table::of("spend", columns(daily), &spend::SUMS),
        Table::of(
            "spend_details",
            [columns(daily), columns("project Nullable(TEXT), tags TEXT")].concat(),
            &spend::SUMS,
        ),
        Table { key_length: 7, ..Table::of("savings", columns(savings), &tallies::SAVINGS.sums) },
        Table {
            derived: Some((columns(REQUEST), request)),
            // By the week in the id, so that erasing rewrites little.
            partition: "intDiv(reinterpretAsUInt64(reverse(substring(id, 1, 6))), 604800000)",
            ..Table::of("requests", columns("id BYTEA, session_id Nullable(BYTEA)"), &[])
        },
    ]
});

const REQUEST: &str = "owner_id BYTEA, team Nullable(TEXT), project Nullable(TEXT), agent Nullable(TEXT),
    agent_version Nullable(TEXT), provider TEXT, model Nullable(TEXT), outcome TEXT, billing TEXT, started_at BIGINT,
    ended_at BIGINT, fresh_input Nullable(BIGINT), cache_read Nullable(BIGINT), cache_write Nullable(BIGINT),
    output Nullable(BIGINT), reasoning Nullable(BIGINT), cost_attodollars Nullable(Int128)";

fn request(row: &Row<'_>, facts: usize, lines: &mut Lines) -> Result<()> {
    let priced: PricedRequest = row.facts(facts)?;
    let (request, origin, usage) = (&priced.request, &priced.request.origin, priced.request.bill.usage());
    let values = params![
        origin.owner,
        origin.team.as_ref(),
        origin.project.as_ref(),
        origin.agent.as_ref(),
        origin.agent_version.as_ref(),
        &request.provider,
        request.model.as_ref(),
        <&str>::from(request.outcome),
        <&str>::from(request.bill.billing),
        request.started_at,
        request.ended_at,
        usage.fresh_input,
        usage.cache_read,
        usage.cache_write,
        usage.output,
        usage.reasoning,
    ];
    values.iter().for_each(|value| lines.value(value));
    lines.number(priced.total().map(Money::attodollars));
    Ok(())
}

fn session(row: &Row<'_>, facts: usize, lines: &mut Lines) -> Result<()> {
    let session: Session = row.facts(facts)?;
    Sums::of(&session.totals).amounts().into_iter().skip(1).for_each(|amount| lines.number(amount));
    Ok(())
}

fn columns(list: &'static str) -> Vec<Column> {
    list.split(',').filter_map(|column| column.trim().split_once(' ')).collect()
}

pub fn names(columns: &[Column]) -> String {
    Vec::from_iter(columns.iter().map(|(name, _)| *name)).join(", ")
}

impl Table {
    fn of(name: &'static str, mut copied: Vec<Column>, sums: &[&'static str]) -> Self {
        copied.extend(sums.iter().map(|sum| (*sum, "BIGINT")));
        Self { name, from: name, copied, key_length: 1, derived: None, partition: "tuple()" }
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.copied.iter().chain(self.derived.iter().flat_map(|(columns, _)| columns))
    }

    pub fn key(&self) -> &[Column] {
        &self.copied[..self.key_length]
    }

    /// The expression that gives the [`Key`] of the row that SQL knows as `row`.
    pub fn key_of(&self, row: &str) -> String {
        Vec::from_iter(self.key().iter().map(|(name, _)| format!("{row}.{name}"))).join(" || '\t' || ")
    }

    /// The empty key sorts before all others.
    pub fn key_values<'a>(&self, key: &'a [u8]) -> Result<Vec<Param<'a>>> {
        if self.key_length == 1 {
            return Ok(vec![key.to_vec().into()]);
        }
        let parts = str::from_utf8(key).map_err(Error::encoding)?.split('\t').chain(std::iter::repeat(""));
        let value = |(part, (_, kind)): (&'a str, &Column)| match *kind {
            "BIGINT" => part.parse().unwrap_or(i64::MIN).into(),
            _ => part.into(),
        };
        Ok(parts.zip(self.key()).map(value).collect())
    }

    /// The primary's rows whose key is `=` or `>` the parameters, for [`write`](Self::write).
    pub fn select(&self, operator: &str) -> String {
        let places = Vec::from_iter((1..=self.key_length).map(|number| format!("?{number}"))).join(", ");
        let (copied, key, facts) =
            (names(&self.copied), names(self.key()), if self.derived.is_some() { ", facts" } else { "" });
        format!(
            "SELECT {copied}{facts} FROM {} WHERE ({key}) {operator} ({places}) ORDER BY {key}",
            self.from
        )
    }

    /// Adds a row of the primary, and gives its key.
    pub fn write(&self, row: &Row<'_>, lines: &mut Lines) -> Result<Key> {
        let mut key = Vec::new();
        lines.begin(false);
        for (index, (_, kind)) in self.copied.iter().enumerate() {
            let number;
            let field = if kind.contains("BIGINT") {
                number = row.optional_int(index)?.map(|number| number.to_string());
                number.as_deref().map(str::as_bytes)
            } else if kind.contains("TEXT") {
                row.text(index)?.map(str::as_bytes)
            } else {
                row.bytes(index)?
            };
            lines.field(field);
            key.extend(field.filter(|_| index < self.key_length).map(<[u8]>::to_vec));
        }
        self.derived.iter().try_for_each(|(_, derive)| derive(row, self.copied.len(), lines))?;
        Ok(key.join(&b'\t'))
    }

    /// Adds a row that hides the earlier ones with this key, and holds nothing else.
    pub fn write_deleted(&self, key: &[Param<'_>], lines: &mut Lines) {
        lines.begin(true);
        key.iter().for_each(|value| lines.value(value));
        self.columns().skip(key.len()).for_each(|_| lines.field(None));
    }
}
