//! Findings over many sessions: daily sums in, a ranking with trends out. `docs/findings.md` has the rules.

mod sum;
mod wording;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Money, Name};

pub use self::sum::Sum;
use crate::findings::{Cause, FindingKind};

/// With fewer, a share halves or doubles by chance.
const MIN_FINDINGS_FOR_A_DIRECTION: u64 = 10;
/// The causes that advise each lifetime of a replay. A lifetime is set for many sessions at once, and what it saves
/// in some it loses in others.
pub const LIFETIME_CAUSES: [Cause; 2] = [Cause::LifetimeTooLong, Cause::LifetimeTooShort];

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema, strum::IntoStaticStr, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum By {
    /// A cause with its tool server: one thing to change.
    #[default]
    Fix,
    Kind,
    Cause,
    Team,
    Project,
    Agent,
    Server,
}

/// One day's sum.
#[derive(Clone, Debug)]
pub struct Cell {
    /// `None` where it covers every cause.
    pub cause: Option<Cause>,
    /// The team, project or agent if the ranking is by one of those, and otherwise the tool server.
    pub name: Option<Name>,
    pub day: i64,
    pub sum: Sum,
}

#[derive(Debug, Default)]
pub struct Cells {
    pub found: Vec<Cell>,
    /// The whole cost of the same places' sessions, with or without findings.
    pub spent: Vec<Cell>,
    /// What following a cause's advice would have cost those sessions more, where it does not suit them.
    pub offsets: HashMap<Cause, Money>,
}

/// What an item's findings have in common. The parts that the ranking is not by are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: Option<FindingKind>,
    pub cause: Option<Cause>,
    pub name: Option<Name>,
}

/// Some findings, beside the spend that they are a share of.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Portion {
    pub found: Sum,
    pub spent: Sum,
}

#[derive(Debug)]
pub struct Item {
    pub key: Key,
    pub whole: Portion,
    /// One for each day of the period.
    pub daily: Vec<Portion>,
    /// From [`Cells::offsets`], if all its findings have one such cause.
    pub offset: Option<Money>,
}

/// The share of spend in the last quarter of the period, against that in the days before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Trend {
    pub recent_days: u64,
    pub earlier_share: Option<f64>,
    pub recent_share: Option<f64>,
    /// `None` with too few findings to tell, or when a share is unknown.
    pub direction: Option<Direction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Direction {
    /// To half or less.
    Falling,
    Steady,
    /// To double or more.
    Rising,
}

impl By {
    /// Such an item is a share of its own spend, and any other of all that matches the filters.
    pub fn is_place(self) -> bool {
        matches!(self, Self::Team | Self::Project | Self::Agent)
    }

    fn key(self, Cell { cause, name, .. }: &Cell) -> Key {
        let (kind, cause, name) = (cause.map(Cause::kind), *cause, name.clone());
        match self {
            Self::Fix => Key { kind, cause, name },
            Self::Cause => Key { kind, cause, name: None },
            Self::Kind => Key { kind, ..Key::default() },
            Self::Team | Self::Project | Self::Agent | Self::Server => Key { name, ..Key::default() },
        }
    }
}

impl Portion {
    fn over(days: &[Self]) -> Self {
        days.iter().fold(Self::default(), |mut all, day| {
            all.found.add(&day.found);
            all.spent.add(&day.spent);
            all
        })
    }

    /// Nothing where sessions had no finding, and unknown where there were no sessions.
    pub fn avoidable(&self) -> Option<Money> {
        if self.found.count == 0 && self.spent.count > 0 { Some(Money::ZERO) } else { self.found.cost() }
    }

    pub fn share(&self) -> Option<f64> {
        self.avoidable()?.share_of(self.spent.cost()?)
    }
}

impl Item {
    fn of(key: Key, days: &Range<i64>, found: &[&Cell], spent: &[&Cell], offset: Option<Money>) -> Self {
        let mut daily = vec![Portion::default(); days.clone().count()];
        found.iter().for_each(|cell| daily[(cell.day - days.start) as usize].found.add(&cell.sum));
        spent.iter().for_each(|cell| daily[(cell.day - days.start) as usize].spent.add(&cell.sum));
        Self { key, whole: Portion::over(&daily), daily, offset }
    }

    /// What to do about `cause`, which all its findings have.
    pub fn advice(&self, cause: Cause, server: Option<&Name>) -> String {
        self.whole.found.advice(cause, server, self.offset)
    }

    pub fn trend(&self) -> Trend {
        let recent_days = ((self.daily.len() + 1) / 4).max(1).min(self.daily.len());
        let (earlier, recent) = self.daily.split_at(self.daily.len() - recent_days);
        let [earlier_share, recent_share] = [earlier, recent].map(|days| Portion::over(days).share());
        let shares = earlier_share.zip(recent_share);
        let direction =
            shares.filter(|_| self.whole.found.count >= MIN_FINDINGS_FOR_A_DIRECTION).map(|(before, now)| {
                match (now * 2.0 <= before, now >= before * 2.0) {
                    (true, false) => Direction::Falling,
                    (false, true) => Direction::Rising,
                    _ => Direction::Steady,
                }
            });
        Trend { recent_days: recent_days as u64, earlier_share, recent_share, direction }
    }
}

/// The sum of everything, and its items with the dearest first. Every cell lies within `days`.
pub fn rank(cells: &Cells, by: By, days: &Range<i64>) -> (Item, Vec<Item>) {
    let (mut found, mut spent) = (HashMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    cells.found.iter().for_each(|cell| found.entry(by.key(cell)).or_default().push(cell));
    cells.spent.iter().for_each(|cell| spent.entry(cell.name.clone()).or_default().push(cell));
    let item = |(key, found): (Key, Vec<_>)| {
        let spent = spent.get(&key.name.clone().filter(|_| by.is_place()));
        let offset = key.cause.and_then(|cause| cells.offsets.get(&cause).copied());
        Item::of(key, days, &found, spent.map_or(&[], Vec::as_slice), offset)
    };
    let mut items: Vec<_> = found.into_iter().map(item).collect();
    items.sort_by_cached_key(|Item { key, whole, .. }| {
        let ties = (key.kind.map(|kind| kind as u8), key.cause.map(|cause| cause as u8), key.name.clone());
        (Reverse(whole.found.weight()), ties)
    });
    let [found, spent] = [&cells.found, &cells.spent].map(Vec::from_iter);
    (Item::of(Key::default(), days, &found, &spent, None), items)
}
