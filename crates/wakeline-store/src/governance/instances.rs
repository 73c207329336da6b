//! Rows of the `instances` table. Instances are numbered from 1, to keep their bitmaps small.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use wakeline_analysis::governance::{self, Container, Instance};
use wakeline_analysis::session::Session;
use xxhash_rust::xxh3::xxh3_128;

use super::{containers, identities};
use crate::db::{Param, Tx, packed, params};
use crate::{Error, Result};

/// Each session's instance, with its number. Containers, identities and instances are made on first use.
pub fn of(tx: &mut Tx, sessions: &[&Session]) -> Result<Vec<Option<(u32, Instance)>>> {
    let attributed: Vec<_> = sessions.iter().map(|session| (*session, session.attribution())).collect();
    let named = attributed
        .iter()
        .map(|(session, attribution)| (session.owner, Container::of(attribution), session.totals.ended_at));
    let refused = containers::register(tx, named, |container| container.project().is_some())?;
    let containers: Vec<_> = attributed
        .iter()
        .map(|(session, attribution)| match Container::of(attribution) {
            wanted if refused.contains(&(session.owner, wanted.clone())) => Container::group_of(attribution),
            wanted => wanted,
        })
        .collect();
    if !refused.is_empty() {
        let taken = sessions.iter().zip(&containers);
        let taken =
            taken.map(|(session, container)| (session.owner, container.clone(), session.totals.ended_at));
        containers::register(tx, taken, |_| false)?;
    }
    let identities = identities::of(tx, &attributed, &containers)?;
    let instances = attributed.iter().zip(containers).zip(identities).map(
        |(((session, attribution), container), identity)| {
            governance::is_counted(session, attribution)
                .then(|| Instance::new(session.owner, container, attribution, identity))
        },
    );
    let instances: Vec<_> = instances.collect();
    let numbers = numbers(tx, instances.iter().flatten().collect())?;
    Ok(instances
        .iter()
        .map(|instance| instance.clone().and_then(|one| Some((*numbers.get(&one)?, one))))
        .collect())
}

pub fn number(column: i64) -> Result<u32> {
    column.try_into().map_err(Error::encoding)
}

fn numbers(tx: &mut Tx, wanted: BTreeSet<&Instance>) -> Result<HashMap<Instance, u32>> {
    let keyed = wanted.into_iter().map(|instance| Ok((xxh3_128(&packed(instance)?).to_be_bytes(), instance)));
    let mut missing = keyed.collect::<Result<BTreeMap<_, _>>>()?;
    let found = tx.query_each(
        "SELECT instance_key, id FROM instances WHERE instance_key = ?1",
        missing.keys().map(|key| [Param::Id(Some(*key))]),
        |row| Ok((row.id(0, std::convert::identity)?, number(row.int(1)?)?)),
    )?;
    let mut numbers: HashMap<_, _> =
        found.into_iter().filter_map(|(key, number)| Some((missing.remove(&key)?.clone(), number))).collect();
    if missing.is_empty() {
        return Ok(numbers);
    }
    let last = tx.query_one("SELECT max(id) FROM instances", params![], |row| row.optional_int(0))?.flatten();
    let mut rows = Vec::new();
    for (id, (key, instance)) in (last.unwrap_or(0) + 1..).zip(missing) {
        let (path, is_external) = (containers::key(&instance.container), instance.agent_type.is_some());
        rows.push(params![id, Param::Id(Some(key)), path, is_external, instance.identity, packed(instance)?]);
        numbers.insert(instance.clone(), number(id)?);
    }
    let sql = "INSERT INTO instances (id, instance_key, path, is_external, identity_id, facts)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
    tx.execute_each(sql, rows).map(|()| numbers)
}
