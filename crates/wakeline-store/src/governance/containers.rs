//! Rows of the `containers` table, and the keys by which any table finds what lies within a group.

use std::collections::{BTreeMap, HashMap, HashSet};

use wakeline_analysis::governance::{Container, MAX_PER_OWNER};
use wakeline_core::{Name, OwnerId, Time};

use crate::db::{Param, Row, Tx, params};
use crate::{Error, Result, Store};

impl Store {
    /// Whether anyone has used it, or anything within it.
    pub fn has_container(&self, container: &Container) -> Result<bool> {
        let sql = "SELECT 1 FROM containers WHERE path >= ?1 AND path < ?2 ORDER BY path LIMIT 1";
        Ok(self.pool.read(|tx| tx.query_one(sql, range(Some(container)), |_| Ok(())))?.is_some())
    }

    /// Those within `scope` that were used themselves, without the groups above them.
    pub fn containers(&self, scope: Option<&Container>) -> Result<Vec<Container>> {
        let sql = "SELECT DISTINCT path FROM containers WHERE path >= ?1 AND path < ?2";
        self.pool.read(|tx| tx.query(sql, range(scope), container))
    }
}

/// Notes each use. Gives those that are new, limited, and past their owner's limit. Projects and groups each have
/// their own.
pub fn register(
    tx: &mut Tx,
    uses: impl IntoIterator<Item = (OwnerId, Container, Time)>,
    is_limited: fn(&Container) -> bool,
) -> Result<HashSet<(OwnerId, Container)>> {
    let mut wanted = BTreeMap::new();
    for (owner, container, at) in uses {
        let day = wanted.entry((owner, container)).or_insert(at.day());
        *day = at.day().max(*day);
    }
    let known = tx.query_each(
        "SELECT path, owner_id, used_day FROM containers WHERE path = ?1 AND owner_id = ?2",
        wanted.keys().map(|(owner, container)| params![key(container), *owner]),
        |row| Ok(((row.id(1, OwnerId::from_bytes)?, container(row)?), row.int(2)?)),
    )?;
    let renewed = known.iter().filter_map(|(named, before)| {
        let day = wanted.remove(named).filter(|day| day > before)?;
        Some(params![key(&named.1), named.0, day])
    });
    tx.execute_each(
        "UPDATE containers SET used_day = ?3 WHERE path = ?1 AND owner_id = ?2",
        Vec::from_iter(renewed),
    )?;
    let (mut counts, mut rows, mut refused) = (HashMap::new(), Vec::new(), HashSet::new());
    for ((owner, container), day) in &wanted {
        let kind = (*owner, container.project().is_some());
        if !counts.contains_key(&kind) {
            let sql = "SELECT count(*) FROM containers WHERE owner_id = ?1 AND is_project = ?2";
            counts.extend(
                tx.query(sql, params![kind.0, kind.1], |row| Ok((kind, row.int(0)?.unsigned_abs())))?,
            );
        }
        let count = counts.entry(kind).or_default();
        if *count >= MAX_PER_OWNER && is_limited(container) {
            refused.insert((*owner, container.clone()));
        } else {
            *count += 1;
            rows.push(params![key(container), kind.0, kind.1, *day]);
        }
    }
    tx.execute_each(
        "INSERT INTO containers (path, owner_id, is_project, used_day) VALUES (?1, ?2, ?3, ?4)",
        rows,
    )?;
    Ok(refused)
}

/// A group's key ends in a slash, so that it starts the keys of all that it holds.
pub fn key(container: &Container) -> Vec<u8> {
    [container.path().as_bytes(), if container.project().is_some() { b"" } else { b"/" }].concat()
}

/// The first key within `scope`, and the first one past it.
pub fn range(scope: Option<&Container>) -> [Param<'static>; 2] {
    let past = match scope {
        Some(Container::Group(path)) => [path.as_bytes(), &[b'/' + 1]].concat(),
        Some(Container::Project(path)) => [path.as_bytes(), &[0]].concat(),
        None => vec![u8::MAX],
    };
    params![scope.map_or(vec![0], key), past]
}

fn container(row: &Row<'_>) -> Result<Container> {
    let key = str::from_utf8(row.bytes(0)?.unwrap_or_default()).map_err(Error::encoding)?;
    Ok(key
        .strip_suffix('/')
        .map_or_else(|| Container::Project(key.into()), |path| Container::Group(Name::new(path))))
}
