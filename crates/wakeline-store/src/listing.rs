//! Filtered lists, a page at a time.

use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::db::{Param, Row, Tx};

/// Counting more rows than this would take longer than showing a page.
pub const MAX_COUNTED: u64 = 10_000;

#[derive(Clone, Copy, Debug)]
pub struct Paging {
    /// From 1.
    pub page: u64,
    pub page_size: u64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub total: u64,
    /// There are more than `total`, which for sessions stops at 10,000.
    pub total_is_capped: bool,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            total: self.total,
            total_is_capped: self.total_is_capped,
        }
    }
}

/// Conditions whose text is fixed and whose values are all parameters.
#[derive(Clone, Default)]
pub struct Conditions<'a> {
    /// Each with whether its index, if it has one, gives rows in the listing's order.
    clauses: Vec<(String, bool)>,
    pub params: Vec<Param<'a>>,
}

pub struct Listing {
    pub columns: &'static str,
    /// The tables that the conditions speak of.
    pub from: &'static str,
    /// Joins that only add columns.
    pub extra: &'static str,
    pub order: &'static str,
    /// Whether its count stops at [`MAX_COUNTED`].
    pub is_capped: bool,
}

impl<'a> Conditions<'a> {
    /// Adds `clause` if there is a value. Each `?` in it stands for that value.
    pub fn and(self, clause: &str, value: Option<impl Into<Param<'a>>>) -> Self {
        self.and_any([(clause, value.map(Into::into))], true)
    }

    /// Adds `clause`, in which each `?` stands for the next of `values`.
    pub fn and_with(mut self, clause: &str, values: impl IntoIterator<Item = Param<'a>>) -> Self {
        let numbers = (self.params.len() + 1..).map(|number| format!("?{number}"));
        let texts = std::iter::once(String::new()).chain(numbers).zip(clause.split('?'));
        self.clauses
            .push((format!("({})", String::from_iter(texts.map(|(number, text)| number + text))), false));
        self.params.extend(values);
        self
    }

    /// Adds that one of the clauses which have a value holds.
    pub fn and_any<const N: usize>(
        mut self,
        choices: [(&str, Option<Param<'a>>); N],
        is_in_order: bool,
    ) -> Self {
        let mut numbered = Vec::new();
        for (clause, value) in choices.into_iter().filter_map(|(clause, value)| Some((clause, value?))) {
            self.params.push(value);
            numbered.push(clause.replace('?', &format!("?{}", self.params.len())));
        }
        if !numbered.is_empty() {
            self.clauses.push((format!("({})", numbered.join(" OR ")), is_in_order && numbered.len() == 1));
        }
        self
    }

    /// The text after `WHERE`.
    pub fn sql(&self) -> String {
        self.spelled(false)
    }

    /// Keeps the conditions so far off their indexes, for when the next one is known to leave few rows.
    pub fn giving_way(mut self) -> Self {
        self.clauses.iter_mut().for_each(|clause| *clause = (unindexed(&clause.0), false));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.clauses.is_empty()
    }

    pub fn page<T>(
        self,
        tx: &mut Tx,
        listing: &Listing,
        paging: Paging,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Page<T>> {
        let found = self.count(tx, listing.from, listing.is_capped)?;
        self.page_of(found, tx, listing, paging, read)
    }

    /// If it is capped, one more than [`MAX_COUNTED`] when there are more.
    pub fn count(&self, tx: &mut Tx, from: &str, is_capped: bool) -> Result<u64> {
        let rows = format!("{from} WHERE {}", self.sql());
        let rows =
            if is_capped { format!("(SELECT 1 FROM {rows} LIMIT {}) capped", MAX_COUNTED + 1) } else { rows };
        self.number(tx, &format!("SELECT count(*) FROM {rows}"))
    }

    /// The answer to a query that has these parameters and counts something.
    pub fn number(&self, tx: &mut Tx, sql: &str) -> Result<u64> {
        Ok(tx.query_one(sql, &self.params, |row| row.optional_int(0))?.flatten().unwrap_or(0).unsigned_abs())
    }

    /// For a caller that has a quicker way to count.
    pub fn page_of<T>(
        mut self,
        found: u64,
        tx: &mut Tx,
        listing: &Listing,
        paging: Paging,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Page<T>> {
        let Listing { columns, from, extra, order, is_capped } = listing;
        let (total_is_capped, limit) = (*is_capped && found > MAX_COUNTED, self.params.len() + 1);
        let skipped = paging.page.saturating_sub(1).saturating_mul(paging.page_size);
        // A walk then ends at the last match, and not at the end of the table.
        let wanted =
            paging.page_size.min(if total_is_capped { u64::MAX } else { found.saturating_sub(skipped) });
        self.params.extend([wanted, skipped].map(Param::from));
        let filter = self.spelled(total_is_capped);
        // When few match, they are fetched and sorted. Arithmetic hides the order's index, whose walk would be long.
        let sorts =
            *is_capped && !total_is_capped && self.clauses.iter().any(|(_, is_in_order)| !is_in_order);
        let order = format!("{}{order}", if sorts { "0 + " } else { "" });
        let sql = format!(
            "SELECT {columns} FROM {from} {extra} WHERE {filter} ORDER BY {order} LIMIT ?{limit} OFFSET ?{}",
            limit + 1
        );
        let items = if wanted == 0 { Vec::new() } else { tx.query(&sql, &self.params, read)? };
        Ok(Page { items, total: found - u64::from(total_is_capped), total_is_capped })
    }

    /// When many rows match, it is quicker to walk the list in its order than to fetch and sort them all.
    fn spelled(&self, many_match: bool) -> String {
        let spell = |(clause, is_in_order): &(String, bool)| match many_match && !is_in_order {
            true => unindexed(clause),
            false => clause.clone(),
        };
        std::iter::once("TRUE".into()).chain(self.clauses.iter().map(spell)).collect::<Vec<_>>().join(" AND ")
    }
}

/// No planner looks inside a `CASE` for an index.
fn unindexed(clause: &str) -> String {
    format!("CASE WHEN {clause} THEN TRUE ELSE FALSE END")
}
