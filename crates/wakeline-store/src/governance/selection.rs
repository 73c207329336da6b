//! The sessions behind a count, found through their instances.

use std::collections::HashMap;

use wakeline_analysis::governance::{Class, Container, InstanceUse, Windows};
use wakeline_core::{OwnerId, Time};

use super::{containers, mirrored, other_than};
use crate::db::{Param, params};
use crate::listing::Conditions;
use crate::mirror::Source;
use crate::{Result, Store};

/// The sessions that governance counts. With no `scope`, of everything. With no `class`, of both.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub scope: Option<Container>,
    pub class: Option<Class>,
}

impl Selection {
    /// For a query of `sessions s`.
    pub(crate) fn add_to<'a>(&self, conditions: Conditions<'a>) -> Conditions<'a> {
        let clause =
            "s.instance IN (SELECT id FROM instances WHERE path >= ? AND path < ? AND is_external <> ?)";
        conditions.and_with(clause, self.params())
    }

    pub(super) fn between(&self, from: Time, until: Time) -> Vec<Param<'static>> {
        [&self.params()[..], &params![from, until]].concat()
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
