//! The current window, the one before it, and the buckets of its trend. All are in UTC.

use std::time::Duration;

use wakeline_core::Time;

use super::{Bucket, Figures};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timeframe {
    Last24Hours,
    #[default]
    Last7Days,
    Last30Days,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Hour,
    Day,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windows {
    pub step: Step,
    pub previous_from: Time,
    pub from: Time,
    /// The start of the last bucket, which is still filling.
    pub last_from: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Metrics {
    pub current: Figures,
    pub previous: Figures,
    /// The current window without its last bucket, and so exactly as long as the previous one.
    pub comparable: Figures,
    /// The oldest first, with the empty ones.
    pub trend: Vec<(Time, Figures)>,
}

impl Step {
    pub const ALL: [Self; 2] = [Self::Hour, Self::Day];

    pub const fn length(self) -> Duration {
        Duration::from_hours(match self {
            Self::Hour => 1,
            Self::Day => 24,
        })
    }

    /// The start of the bucket that holds `at`.
    pub fn floor(self, at: Time) -> Time {
        Time::from_millis(at.millis() - at.millis().rem_euclid(self.length().as_millis() as i64))
    }
}

impl Windows {
    pub fn new(timeframe: Timeframe, now: Time) -> Self {
        let (step, steps) = match timeframe {
            Timeframe::Last24Hours => (Step::Hour, 24),
            Timeframe::Last7Days => (Step::Day, 7),
            Timeframe::Last30Days => (Step::Day, 30),
        };
        let (last_from, length) = (step.floor(now), step.length() * steps);
        Self { step, previous_from: last_from - 2 * length, from: last_from - length, last_from }
    }

    /// The end of the last bucket.
    pub fn until(&self) -> Time {
        self.last_from + self.step.length()
    }
}

impl Metrics {
    /// `buckets` come with their starts.
    pub fn of(windows: &Windows, buckets: &[(Time, Bucket)]) -> Self {
        let between = |from: Time, until: Time| {
            Bucket::figures(
                buckets.iter().filter(|(start, _)| (from..until).contains(start)).map(|(_, bucket)| bucket),
            )
        };
        let (step, until) = (windows.step.length(), windows.until());
        let starts = std::iter::successors(Some(windows.from), |start| Some(*start + step));
        Self {
            current: between(windows.from, until),
            previous: between(windows.previous_from, windows.from),
            comparable: between(windows.from, windows.last_from),
            trend: starts
                .take_while(|start| *start < until)
                .map(|start| (start, between(start, start + step)))
                .collect(),
        }
    }
}
