//! Days, weeks and months of a time zone, as ranges of instants.

use std::ops::Range;

use anyhow::{Result, ensure};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use wakeline_core::Time;
use wakeline_store::QUARTER_MS;

use super::By;

pub fn day_of(at: Time, zone: &TimeZone) -> Date {
    zone.to_datetime(at.timestamp()).date()
}

/// Cuts the days from `first` to `last` into units, each with its label. With no unit they are one period.
pub fn split(
    [first, last]: [Date; 2],
    unit: Option<By>,
    zone: &TimeZone,
) -> Result<Vec<(Option<String>, Range<Time>)>> {
    let (mut periods, mut day) = (Vec::new(), first);
    while day <= last {
        let (label, end) = match unit {
            None => (None, last),
            Some(By::Month) => (Some(day.strftime("%Y-%m").to_string()), day.last_of_month()),
            Some(By::Week) => {
                let monday = day.saturating_sub(day.weekday().to_monday_zero_offset().days());
                (Some(monday.to_string()), monday.saturating_add(6.days()))
            }
            Some(_) => (Some(day.to_string()), day),
        };
        let next = end.min(last).tomorrow()?;
        periods.push((label, start(day, zone)?..start(next, zone)?));
        day = next;
    }
    Ok(periods)
}

/// Where the clocks skip midnight, a day starts when they have.
fn start(day: Date, zone: &TimeZone) -> Result<Time> {
    let millis = zone.to_timestamp(day.at(0, 0, 0, 0))?.as_millisecond();
    ensure!(millis % QUARTER_MS == 0, "the time zone's offset on {day} is not in whole quarters of an hour");
    Ok(Time::from_millis(millis))
}
