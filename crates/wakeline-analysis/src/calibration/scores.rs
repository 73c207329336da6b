//! Whether scores would be steady, and would rest on enough peers and data.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::SessionId;

use crate::report::Coverage;
use crate::score::{Level, Score, ScoreParts, WEIGHTS};

pub const MIN_SCORED: u64 = 50;
pub const MIN_COVERAGE: f64 = 0.8;
pub const WEIGHT_STEP: f64 = 0.05;
/// In points.
pub const MAX_MOVEMENT: f64 = 10.0;
/// In the order of [`WEIGHTS`].
const WEIGHT_NAMES: [&str; 3] = ["outcome", "cost", "time"];

/// What calibration needs of a session's report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reported {
    pub session: SessionId,
    pub parts: ScoreParts,
    /// The level and size of its comparison group.
    pub group: Option<(Level, u64)>,
    pub coverage: f64,
}

/// The part of a stored report that [`Reported`] is made of. Skipping the rest is quicker than reading it.
#[derive(Deserialize)]
pub struct Scoring {
    score: Score,
    coverage: Coverage,
}

impl Reported {
    pub fn of(session: SessionId, report: &Scoring) -> Self {
        let group = report.score.comparison.as_ref().map(|group| (group.level, group.size));
        Self { session, parts: report.score.parts, group, coverage: report.coverage.overall }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sensitivity {
    /// Each weight, down and up. Empty when no session is scored.
    pub shifts: Vec<Shift>,
}

/// How many points scores move when one weight does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shift {
    pub weight: String,
    pub by: f64,
    pub median_movement: f64,
    pub largest_movement: f64,
    pub moved_most: SessionId,
}

impl Sensitivity {
    pub fn of(reports: &[Reported]) -> Self {
        let changes = (0..WEIGHTS.len()).flat_map(|index| [(index, -WEIGHT_STEP), (index, WEIGHT_STEP)]);
        Self { shifts: changes.filter_map(|(index, by)| Shift::of(reports, index, by)).collect() }
    }

    pub fn largest(&self) -> Option<&Shift> {
        self.shifts.iter().max_by(|a, b| a.largest_movement.total_cmp(&b.largest_movement))
    }

    pub fn passes(&self) -> bool {
        self.largest().is_some_and(|shift| shift.largest_movement <= MAX_MOVEMENT)
    }
}

impl Shift {
    fn of(reports: &[Reported], index: usize, by: f64) -> Option<Self> {
        let mut weights = WEIGHTS;
        weights[index] += by;
        let movement = |report: &Reported| {
            let points = (report.parts.value(weights)? - report.parts.value(WEIGHTS)?).abs();
            Some(((points * 10.0).round() / 10.0, report.session))
        };
        let movements: Vec<_> = reports.iter().filter_map(movement).collect();
        let (largest_movement, moved_most) = *movements.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Self {
            weight: WEIGHT_NAMES[index].into(),
            by,
            median_movement: median(movements.iter().map(|(points, _)| *points))?,
            largest_movement,
            moved_most,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Groups {
    /// Sessions with a current report.
    pub reported: u64,
    /// Sessions whose report is absent or stale. They count for nothing else here.
    pub unreported: u64,
    pub scored: u64,
    /// Of all reported sessions, scored or not.
    pub median_coverage: Option<f64>,
    /// The most specific first.
    pub levels: Vec<GroupSizes>,
}

/// How many peers the sessions compared at one level had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GroupSizes {
    pub level: Level,
    pub sessions: u64,
    pub smallest: u64,
    pub median: f64,
    pub largest: u64,
}

impl Groups {
    pub fn of(reports: &[Reported], unreported: u64) -> Self {
        let mut sizes: BTreeMap<Level, Vec<u64>> = BTreeMap::new();
        for (level, size) in reports.iter().filter_map(|report| report.group) {
            sizes.entry(level).or_default().push(size);
        }
        let summarise = |(level, sizes): (Level, Vec<u64>)| {
            Some(GroupSizes {
                level,
                sessions: sizes.len() as u64,
                smallest: *sizes.iter().min()?,
                median: median(sizes.iter().map(|size| *size as f64))?,
                largest: *sizes.iter().max()?,
            })
        };
        Self {
            reported: reports.len() as u64,
            unreported,
            scored: reports.iter().filter_map(|report| report.parts.value(WEIGHTS)).count() as u64,
            median_coverage: median(reports.iter().map(|report| report.coverage)),
            levels: sizes.into_iter().filter_map(summarise).collect(),
        }
    }

    pub fn is_covered(&self) -> bool {
        self.median_coverage.is_some_and(|median| Coverage::reaches(median, MIN_COVERAGE))
    }

    pub fn passes(&self) -> bool {
        self.scored >= MIN_SCORED && self.is_covered()
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    let lower = values.get(values.len().checked_sub(1)? / 2)?;
    Some(lower.midpoint(values[values.len() / 2]))
}
