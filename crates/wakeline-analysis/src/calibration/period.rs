//! Whole UTC days, which is how providers bill.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::Time;

/// A comparison reads each request of its period, so the period is bounded: any two months fit.
pub const MAX_PERIOD_DAYS: i64 = 62;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Day(#[schemars(with = "String")] pub(super) Date);

impl Day {
    fn start(self) -> Time {
        Time::from_millis(self.0.duration_since(Date::constant(1970, 1, 1)).as_secs() * 1000)
    }
}

impl FromStr for Day {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let date = Date::strptime("%Y-%m-%d", text.trim()).ok().filter(|date| date.year() >= 1970);
        date.map(Self).ok_or("expected a date such as 2027-01-31")
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Both days are part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Period {
    pub from: Day,
    pub to: Day,
}

impl Period {
    pub fn try_new(from: Day, to: Day) -> Result<Self, String> {
        match to.start().day() - from.start().day() + 1 {
            ..1 => Err(format!("the period ends on {to}, before it starts on {from}")),
            1..=MAX_PERIOD_DAYS => Ok(Self { from, to }),
            days => Err(format!("{from} to {to} is {days} days. Choose at most {MAX_PERIOD_DAYS}")),
        }
    }

    pub fn start(self) -> Time {
        self.from.start()
    }

    /// The first instant after it.
    pub fn end(self) -> Time {
        self.to.start() + Duration::from_hours(24)
    }

    pub fn contains(self, day: Day) -> bool {
        (self.from..=self.to).contains(&day)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.from, self.to)
    }
}
