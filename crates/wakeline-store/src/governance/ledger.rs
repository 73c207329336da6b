//! Keeps the buckets in step with the sessions: take out what they counted for, change them, and put in what they
//! count for now.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use wakeline_analysis::governance::{Bucket, Class, Instance, Step, Sums};
use wakeline_analysis::session::Session;
use wakeline_core::{SessionId, Time};

use super::{HOURS_FROM, bucket, bucket_id, instances};
use crate::db::{Param, Tx, packed, params};
use crate::{Error, Result};

#[derive(Default)]
pub struct Ledger {
    /// By an instance's number and an hour.
    changes: BTreeMap<(u32, Time), Sums>,
    instances: HashMap<u32, Instance>,
}

/// What happens to one bucket.
struct Entry {
    step: Step,
    start: Time,
    class: Class,
    sums: Sums,
    /// Instances that gained or lost sessions, and whether each has any left.
    members: Vec<(u32, bool)>,
}

impl Ledger {
    /// Comes before the sessions' rows change.
    pub fn without(tx: &mut Tx, ids: impl IntoIterator<Item = SessionId>) -> Result<Self> {
        let sql = "SELECT s.facts, i.id, i.facts FROM sessions s JOIN instances i ON i.id = s.instance WHERE s.id = ?1";
        let mut ledger = Self::default();
        tx.query_each(sql, ids.into_iter().map(|id| params![id]), |row| {
            let (session, number): (Session, _) = (row.facts(0)?, instances::number(row.int(1)?)?);
            ledger.enter(&session, (number, row.facts(2)?), -Sums::of(&session.totals));
            Ok(())
        })?;
        Ok(ledger)
    }

    /// Gives each session the number of its instance; `None` if it is not counted.
    pub fn add(&mut self, tx: &mut Tx, sessions: &[&Session]) -> Result<Vec<Option<i64>>> {
        let counted = sessions.iter().zip(instances::of(tx, sessions)?).map(|(session, instance)| {
            let instance = instance?;
            let number = instance.0.into();
            self.enter(session, instance, Sums::of(&session.totals));
            Some(number)
        });
        Ok(counted.collect())
    }

    /// Comes after the sessions' rows have changed.
    pub fn close(mut self, tx: &mut Tx) -> Result<()> {
        self.changes.retain(|_, sums| *sums != Sums::default());
        if self.changes.is_empty() {
            return Ok(());
        }
        let entries = self.entries(tx)?;
        let ids = entries.keys().map(|id| [Param::Id(Some(*id))]);
        let sql = "SELECT sums, instances, id FROM governance_buckets WHERE id = ?1";
        let mut stored: HashMap<[u8; 16], Bucket> = tx
            .query_each(sql, ids, |row| Ok((row.id(2, std::convert::identity)?, bucket(row)?)))?
            .into_iter()
            .collect();
        let (mut rows, mut emptied) = (Vec::new(), Vec::new());
        for (id, entry) in entries {
            let (mut bucket, mut bytes) = (stored.remove(&id).unwrap_or_default(), Vec::new());
            bucket.sums += entry.sums;
            for (number, is_member) in entry.members {
                _ = if is_member { bucket.instances.insert(number) } else { bucket.instances.remove(number) };
            }
            bucket.instances.serialize_into(&mut bytes).map_err(Error::encoding)?;
            let (id, is_hourly) = (Param::Id(Some(id)), entry.step == Step::Hour);
            match bucket.sums.sessions() {
                0 => emptied.push([id]),
                _ => rows.push(params![
                    id,
                    is_hourly,
                    entry.start,
                    entry.class == Class::External,
                    packed(&bucket.sums)?,
                    bytes
                ]),
            }
        }
        tx.execute_each("DELETE FROM governance_buckets WHERE id = ?1", emptied)?;
        tx.execute_each(
            "INSERT INTO governance_buckets (id, is_hourly, started_at, is_external, sums, instances)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE SET sums = ?5, instances = ?6",
            rows,
        )?;
        let left: BTreeSet<_> =
            self.changes.iter().filter(|(_, sums)| sums.sessions() < 0).map(|(key, _)| key.0).collect();
        let sql =
            "DELETE FROM instances WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM sessions WHERE instance = ?1)";
        tx.execute_each(sql, left.into_iter().map(|number| params![i64::from(number)]))
    }

    fn enter(&mut self, session: &Session, (number, instance): (u32, Instance), sums: Sums) {
        *self.changes.entry((number, Step::Hour.floor(session.totals.started_at))).or_default() += sums;
        self.instances.insert(number, instance);
    }

    fn entries(&self, tx: &mut Tx) -> Result<BTreeMap<[u8; 16], Entry>> {
        let (hours_from, mut by_step) = (HOURS_FROM.get(tx)?, BTreeMap::<_, Sums>::new());
        for ((number, hour), sums) in &self.changes {
            for step in Step::ALL.into_iter().filter(|step| *step == Step::Day || *hour >= hours_from) {
                *by_step.entry((*number, step, step.floor(*hour))).or_default() += *sums;
            }
        }
        // A bitmap cannot subtract, so the sessions themselves tell whether an instance has left a bucket.
        let losses: Vec<_> =
            by_step.iter().filter(|(_, sums)| sums.sessions() < 0).map(|(key, _)| *key).collect();
        let sets = (0_i64..).zip(&losses).map(|(index, (number, step, start))| {
            params![index, i64::from(*number), *start, *start + step.length()]
        });
        let sql = "SELECT CAST(?1 AS BIGINT) WHERE NOT EXISTS
                   (SELECT 1 FROM sessions WHERE instance = ?2 AND started_at >= ?3 AND started_at < ?4)";
        let gone: HashSet<_> =
            tx.query_each(sql, sets, |row| Ok(losses[row.int(0)? as usize]))?.into_iter().collect();

        let mut entries = BTreeMap::new();
        for (key @ (number, step, start), sums) in by_step {
            let instance = &self.instances[&number];
            let class = instance.class();
            for scope in instance.container.lineage().map(Some).chain([None]) {
                let empty = || Entry { step, start, class, sums: Sums::default(), members: Vec::new() };
                let entry =
                    entries.entry(bucket_id(scope.as_ref(), step, start, class)?).or_insert_with(empty);
                entry.sums += sums;
                entry.members.extend((sums.sessions() != 0).then(|| (number, !gone.contains(&key))));
            }
        }
        Ok(entries)
    }
}
