//! When a price applies: from a date on, or at some hours of each day.

use jiff::Timestamp;
use serde::Deserialize;
use wakeline_core::Time;

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected `start_date`, or `start_time` and `end_time`")]
pub enum Constraint {
    From { start_date: Time },
    Daily { start_time: TimeOfDay, end_time: TimeOfDay },
}

pub fn holds(constraint: Option<&Constraint>, at: Time) -> bool {
    let now = TimeOfDay(at.since_midnight());
    match constraint {
        None => true,
        Some(Constraint::From { start_date }) => at >= *start_date,
        Some(Constraint::Daily { start_time: start, end_time: end }) if end < start => {
            now >= *start || now < *end
        }
        Some(Constraint::Daily { start_time: start, end_time: end }) => *start <= now && now < *end,
    }
}

/// Since midnight in UTC.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize)]
#[serde(try_from = "String")]
pub struct TimeOfDay(std::time::Duration);

impl TryFrom<String> for TimeOfDay {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, jiff::Error> {
        let instant: Timestamp = format!("2000-01-01T{text}").parse()?;
        Ok(Self(Time::from_millis(instant.as_millisecond()).since_midnight()))
    }
}
