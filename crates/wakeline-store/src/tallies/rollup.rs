//! A table of sums by key, and the part of it that a view reads. A name that is absent is stored as ''.

use std::collections::BTreeMap;
use std::ops::Range;

use wakeline_core::Name;

use crate::db::{Param, Row, Tx};
use crate::listing::Conditions;
use crate::{Result, Scope, bulk};

pub struct Rollup<const KEYS: usize, const SUMS: usize> {
    pub table: &'static str,
    pub keys: [&'static str; KEYS],
    /// The first is above zero for as long as the row stands for anything.
    pub sums: [&'static str; SUMS],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Int(i64),
    Text(&'a str),
}

/// `Some(None)` asks for what has no such name.
pub type Wanted = Option<Option<Name>>;

#[derive(Clone, Debug, Default)]
pub struct Slice {
    pub scope: Scope,
    /// The UTC days on which the sessions started.
    pub days: Range<i64>,
    pub team: Wanted,
    pub agent: Wanted,
}

impl<const KEYS: usize, const SUMS: usize> Rollup<KEYS, SUMS> {
    /// Each change has a sign: 1 to add it, and -1 to take it out.
    pub fn apply<'a>(
        &self,
        tx: &mut Tx,
        changes: impl IntoIterator<Item = ([Key<'a>; KEYS], [i64; SUMS], i64)>,
    ) -> Result<()> {
        let mut rows = BTreeMap::new();
        for (key, amounts, sign) in changes {
            for (sum, amount) in rows.entry(key).or_insert([0_i64; SUMS]).iter_mut().zip(amounts) {
                *sum = sum.saturating_add(amount.saturating_mul(sign));
            }
        }
        rows.retain(|_, sums| *sums != [0; SUMS]);
        if rows.is_empty() {
            return Ok(());
        }
        let (table, keys) = (self.table, self.keys.join(", "));
        let additions = self.sums.map(|sum| format!("{sum} = {table}.{sum} + excluded.{sum}")).join(", ");
        bulk::insert(
            tx,
            &format!("{table} ({keys}, {})", self.sums.join(", ")),
            &format!("ON CONFLICT ({keys}) DO UPDATE SET {additions}"),
            rows.iter().map(|(key, sums)| key.map(Param::from).into_iter().chain(sums.map(Param::from))),
        )?;
        let is_key: String = self.keys.iter().zip(1..).map(|(key, n)| format!("{key} = ?{n} AND ")).collect();
        let lessened = rows.iter().filter(|(_, sums)| sums[0] < 0).map(|(key, _)| key.map(Param::from));
        tx.execute_each(&format!("DELETE FROM {table} WHERE {is_key}{} = 0", self.sums[0]), lessened)
    }

    /// A query whose columns are the sums, and then `by`.
    pub fn select(&self, by: &str, filter: &str) -> String {
        let sums = self.sums.map(|sum| format!("CAST(sum({sum}) AS BIGINT)")).join(", ");
        format!("SELECT {sums}, {by} FROM {} WHERE {filter} GROUP BY {by}", self.table)
    }

    pub fn read(&self, row: &Row<'_>) -> Result<[i64; SUMS]> {
        let mut sums = [0; SUMS];
        for (column, sum) in sums.iter_mut().enumerate() {
            *sum = row.int(column)?;
        }
        Ok(sums)
    }
}

impl Slice {
    /// Sums know teams and no owners, so a scope of only an owner gets none of them.
    pub(super) fn conditions(&self) -> Conditions<'_> {
        let is_shut = self.scope.team.is_none() && self.scope.owner.is_some();
        Conditions::default()
            .and("day >= ?", Some(self.days.start))
            .and("day < ?", Some(if is_shut { self.days.start } else { self.days.end }))
            .and("team = ?", self.scope.team.as_ref())
            .and("team = ?", self.team.as_ref().map(text))
            .and("agent = ?", self.agent.as_ref().map(text))
    }
}

pub fn text(name: &Option<Name>) -> &str {
    name.as_deref().unwrap_or_default()
}

pub fn name(row: &Row<'_>, column: usize) -> Result<Option<Name>> {
    Ok(row.text(column)?.filter(|text| !text.is_empty()).map(Name::new))
}

impl<'a> From<&'a Option<Name>> for Key<'a> {
    fn from(name: &'a Option<Name>) -> Self {
        Self::Text(text(name))
    }
}

impl<'a> From<Key<'a>> for Param<'a> {
    fn from(key: Key<'a>) -> Self {
        match key {
            Key::Int(number) => number.into(),
            Key::Text(text) => text.into(),
        }
    }
}
