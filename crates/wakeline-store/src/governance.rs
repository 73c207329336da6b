//! Counts of sessions and agent instances. They change in the same transaction as the sessions, so they always
//! agree with them.

mod agent_api;
mod containers;
pub mod identities;
mod instances;
mod inventory;
mod ledger;
mod mirrored;
mod selection;

use std::time::Duration;

use wakeline_analysis::governance::{Bucket, Class, Container, Metrics, Step, Windows};
use wakeline_core::Time;
use xxhash_rust::xxh3::xxh3_128;

pub use self::inventory::{IdentityFilter, StoredIdentity};
pub use self::ledger::Ledger;
pub use self::selection::Selection;
use crate::db::{Param, Row, packed};
use crate::mirror::Source;
use crate::settings::Horizon;
use crate::{Error, Result, Store};

/// Hourly buckets are neither kept nor written before this time.
const HOURS_FROM: Horizon = Horizon("governance_hours_from");
/// The last 24 hours and those before them, with room for clocks that differ.
const HOURS_KEPT: Duration = Duration::from_hours(72);
/// For the parameters of [`bucket_range`].
const BUCKETS: &str = "SELECT sums, instances, started_at FROM governance_buckets WHERE id >= ?1 AND id < ?2 AND is_external <> ?3";

impl Store {
    /// With no `scope`, of everything. With no `class`, of both.
    pub fn governance(
        &self,
        scope: Option<&Container>,
        class: Option<Class>,
        windows: &Windows,
    ) -> Result<Metrics> {
        let params = bucket_range(scope, class, windows.step, [windows.previous_from, windows.until()])?;
        let buckets = self.analyse(|source| match source {
            Source::Primary(tx) => {
                tx.query(BUCKETS, &params, |row| Ok((Time::from_millis(row.int(2)?), bucket(row)?)))
            }
            Source::Mirror(..) => {
                mirrored::buckets(source, &Selection { scope: scope.cloned(), class }, windows)
            }
        })?;
        Ok(Metrics::of(windows, &buckets))
    }

    /// Gives the time before which hourly buckets may now be deleted.
    pub(crate) fn let_hours_expire(&self, now: Time) -> Result<Time> {
        let cutoff = Step::Day.floor(now - HOURS_KEPT);
        HOURS_FROM.advance(&self.pool, cutoff).map(|()| cutoff)
    }
}

fn bucket_range(
    scope: Option<&Container>,
    class: Option<Class>,
    step: Step,
    span: [Time; 2],
) -> Result<[Param<'static>; 3]> {
    let [from, until] =
        span.map(|at| bucket_id(scope, step, at, Class::Internal).map(|id| Param::Id(Some(id))));
    Ok([from?, until?, other_than(class)])
}

/// The value of `is_external` that `class` leaves out.
fn other_than(class: Option<Class>) -> Param<'static> {
    class.map_or(-1, |class| i64::from(class == Class::Internal)).into()
}

/// The buckets of one scope and step lie together, in order of time.
fn bucket_id(scope: Option<&Container>, step: Step, at: Time, class: Class) -> Result<[u8; 16]> {
    let hour = u32::try_from(step.floor(at).millis().max(0) / 3_600_000).unwrap_or(u32::MAX);
    Ok((xxh3_128(&packed(&(scope, step as u8))?) << 40 | u128::from(hour) << 8 | class as u128).to_be_bytes())
}

fn bucket(row: &Row<'_>) -> Result<Bucket> {
    let instances = roaring::RoaringBitmap::deserialize_from(row.bytes(1)?.unwrap_or_default());
    Ok(Bucket { sums: row.facts(0)?, instances: instances.map_err(Error::encoding)? })
}
