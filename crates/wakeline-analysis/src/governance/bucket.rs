//! The sessions that started in one scope, class and span of time.

use std::ops::{AddAssign, Neg};

use roaring::{MultiOps, RoaringBitmap};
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
    sessions_without_requests: i64,
    requests: i64,
    priced_requests: i64,
    metered: Known,
    api_equivalent: Known,
    billing_unknown: Known,
    tokens: Known,
}

/// How many sessions knew an amount, and their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Known {
    sessions: i64,
    sum: i128,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    pub sessions: u64,
    /// They were only declared, so their cost and tokens are unknown.
    pub sessions_without_requests: u64,
    pub agents: u64,
    pub requests: u64,
    pub spend: Spend,
    /// Input and output.
    pub tokens: Option<u64>,
}

impl Bucket {
    pub fn figures<'a>(buckets: impl IntoIterator<Item = &'a Self>) -> Figures {
        let mut sums = Sums::default();
        let instances = buckets.into_iter().inspect(|one| sums += one.sums).map(|one| &one.instances).union();
        let money = |known: Known| known.value().map(Money::from_attodollars);
        Figures {
            sessions: sums.sessions.unsigned_abs(),
            sessions_without_requests: sums.sessions_without_requests.unsigned_abs(),
            agents: instances.len(),
            requests: sums.requests.unsigned_abs(),
            spend: Spend {
                metered: money(sums.metered),
                api_equivalent: money(sums.api_equivalent),
                billing_unknown: money(sums.billing_unknown),
                priced_requests: sums.priced_requests.unsigned_abs(),
            },
            tokens: sums
                .tokens
                .value()
                .or((sums.sessions == 0).then_some(0))
                .and_then(|sum| sum.try_into().ok()),
        }
    }
}

impl Figures {
    /// Whether the cost of every session is known in full.
    pub fn is_fully_priced(&self) -> bool {
        self.sessions_without_requests == 0 && self.spend.priced_requests == self.requests
    }

    pub fn payable(&self) -> Option<Money> {
        self.known(self.spend.payable())
    }

    pub fn api_equivalent(&self) -> Option<Money> {
        self.known(self.spend.api_equivalent)
    }

    /// An amount is zero only when nothing is missing.
    fn known(&self, amount: Option<Money>) -> Option<Money> {
        amount.filter(|amount| *amount > Money::ZERO).or(self.is_fully_priced().then_some(Money::ZERO))
    }
}

impl Sums {
    pub fn of(Totals { requests, spend, usage, .. }: &Totals) -> Self {
        let money = |amount: Option<Money>| Known::of(amount.map(Money::attodollars));
        Self {
            sessions: 1,
            sessions_without_requests: (*requests == 0).into(),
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

    /// For a database to add up. `None` is unknown.
    pub fn amounts(&self) -> [Option<i128>; 8] {
        let counts = [self.sessions, self.sessions_without_requests, self.requests, self.priced_requests];
        let known = [self.metered, self.api_equivalent, self.billing_unknown, self.tokens];
        std::array::from_fn(|at| {
            counts.get(at).map_or_else(|| known[at - 4].value(), |count| Some((*count).into()))
        })
    }

    /// From sums of [`amounts`](Self::amounts). Nothing can be taken out of these again.
    pub fn of_amounts(amounts: [Option<i128>; 8]) -> Self {
        let [sessions, sessions_without_requests, requests, priced_requests] =
            [0, 1, 2, 3].map(|at| amounts[at].unwrap_or(0) as i64);
        let [metered, api_equivalent, billing_unknown, tokens] =
            [4, 5, 6, 7].map(|at| Known::of(amounts[at]));
        Self {
            sessions,
            sessions_without_requests,
            requests,
            priced_requests,
            metered,
            api_equivalent,
            billing_unknown,
            tokens,
        }
    }

    fn add_times(&mut self, other: Self, sign: i64) {
        self.sessions += sign * other.sessions;
        self.sessions_without_requests += sign * other.sessions_without_requests;
        self.requests += sign * other.requests;
        self.priced_requests += sign * other.priced_requests;
        for (ours, theirs) in [
            (&mut self.metered, other.metered),
            (&mut self.api_equivalent, other.api_equivalent),
            (&mut self.billing_unknown, other.billing_unknown),
            (&mut self.tokens, other.tokens),
        ] {
            ours.sessions += sign * theirs.sessions;
            ours.sum = ours.sum.wrapping_add(i128::from(sign) * theirs.sum);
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
        amount.map(|sum| Self { sessions: 1, sum }).unwrap_or_default()
    }

    fn value(self) -> Option<i128> {
        (self.sessions > 0).then_some(self.sum)
    }
}
