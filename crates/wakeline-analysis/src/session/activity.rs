//! Active time: the union of a session's busy periods, with short gaps bridged.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_core::Time;

/// Tools run between requests, so a gap up to this long is work. A longer one is waiting.
pub const ACTIVE_GAP: Duration = Duration::from_secs(2 * 60);

/// Busy periods in order, each more than [`ACTIVE_GAP`] from the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Activity(Vec<(Time, Time)>);

impl Activity {
    pub fn add(&mut self, start: Time, end: Time) {
        let first = self.0.partition_point(|period| period.1 + ACTIVE_GAP < start);
        let past = self.0.partition_point(|period| period.0 <= end + ACTIVE_GAP).max(first);
        let joined =
            self.0[first..past].iter().fold((start, end), |all, one| (all.0.min(one.0), all.1.max(one.1)));
        self.0.splice(first..past, [joined]);
    }

    pub fn periods(&self) -> &[(Time, Time)] {
        &self.0
    }

    pub fn millis(&self) -> u64 {
        self.0.iter().map(|(start, end)| end.millis_since(*start)).sum()
    }
}
