//! A provider's prompt cache: what a request asks of it, and how long its writes live.

use std::ops::Add;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Fingerprint;

/// What a request asked of the provider's prompt cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Caching {
    /// It has a cache marker, or its protocol caches without one.
    pub requested: bool,
    /// How many blocks of the history come up to its last marker; `None` when the provider chooses.
    pub marked_history: Option<u64>,
    /// The settings whose change loses the cache.
    pub settings: Vec<(Setting, Fingerprint)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    ToolChoice,
    Thinking,
    Effort,
    OutputFormat,
    Speed,
    ServiceTier,
    CacheKey,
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
