//! The sessions that started in one scope, class and span of time.

use std::ops::{AddAssign, Neg};

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use wakeline_core::{Money, add_known};

use crate::session::{Spend, Totals};

#[derive(Clone, Debug, Default)]
pub struct Bucket {
    pub sums: Sums,
    /// Their instances, by number.
    pub instances: RoaringBitmap,
}

/// Signed, so that a session can be taken out again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sums {
    sessions: i64,
    requests: i64,
    priced_requests: i64,
    metered: Known,
    api_equivalent: Known,
    billing_unknown: Known,
    tokens: Known,
}

/// How many sessions knew an amount, and their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Known(i64, i128);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    pub sessions: u64,
    pub agents: u64,
    pub requests: u64,
    pub spend: Spend,
    /// Input and output.
    pub tokens: Option<u64>,
}

impl Bucket {
    pub fn figures<'a>(buckets: impl IntoIterator<Item = &'a Self>) -> Figures {
        let Self { sums, instances } = buckets.into_iter().fold(Self::default(), |mut all, one| {
            all.sums += one.sums;
            all.instances |= &one.instances;
            all
        });
        let money = |known: Known| known.value().map(Money::from_attodollars);
        Figures {
            sessions: sums.sessions.unsigned_abs(),
            agents: instances.len(),
            requests: sums.requests.unsigned_abs(),
            spend: Spend {
                metered: money(sums.metered),
                api_equivalent: money(sums.api_equivalent),
                billing_unknown: money(sums.billing_unknown),
                priced_requests: sums.priced_requests.unsigned_abs(),
            },
            tokens: sums.tokens.value().and_then(|tokens| tokens.try_into().ok()),
        }
    }
}

impl Sums {
    pub fn of(Totals { requests, spend, usage, .. }: &Totals) -> Self {
        let money = |amount: Option<Money>| Known::of(amount.map(Money::attodollars));
        Self {
            sessions: 1,
            requests: requests.cast_signed(),
            priced_requests: spend.priced_requests.cast_signed(),
            metered: money(spend.metered),
            api_equivalent: money(spend.api_equivalent),
            billing_unknown: money(spend.billing_unknown),
            tokens: Known::of(add_known(usage.total_input(), usage.output).map(i128::from)),
        }
    }

    pub fn sessions(&self) -> i64 {
        self.sessions
    }

    fn add_times(&mut self, other: Self, sign: i64) {
        self.sessions += sign * other.sessions;
        self.requests += sign * other.requests;
        self.priced_requests += sign * other.priced_requests;
        for (ours, theirs) in [
            (&mut self.metered, other.metered),
            (&mut self.api_equivalent, other.api_equivalent),
            (&mut self.billing_unknown, other.billing_unknown),
            (&mut self.tokens, other.tokens),
        ] {
            *ours = Known(ours.0 + sign * theirs.0, ours.1.wrapping_add(i128::from(sign) * theirs.1));
        }
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.add_times(other, 1);
    }
}

impl Neg for Sums {
    type Output = Self;

    fn neg(self) -> Self {
        let mut negative = Self::default();
        negative.add_times(self, -1);
        negative
    }
}

impl Known {
    fn of(amount: Option<i128>) -> Self {
        amount.map_or(Self(0, 0), |amount| Self(1, amount))
    }

    fn value(self) -> Option<i128> {
        (self.0 > 0).then_some(self.1)
    }
}
