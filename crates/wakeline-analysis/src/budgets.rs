//! Thresholds on what a session, an owner or a team uses. `docs/budgets.md` has the rules.

mod breach;
mod holder;
mod holds;
mod wording;

use std::collections::HashMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use wakeline_core::{Money, Name, People, Time};

pub use self::breach::{Breach, Reading, Subject};
pub use self::holder::Holder;
pub use self::holds::Holds;
use crate::findings::MIN_REPEATS;

/// A session is searched for loops again once it has grown by one part in this many. All its searches together
/// then cost a fixed multiple of one.
const SEARCH_STEP: u64 = 50;
/// A session that has stopped short of that step is searched after this long.
const SEARCH_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Budgets {
    pub session_spend: Thresholds<Money>,
    pub session_repeats: Thresholds<u64>,
    pub users: Allowance,
    pub service_accounts: Allowance,
    pub teams: Allowance,
    /// By [`Holder::folded`], each with its name as it was written.
    pub overrides: HashMap<Holder, (Name, Allowance)>,
}

/// A period that an override leaves out keeps its default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allowance {
    pub day: Option<Thresholds<Money>>,
    pub month: Option<Thresholds<Money>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "{T}Thresholds")]
pub struct Thresholds<T> {
    pub alert: Option<T>,
    pub limit: Option<T>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Alert,
    /// Further requests are refused.
    Limit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "BudgetPeriod")]
pub enum Period {
    Day,
    Month,
}

/// What is known to be payable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Used {
    pub cost: Money,
    /// Requests whose cost is unknown, wholly or in part.
    pub unpriced: u64,
}

/// What each holder has used in the day and the month of one instant, and their latest team.
pub type Uses = HashMap<(Holder, Period), (Used, Option<Name>)>;

/// How far a running session has been searched for loops.
pub struct LoopSearch {
    pub requests: u64,
    pub ended_at: Time,
    pub searched_requests: u64,
    pub longest: u64,
}

impl Budgets {
    pub fn is_off(&self) -> bool {
        !self.has_periods()
            && self.session_spend.lowest().is_none()
            && self.session_repeats.lowest().is_none()
    }

    /// Whether anyone has a budget by day or month.
    pub fn has_periods(&self) -> bool {
        self.of_periods().any(|thresholds| thresholds.lowest().is_some())
    }

    pub fn has_limits(&self) -> bool {
        self.of_periods().chain([self.session_spend]).any(|thresholds| thresholds.limit.is_some())
            || self.session_repeats.limit.is_some()
    }

    pub fn of(&self, holder: &Holder, period: Period) -> Thresholds<Money> {
        let default = match holder {
            Holder::User(_) => self.users,
            Holder::ServiceAccount(_) => self.service_accounts,
            Holder::Team(_) => self.teams,
        };
        let own = self.overrides.get(&holder.folded()).and_then(|(_, allowance)| allowance.of(period));
        own.or(default.of(period)).unwrap_or_default()
    }

    /// The overrides that name nobody. They are no fault, since people can be added while a server runs.
    pub fn unmatched(&self, people: &People) -> Vec<Name> {
        let mut left = self.overrides.clone();
        Holder::all(people).for_each(|(holder, ..)| drop(left.remove(&holder.folded())));
        let mut names: Vec<_> = left.into_values().map(|(name, _)| name).collect();
        names.sort();
        names
    }

    pub fn is_search_due(&self, search: &LoopSearch, now: Time) -> bool {
        let Some(growth) = search.requests.checked_sub(search.searched_requests) else { return true };
        let Some((_, next)) = self.session_repeats.levels().find(|(_, at)| *at > search.longest) else {
            return false;
        };
        // A request lengthens a run by one at most, and a run too short to be a loop is not reported.
        let unseen = search.searched_requests.min(MIN_REPEATS as u64 - 1);
        growth > 0
            && search.longest.max(unseen) + growth >= next
            && (growth >= search.requests / SEARCH_STEP || search.ended_at + SEARCH_PAUSE <= now)
    }

    fn of_periods(&self) -> impl Iterator<Item = Thresholds<Money>> {
        let overrides = self.overrides.values().map(|(_, allowance)| *allowance);
        let allowances = [self.users, self.service_accounts, self.teams].into_iter().chain(overrides);
        allowances.flat_map(|allowance| [allowance.day, allowance.month]).flatten()
    }
}

impl Allowance {
    fn of(self, period: Period) -> Option<Thresholds<Money>> {
        match period {
            Period::Day => self.day,
            Period::Month => self.month,
        }
    }
}

impl<T: Copy + Ord> Thresholds<T> {
    /// The lowest first.
    pub fn levels(self) -> impl Iterator<Item = (Level, T)> {
        [(Level::Alert, self.alert), (Level::Limit, self.limit)]
            .into_iter()
            .filter_map(|(level, at)| Some((level, at?)))
    }

    pub fn lowest(self) -> Option<T> {
        self.alert.or(self.limit)
    }

    pub fn reached(self, amount: T) -> impl Iterator<Item = (Level, T)> {
        self.levels().filter(move |(_, at)| amount >= *at)
    }
}

impl Period {
    pub const ALL: [Self; 2] = [Self::Day, Self::Month];

    /// When the one that holds `at` starts, and when the next does, in UTC.
    pub fn around(self, at: Time) -> (Time, Time) {
        let (first, days) = match self {
            Self::Day => (at.day(), 1),
            Self::Month => {
                let date = jiff::tz::Offset::UTC.to_datetime(at.timestamp());
                (at.day() + 1 - i64::from(date.day()), date.days_in_month().into())
            }
        };
        (Time::of_day(first), Time::of_day(first + days))
    }
}

impl Used {
    /// `None` when nothing is known of requests that may have cost something.
    pub fn known(self) -> Option<Money> {
        Some(self.cost).filter(|cost| *cost > Money::ZERO || self.unpriced == 0)
    }
}
