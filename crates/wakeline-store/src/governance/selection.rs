//! The sessions behind a count, found through their instances.

use std::collections::HashMap;

use wakeline_analysis::governance::{Class, Container, InstanceUse, Step, Sums, Windows};
use wakeline_core::{OwnerId, Time};

use super::{BUCKETS, bucket_range, containers, mirrored, other_than};
use crate::db::{Param, Tx, params};
use crate::listing::Conditions;
use crate::mirror::Source;
use crate::{MAX_COUNTED, Result, Store};

const WITHIN: &str = "path >= ? AND path < ? AND is_external <> ?";
/// Up to this many instances are read before their sessions are.
const MAX_READ: u64 = 2000;

/// The sessions that governance counts. With no `scope`, of everything. With no `class`, of both.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub scope: Option<Container>,
    pub class: Option<Class>,
}

impl Selection {
    /// For a query of `sessions s`. It first reads all the instances.
    pub(crate) fn add_to<'a>(&self, conditions: Conditions<'a>) -> Conditions<'a> {
        conditions
            .and_with(&format!("s.instance IN (SELECT id FROM instances WHERE {WITHIN})"), self.params())
    }

    /// As [`add_to`](Self::add_to), in the way that is quickest for a page, and with the capped count. Reading all of
    /// a large group's instances would take longer than the rest. `days` are given if `others` ask for nothing else.
    pub(crate) fn narrow<'a>(
        &self,
        tx: &mut Tx,
        others: Conditions<'a>,
        days: Option<[Time; 2]>,
    ) -> Result<(Conditions<'a>, u64)> {
        let count = |tx: &mut Tx, conditions: &Conditions<'_>| conditions.count(tx, "sessions s", true);
        let check = format!("(SELECT 1 FROM instances WHERE id = s.instance AND {WITHIN}) IS NOT NULL");
        let (read_first, checked) =
            (self.add_to(others.clone()), others.clone().and_with(&check, self.params()));
        if !self.has_more_instances(tx, MAX_READ)? {
            return count(tx, &read_first).map(|found| (read_first, found));
        }
        if let Some(days) = days {
            return Ok((checked, self.count_on(tx, days)?.min(MAX_COUNTED + 1)));
        }
        // The other conditions lead if they leave few sessions, or if this one leaves most.
        let all = Conditions::default().number(tx, "SELECT max(id) FROM instances")?;
        if !others.is_empty()
            && (count(tx, &others)? <= MAX_COUNTED || self.has_more_instances(tx, all / 2)?)
        {
            return count(tx, &checked).map(|found| (checked, found));
        }
        // From the instances' side, the count stops as soon as it has enough.
        let joined = others.giving_way().and_with(&format!("s.instance = i.id AND {WITHIN}"), self.params());
        let found = joined.count(tx, "instances i CROSS JOIN sessions s", true)?;
        Ok((if found > MAX_COUNTED { checked } else { read_first }, found))
    }

    /// Of those that started on these UTC days, from the stored sums.
    pub(crate) fn count_on(&self, tx: &mut Tx, days: [Time; 2]) -> Result<u64> {
        let sums =
            tx.query(BUCKETS, bucket_range(self.scope.as_ref(), self.class, Step::Day, days)?, |row| {
                row.facts::<Sums>(0)
            })?;
        Ok(sums.iter().map(|sums| sums.sessions().unsigned_abs()).sum())
    }

    pub(super) fn between(&self, from: Time, until: Time) -> Vec<Param<'static>> {
        [&self.params()[..], &params![from, until]].concat()
    }

    fn has_more_instances(&self, tx: &mut Tx, than: u64) -> Result<bool> {
        let sql =
            "SELECT 1 FROM instances WHERE path >= ?1 AND path < ?2 AND is_external <> ?3 LIMIT 1 OFFSET ?4";
        Ok(tx.query_one(sql, [&self.params()[..], &params![than]].concat(), |_| Ok(()))?.is_some())
    }

    fn params(&self) -> [Param<'static>; 3] {
        let [first, past] = containers::range(self.scope.as_ref());
        [first, past, other_than(self.class)]
    }
}

impl Store {
    /// Each instance that started a session in the current window. Of the sessions, it reads only an index.
    pub fn instance_use(&self, selection: &Selection, windows: &Windows) -> Result<Vec<InstanceUse>> {
        // In the order of their ids, both the instances and that index are read from start to end.
        let sql = "SELECT i.facts, count(*), CAST(sum(s.bypasses_gateway) AS BIGINT) FROM instances i CROSS JOIN sessions s
                   WHERE i.id IN (SELECT id FROM instances WHERE path >= ?1 AND path < ?2 AND is_external <> ?3)
                   AND s.instance = i.id AND s.started_at >= ?4 AND s.started_at < ?5 GROUP BY i.id";
        self.analyse(|source| {
            let sql =
                if matches!(source, Source::Primary(_)) { sql.into() } else { mirrored::instance_use() };
            source.query(&sql, selection.between(windows.from, windows.until()), |row| {
                let (sessions, bypassing) = (row.int(1)?.unsigned_abs(), row.int(2)?.unsigned_abs());
                Ok(InstanceUse { instance: row.facts(0)?, sessions, bypassing })
            })
        })
    }

    pub fn owner_names(&self, owners: impl IntoIterator<Item = OwnerId>) -> Result<HashMap<OwnerId, String>> {
        let (sql, sets) =
            ("SELECT id, name FROM owners WHERE id = ?1", owners.into_iter().map(|id| params![id]));
        let named = self.pool.read(|tx| {
            tx.query_each(sql, sets, |row| {
                Ok((row.id(0, OwnerId::from_bytes)?, row.text(1)?.unwrap_or_default().into()))
            })
        })?;
        Ok(named.into_iter().collect())
    }
}
