//! Filtered lists, a page at a time.

use crate::Result;
use crate::db::{Param, Row, Tx};

#[derive(Clone, Copy, Debug)]
pub struct Paging {
    /// From 1.
    pub page: u64,
    pub page_size: u64,
}

#[derive(Debug, serde::Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub total: u64,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), total: self.total }
    }
}

/// Conditions whose text is fixed and whose values are all parameters.
#[derive(Default)]
pub struct Conditions<'a> {
    clauses: Vec<String>,
    params: Vec<Param<'a>>,
}

pub struct Listing {
    pub columns: &'static str,
    /// The tables that the conditions speak of.
    pub from: &'static str,
    /// Joins that only add columns.
    pub extra: &'static str,
    pub order: &'static str,
}

impl<'a> Conditions<'a> {
    /// Adds `clause` if there is a value. Each `?` in it stands for that value.
    pub fn and(mut self, clause: &'static str, value: Option<impl Into<Param<'a>>>) -> Self {
        if let Some(value) = value {
            self.params.push(value.into());
            self.clauses.push(clause.replace('?', &format!("?{}", self.params.len())));
        }
        self
    }

    pub fn page<T>(
        mut self,
        tx: &mut Tx,
        listing: &Listing,
        paging: Paging,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Page<T>> {
        let Listing { columns, from, extra, order } = listing;
        let filter = if self.clauses.is_empty() {
            String::new()
        } else {
            format!("WHERE {}", self.clauses.join(" AND "))
        };
        let total =
            tx.query_one(&format!("SELECT count(*) FROM {from} {filter}"), &self.params, |row| row.int(0))?;
        let (limit, offset) = (self.params.len() + 1, self.params.len() + 2);
        self.params.push(paging.page_size.into());
        self.params.push(paging.page.saturating_sub(1).saturating_mul(paging.page_size).into());
        let sql = format!(
            "SELECT {columns} FROM {from} {extra} {filter} ORDER BY {order} LIMIT ?{limit} OFFSET ?{offset}"
        );
        Ok(Page { items: tx.query(&sql, &self.params, read)?, total: total.unwrap_or(0).unsigned_abs() })
    }
}
