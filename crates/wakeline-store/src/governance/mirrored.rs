//! Governance in ClickHouse, which counts the sessions themselves and needs no stored buckets.

use wakeline_analysis::governance::{Bucket, Sums, Windows};
use wakeline_core::Time;

use super::Selection;
use crate::db::Row;
use crate::mirror::{AMOUNTS, Source};
use crate::{Error, Result};

/// Takes [`Selection::between`]. A session that is not counted has no path.
const SELECTED: &str =
    "sessions WHERE path >= ?1 AND path < ?2 AND is_external <> ?3 AND started_at >= ?4 AND started_at < ?5";

pub fn instance_use() -> String {
    format!("SELECT instance_facts, count(), sum(bypasses_gateway) FROM {SELECTED} GROUP BY instance_facts")
}

pub fn buckets(
    source: &mut Source<'_>,
    selection: &Selection,
    windows: &Windows,
) -> Result<Vec<(Time, Bucket)>> {
    let sums = AMOUNTS.map(|(column, _)| format!("sum({column})")).join(", ");
    let sql = format!(
        "SELECT started_at - started_at % {} AS start, arrayStringConcat(groupUniqArray(instance), ' '), count(), {sums}
         FROM {SELECTED} GROUP BY start",
        windows.step.length().as_millis()
    );
    source.query(&sql, selection.between(windows.previous_from, windows.until()), bucket)
}

fn bucket(row: &Row<'_>) -> Result<(Time, Bucket)> {
    let numbers = row.text(1)?.unwrap_or_default().split(' ').map(str::parse::<u32>);
    let (instances, mut amounts) = (numbers.collect::<Result<_, _>>().map_err(Error::encoding)?, [None; _]);
    for (amount, column) in amounts.iter_mut().zip(2..) {
        *amount = row.parsed(column)?;
    }
    Ok((Time::from_millis(row.int(0)?), Bucket { sums: Sums::of_amounts(amounts), instances }))
}
