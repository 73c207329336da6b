//! Token counts. `None` always means that the provider did not say.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Limit, Limits};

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
    /// The input buckets, from a total that includes the cache. The fresh one is unknown if the total is too low.
    pub fn from_total_input(total: Option<u64>, cache_read: Option<u64>, cache_write: Option<u64>) -> Self {
        let cached = cache_read.unwrap_or(0) + cache_write.unwrap_or(0);
        let fresh_input = total.and_then(|total| total.checked_sub(cached));
        Self { fresh_input, cache_read, cache_write, ..Self::default() }
    }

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

    /// Why the counts that are given may mislead.
    pub fn limits(&self) -> Limits {
        Limit::UsageInconsistent.when(self.output.is_some() && self.reasoning > self.output)
            | Limit::CacheNotReported.when(self.fresh_input.is_some() && self.cache_read.is_none())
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
