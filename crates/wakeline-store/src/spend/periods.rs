//! Spend between any two quarters of an hour, and so by the days of any time zone.

use std::ops::Range;

use wakeline_core::Time;

use super::{Dimension, QUARTER_MS, SpendRow, before, daily_table, merged, quarter, read, select};
use crate::db::Param;
use crate::{Result, Store};

impl Store {
    /// The first and the last quarter of an hour with a request.
    pub fn spend_span(&self) -> Result<Option<[Time; 2]>> {
        self.pool.read(|tx| {
            let mut end = |order: &str| {
                let sql = format!(
                    "SELECT quarter FROM spend_quarters WHERE requests > 0 ORDER BY id {order} LIMIT 1"
                );
                tx.query_one(&sql, [], |row| Ok(Time::from_millis(row.int(0)? * QUARTER_MS)))
            };
            Ok(end("ASC")?.zip(end("DESC")?).map(<[Time; 2]>::from))
        })
    }

    /// Everyone's spend in each period, by project, agent or model. Whole UTC days come from the daily sums, and
    /// only the rest from the finer ones.
    pub fn spend_in(&self, periods: &[Range<Time>], by: &[Dimension]) -> Result<Vec<Vec<SpendRow>>> {
        let (mut days, mut quarters) = (Vec::new(), Vec::new());
        for (index, Range { start, end }) in (0_i64..).zip(periods) {
            let set = |from: i64, to: i64| [before(from), before(to), Param::from(index)];
            let (first, after) = (Time::from_millis(start.millis() - 1).day() + 1, end.day());
            if first < after {
                days.push(set(first, after));
                quarters.push(set(quarter(*start), quarter(Time::of_day(first))));
                quarters.push(set(quarter(Time::of_day(after)), quarter(*end)));
            } else {
                quarters.push(set(quarter(*start), quarter(*end)));
            }
        }
        let mut found = vec![Vec::new(); periods.len()];
        self.pool.read(|tx| {
            for (table, sets) in [(daily_table(by), days), ("spend_quarters s", quarters)] {
                let sql =
                    select(by, "CAST(?3 AS BIGINT)", table, "requests > 0 AND s.id >= ?1 AND s.id < ?2");
                for (period, row) in
                    tx.query_each(&sql, sets, |row| Ok((row.int(0)?, read(row, by.len())?)))?
                {
                    found[period as usize].push(row);
                }
            }
            Ok(())
        })?;
        Ok(found.into_iter().map(merged).collect())
    }
}
