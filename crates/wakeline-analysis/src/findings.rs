//! Why a session's money went, and what to change. `docs/findings.md` defines each kind.
//!
//! Each kind takes its cost out of what the kinds before it left of a request's bill. So no dollar counts twice,
//! and the sum never exceeds the session's cost.

mod cache;
mod cause;
mod history;
mod ledger;
mod limits;
mod loops;
mod oversized;
mod purse;
mod unused;
mod wording;

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use wakeline_core::{Lifetime, Money, Name, RequestId};

pub use self::cache::LifetimeCost;
pub use self::cause::{Cause, FindingKind};
use self::history::Histories;
use self::ledger::Ledger;
pub use self::loops::{MIN_REPEATS, longest_loop};
pub use self::wording::adjective;
use crate::report::Policy;
use crate::session::Spend;
use crate::trace::{Facts, Trace};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub cause: Cause,
    /// Other causes of a cache miss that held at the same time.
    pub also: Vec<Cause>,
    /// What could have been avoided, as far as it is known. No other finding counts any of it.
    pub cost_usd: Option<Money>,
    /// How that is billed, and for how many of its requests it is known.
    pub spend: Spend,
    pub basis: Basis,
    pub subject: Subject,
    /// The tokens behind the cost, over all its requests.
    pub tokens: Option<u64>,
    /// For a loop: how often the call was made in its longest run, the first time included.
    pub repeats: Option<u64>,
    /// For an expired cache: the longest pause, from one request's start to the next.
    pub pause_ms: Option<u64>,
    /// For a cache lifetime: all that it would save, with what other findings count.
    pub saving_usd: Option<Money>,
    pub request_count: u64,
    /// The first of them.
    pub requests: Vec<RequestId>,
    /// One sentence on what to change.
    pub advice: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Basis {
    /// From the provider's token counts and the rates billed.
    Measured,
    /// From a share of the prompt's bytes, an assumed rate or a replay.
    Estimated,
}

/// What a finding is about, or what changed. A part that does not apply, or is not known, is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    pub server: Option<Name>,
    pub tool: Option<Name>,
    pub skills: Vec<Name>,
    pub setting: Option<Name>,
    /// The place in the request's list of messages, from 0.
    pub message_index: Option<u64>,
    pub model: Option<Name>,
    pub provider: Option<Name>,
    /// Wakeline's own failover changed the route.
    pub failover: bool,
    pub lifetime: Option<Lifetime>,
}

impl Finding {
    /// A compaction explains a miss, and is no waste.
    pub fn is_expected(&self) -> bool {
        self.cause == Cause::Compaction
    }

    /// Lowers its cost as the session's own fell.
    pub(crate) fn reprice(&mut self, before: Money, now: Money) {
        let Spend { metered, api_equivalent, billing_unknown, .. } = &mut self.spend;
        for amount in [metered, api_equivalent, billing_unknown, &mut self.saving_usd].into_iter().flatten() {
            *amount = purse::scaled(*amount, now, before);
        }
        (self.cost_usd, self.basis) = (self.spend.to_show(self.request_count), Basis::Estimated);
        self.advice = wording::advice(self);
    }
}

/// The findings, and what the session's input would have cost under each cache lifetime.
pub(crate) fn of(facts: &Facts, trace: &Trace<'_>, policy: &Policy) -> (Vec<Finding>, Vec<LifetimeCost>) {
    let (mut ledger, mut histories) = (Ledger::new(&facts.requests), Histories::new(&facts.blocks));
    let uses = cache::follow(facts, trace, policy, &mut histories);
    cache::claim_misses(&uses, &mut ledger);
    loops::claim(facts, trace, &mut histories, &mut ledger);
    unused::claim(trace, &mut ledger);
    oversized::claim(trace, &mut histories, &mut ledger);
    limits::claim(trace, &mut ledger);
    let replay = cache::replay(&uses, facts.resumed_by.as_ref(), &mut ledger);
    (ledger.close(), replay)
}

/// The dearest first.
pub(crate) fn rank(findings: &mut [Finding]) {
    findings.sort_by_key(|finding| Reverse((weight(finding.cost_usd), !finding.is_expected())));
}

/// What costs are ordered by. An unknown one may be large, so it weighs more than one of nothing.
pub(crate) fn weight(cost: Option<Money>) -> (bool, Option<Money>) {
    (cost != Some(Money::ZERO), cost)
}
