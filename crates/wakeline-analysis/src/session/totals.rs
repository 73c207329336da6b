//! A session's running totals. They come out the same in whatever order requests are added.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Billing, Money, Name, Operation, Outcome, Purpose, Sources, Time, Usage, add_known};

use super::{Activity, Attribution, inherit};
use crate::price::{PricedRequest, Pricing};

/// Model names come from clients, so the list must be bounded.
const MAX_MODELS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub started_at: Time,
    pub ended_at: Time,
    /// Every request sent, failed attempts too.
    pub requests: u64,
    pub side_requests: u64,
    pub succeeded: u64,
    /// Also those that were sent again.
    pub failed: u64,
    pub usage: Usage,
    pub spend: Spend,
    pub activity: Activity,
    /// How many main-thread turns, and how many requests in all, each model served.
    models: BTreeMap<Name, (u64, u64)>,
    operations: BTreeMap<Operation, (u64, u64)>,
    /// The owner's team and the agent's version at the first request.
    first: (Time, Option<Name>, Option<Name>),
    pub sources: Sources,
    pub attribution: Attribution,
    /// Whether a later fact could move some request: to another session id, or to other tags.
    pub may_inherit_session: bool,
    pub may_inherit_tags: bool,
}

/// What is known of a cost. Subscriptions are kept apart, since nobody is charged their amount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    pub metered: Option<Money>,
    pub api_equivalent: Option<Money>,
    pub billing_unknown: Option<Money>,
    /// Requests whose whole cost is known.
    pub priced_requests: u64,
}

impl Totals {
    pub fn of(priced: &PricedRequest) -> Self {
        let request = &priced.request;
        let (origin, at) = (&request.origin, request.started_at);
        let is_main = origin.thread.is_none() && origin.purpose != Purpose::Side;
        let mut activity = Activity::default();
        activity.add(at, request.ended_at);
        Self {
            started_at: at,
            ended_at: request.ended_at,
            requests: 1,
            side_requests: (origin.purpose == Purpose::Side).into(),
            succeeded: (request.outcome == Outcome::Succeeded).into(),
            failed: (request.outcome == Outcome::Failed).into(),
            operations: [(request.operation, (is_main.into(), 1))].into(),
            usage: request.bill.usage(),
            spend: Spend::of(priced),
            activity,
            models: request.model.iter().map(|model| (model.clone(), (is_main.into(), 1))).collect(),
            first: (at, origin.team.clone(), origin.agent_version.clone()),
            sources: request.sources,
            attribution: Attribution::of(origin, None, request.sources, at),
            may_inherit_session: origin.observed_session().is_none(),
            may_inherit_tags: inherit::takes_tags(request),
        }
    }

    pub fn of_no_requests(started_at: Time, ended_at: Time, team: Option<Name>) -> Self {
        Self { started_at, ended_at, first: (started_at, team, None), ..Self::default() }
    }

    /// Whether two versions of a request differ at most in who saw it and in what they claim.
    pub fn count_alike(a: &PricedRequest, b: &PricedRequest) -> bool {
        let counts = |priced| Self {
            sources: Sources::empty(),
            attribution: Attribution::default(),
            ..Self::of(priced)
        };
        counts(a) == counts(b)
    }

    /// Takes in what more sources know of a request that is already counted.
    pub fn amend(&mut self, priced: &PricedRequest) {
        let Self { sources, attribution, .. } = Self::of(priced);
        self.sources |= sources;
        self.attribution.merge(attribution);
    }

    /// `None` for no requests.
    pub fn over<'a>(requests: impl IntoIterator<Item = &'a PricedRequest>) -> Option<Self> {
        let mut requests = requests.into_iter();
        let mut totals = Self::of(requests.next()?);
        requests.for_each(|priced| totals.add(priced));
        Some(totals)
    }

    pub fn add(&mut self, priced: &PricedRequest) {
        self.merge(Self::of(priced));
    }

    pub fn merge(&mut self, other: Self) {
        self.started_at = self.started_at.min(other.started_at);
        self.ended_at = self.ended_at.max(other.ended_at);
        self.requests += other.requests;
        self.side_requests += other.side_requests;
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.usage += other.usage;
        self.sources |= other.sources;
        self.attribution.merge(other.attribution);
        self.may_inherit_session |= other.may_inherit_session;
        self.may_inherit_tags |= other.may_inherit_tags;
        self.spend.add(other.spend);
        other.activity.periods().iter().for_each(|(start, end)| self.activity.add(*start, *end));
        add_counts(&mut self.models, other.models);
        add_counts(&mut self.operations, other.operations);
        // Dropping by name, not by count, keeps the result free of the order of arrival.
        while self.models.len() > MAX_MODELS {
            self.models.pop_last();
        }
        if other.first < self.first {
            self.first = other.first;
        }
    }

    /// The model of most of the main thread's requests.
    pub fn model(&self) -> Option<&Name> {
        most_used(&self.models)
    }

    /// The kind of endpoint of most of the main thread's requests.
    pub fn operation(&self) -> Operation {
        most_used(&self.operations).copied().unwrap_or_default()
    }

    /// Such a session shows its cost, but is no session of work: it is neither a peer nor counted.
    pub fn is_only_side_requests(&self) -> bool {
        self.requests > 0 && !self.has_work()
    }

    /// Whether a request of the work itself was seen.
    pub fn has_work(&self) -> bool {
        self.side_requests < self.requests
    }

    pub fn models(&self) -> impl Iterator<Item = &Name> {
        self.models.keys()
    }

    pub fn operations(&self) -> impl Iterator<Item = Operation> {
        self.operations.keys().copied()
    }

    pub fn team(&self) -> Option<&Name> {
        self.first.1.as_ref()
    }

    pub fn agent_version(&self) -> Option<&Name> {
        self.first.2.as_ref()
    }
}

fn add_counts<K: Ord>(all: &mut BTreeMap<K, (u64, u64)>, more: BTreeMap<K, (u64, u64)>) {
    for (key, (main, any)) in more {
        let counts = all.entry(key).or_default();
        *counts = (counts.0 + main, counts.1 + any);
    }
}

fn most_used<K>(counts: &BTreeMap<K, (u64, u64)>) -> Option<&K> {
    counts.iter().max_by_key(|(_, counts)| **counts).map(|(key, _)| key)
}

impl Spend {
    pub fn of(priced: &PricedRequest) -> Self {
        let cost = priced.total();
        let when = |billing| cost.filter(|_| priced.request.bill.billing == billing);
        Self {
            metered: when(Billing::Metered),
            api_equivalent: when(Billing::Subscription),
            billing_unknown: when(Billing::Unknown),
            priced_requests: (priced.pricing() == Pricing::Priced).into(),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.metered = add_known(self.metered, other.metered);
        self.api_equivalent = add_known(self.api_equivalent, other.api_equivalent);
        self.billing_unknown = add_known(self.billing_unknown, other.billing_unknown);
        self.priced_requests += other.priced_requests;
    }

    pub fn total(&self) -> Option<Money> {
        add_known(self.payable(), self.api_equivalent)
    }

    /// The total, unless all that is known of `requests` requests is that some were refused and so free.
    pub fn to_show(&self, requests: u64) -> Option<Money> {
        self.total().filter(|total| *total > Money::ZERO || self.priced_requests == requests)
    }

    /// All that is not known to fall under a subscription.
    pub fn payable(&self) -> Option<Money> {
        add_known(self.metered, self.billing_unknown)
    }

    /// The cost of `requests` requests in words, such as "at least $1.20, 198 of 200 requests priced".
    pub fn describe(&self, requests: u64) -> String {
        let Some(total) = self.to_show(requests) else { return "Unknown".into() };
        let amount = match (self.payable(), self.api_equivalent) {
            (_, None) => total.rounded(),
            (None, Some(covered)) => format!("{} API-equivalent", covered.rounded()),
            (Some(paid), Some(covered)) => {
                format!("{} and {} API-equivalent", paid.rounded(), covered.rounded())
            }
        };
        match self.priced_requests {
            priced if priced < requests => {
                format!("at least {amount}, {priced} of {requests} requests priced")
            }
            _ => amount,
        }
    }
}
