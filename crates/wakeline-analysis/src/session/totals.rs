//! A session's running totals. They come out the same in whatever order requests are added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_core::{Name, Operation, Outcome, Purpose, Sources, Time, Usage};

use super::{Activity, Attribution, Spend, inherit};
use crate::price::PricedRequest;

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
    models: BTreeMap<Name, Served>,
    operations: BTreeMap<Operation, Served>,
    first: First,
    pub sources: Sources,
    pub attribution: Attribution,
    /// Whether a later fact could move some request: to another session id, or to other tags.
    pub may_inherit_session: bool,
    pub may_inherit_tags: bool,
}

/// What a model or a kind of endpoint served. The main thread's turns decide which served more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Served {
    main_turns: u64,
    requests: u64,
}

/// How things stood at the first request.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct First {
    at: Time,
    team: Option<Name>,
    agent_version: Option<Name>,
}

impl Totals {
    pub fn of(priced: &PricedRequest) -> Self {
        let request = &priced.request;
        let (origin, at) = (&request.origin, request.started_at);
        let is_main = origin.thread.is_none() && origin.purpose != Purpose::Side;
        let served = Served { main_turns: is_main.into(), requests: 1 };
        let mut activity = Activity::default();
        activity.add(at, request.ended_at);
        Self {
            started_at: at,
            ended_at: request.ended_at,
            requests: 1,
            side_requests: (origin.purpose == Purpose::Side).into(),
            succeeded: (request.outcome == Outcome::Succeeded).into(),
            failed: (request.outcome == Outcome::Failed).into(),
            operations: [(request.operation, served)].into(),
            usage: request.bill.usage(),
            spend: Spend::of(priced),
            activity,
            models: request.model.iter().map(|model| (model.clone(), served)).collect(),
            first: First { at, team: origin.team.clone(), agent_version: origin.agent_version.clone() },
            sources: request.sources,
            attribution: Attribution::of(origin, None, request.sources, at),
            may_inherit_session: origin.observed_session().is_none(),
            may_inherit_tags: inherit::takes_tags(request),
        }
    }

    pub fn of_no_requests(started_at: Time, ended_at: Time, team: Option<Name>) -> Self {
        let first = First { at: started_at, team, agent_version: None };
        Self { started_at, ended_at, first, ..Self::default() }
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
        self.first.team.as_ref()
    }

    pub fn agent_version(&self) -> Option<&Name> {
        self.first.agent_version.as_ref()
    }
}

fn add_counts<K: Ord>(all: &mut BTreeMap<K, Served>, more: BTreeMap<K, Served>) {
    for (key, more) in more {
        let served = all.entry(key).or_default();
        served.main_turns += more.main_turns;
        served.requests += more.requests;
    }
}

fn most_used<K>(counts: &BTreeMap<K, Served>) -> Option<&K> {
    counts.iter().max_by_key(|(_, counts)| **counts).map(|(key, _)| key)
}
