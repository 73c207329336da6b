//! Token counts. `None` always means that the provider did not say.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The three input buckets are disjoint. `reasoning` is a part of `output`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub fresh_input: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub output: Option<u64>,
    pub reasoning: Option<u64>,
}

impl Usage {
    /// `None` when no bucket is known.
    pub fn known(self) -> Option<Self> {
        (self != Self::default()).then_some(self)
    }

    pub fn total_input(&self) -> Option<u64> {
        add_known(add_known(self.fresh_input, self.cache_read), self.cache_write)
    }

    /// Output less reasoning, when reasoning is known and fits inside it.
    pub fn visible_output(&self) -> Option<u64> {
        self.output?.checked_sub(self.reasoning?)
    }
}

/// The sum of what is known: `None` only when neither is.
pub fn add_known<T: Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(Add::add)
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.fresh_input = add_known(self.fresh_input, other.fresh_input);
        self.cache_read = add_known(self.cache_read, other.cache_read);
        self.cache_write = add_known(self.cache_write, other.cache_write);
        self.output = add_known(self.output, other.output);
        self.reasoning = add_known(self.reasoning, other.reasoning);
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), |mut total, usage| {
            total += usage;
            total
        })
    }
}

/// How long a provider keeps a cached prompt.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    JsonSchema,
)]
pub enum Lifetime {
    #[serde(rename = "5m")]
    #[strum(serialize = "5m")]
    FiveMinutes,
    #[serde(rename = "30m")]
    #[strum(serialize = "30m")]
    ThirtyMinutes,
    #[serde(rename = "1h")]
    #[strum(serialize = "1h")]
    OneHour,
    #[serde(rename = "12h")]
    #[strum(serialize = "12h")]
    TwelveHours,
    /// OpenAI's extended retention, for models whose writes are neither billed nor counted.
    #[serde(rename = "24h")]
    #[strum(serialize = "24h")]
    OneDay,
}

/// Cache writes by lifetime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lifetimes {
    pub five_minutes: u64,
    pub thirty_minutes: u64,
    pub one_hour: u64,
    pub twelve_hours: u64,
}

impl Lifetimes {
    /// The split of `written` tokens: a reported one if it adds up, and zeros if nothing was written.
    pub fn checked(reported: Option<Self>, written: Option<u64>) -> Option<Self> {
        match written? {
            0 => Some(Self::default()),
            written => reported.filter(|split| split.total() == written),
        }
    }

    pub fn of(lifetime: Lifetime, tokens: u64) -> Self {
        let none = Self::default();
        match lifetime {
            Lifetime::FiveMinutes => Self { five_minutes: tokens, ..none },
            Lifetime::ThirtyMinutes => Self { thirty_minutes: tokens, ..none },
            Lifetime::OneHour => Self { one_hour: tokens, ..none },
            Lifetime::TwelveHours => Self { twelve_hours: tokens, ..none },
            Lifetime::OneDay => none,
        }
    }

    pub fn total(&self) -> u64 {
        self.five_minutes + self.thirty_minutes + self.one_hour + self.twelve_hours
    }
}

impl Add for Lifetimes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            five_minutes: self.five_minutes + other.five_minutes,
            thirty_minutes: self.thirty_minutes + other.thirty_minutes,
            one_hour: self.one_hour + other.one_hour,
            twelve_hours: self.twelve_hours + other.twelve_hours,
        }
    }
}
