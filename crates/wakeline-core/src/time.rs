//! Instants.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use crate::textual::text_or_number;

const DAY_MS: i64 = 86_400_000;

/// An instant, in milliseconds since 1970. People see it as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    /// The UTC day, counted from 1970.
    pub const fn day(self) -> i64 {
        self.0.div_euclid(DAY_MS)
    }

    /// When a [`day`](Self::day) starts.
    pub const fn of_day(day: i64) -> Self {
        Self(day * DAY_MS)
    }

    pub const fn since_midnight(self) -> Duration {
        Duration::from_millis(self.0.rem_euclid(DAY_MS) as u64)
    }

    /// Milliseconds from `earlier` to this instant; none when `earlier` is later.
    pub fn millis_since(self, earlier: Self) -> u64 {
        u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0)
    }

    pub fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis() as i64))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.as_millis() as i64))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl FromStr for Time {
    type Err = &'static str;

    /// Reads an RFC 3339 instant, or a date as its start in UTC.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<jiff::Timestamp>()
            .or_else(|_| format!("{text}T00:00:00Z").parse())
            .map(|instant| Self(instant.as_millisecond()))
            .map_err(|_| "expected a date such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z")
    }
}

text_or_number!(Time);
