//! Which observations show the same request: by response id, else by request id, else one to one by usage.

use std::collections::{BTreeMap, HashSet};

use wakeline_core::{Name, Request, Source, Sources, SpanLink, Time};

use super::{Keys, MATCH_WITHIN, Observation, is_bare_failure};

/// Among many equal requests, a match is looked for this far back.
const LOOK_BACK: usize = 64;

/// Observations of one request. The one whose usage is believed comes first.
struct Group(Vec<Observation>);

pub fn groups(observations: impl Iterator<Item = Observation>) -> Vec<Vec<Observation>> {
    let groups = observations.map(|one| Group(vec![one])).collect();
    let groups = regroup(groups, |group| group.key(|keys| keys.response_id), join_by_id);
    let groups = regroup(groups, |group| group.key(|keys| keys.request_id), join_by_id);
    let usage = |group: &Group| Keys::of(group.lead()).usage;
    // Two agents that were started together can send equal requests, so a partner in the same session comes first.
    let in_session = |group: &Group| Some((usage(group)?, group.lead().origin.external_session.clone()?));
    let groups = regroup(groups, in_session, pair_by_time);
    let groups = regroup(groups, usage, pair_by_time);
    let failed_in = |group: &Group| in_session(group).filter(|_| is_bare_failure(group.lead()));
    regroup(groups, failed_in, pair_across_clocks).into_iter().map(|group| group.0).collect()
}

/// Lets `join` merge each set of groups that share a key.
fn regroup<K: Ord>(
    groups: Vec<Group>,
    key: impl Fn(&Group) -> Option<K>,
    join: fn(Vec<Group>) -> Vec<Group>,
) -> Vec<Group> {
    let (mut alike, mut done) = (BTreeMap::<K, Vec<Group>>::new(), Vec::with_capacity(groups.len()));
    for group in groups {
        match key(&group) {
            Some(key) => alike.entry(key).or_default().push(group),
            None => done.push(group),
        }
    }
    done.extend(alike.into_values().flat_map(|set| if set.len() > 1 { join(set) } else { set }));
    done
}

/// Some servers give every response the same id. Then the size of the prompt has to agree too.
fn join_by_id(set: Vec<Group>) -> Vec<Group> {
    fn join_if_one(set: Vec<Group>) -> Vec<Group> {
        if is_one_request(&set) { set.into_iter().reduce(Group::with).into_iter().collect() } else { set }
    }
    if is_one_request(&set) { join_if_one(set) } else { regroup(set, Group::input, join_if_one) }
}

/// The gateway sees a request once. Another source may repeat it, but not with another prompt.
fn is_one_request(set: &[Group]) -> bool {
    let seen_by = |source| set.iter().filter(move |group| group.sources().contains(source));
    let has_one_prompt =
        |source| HashSet::<_>::from_iter(seen_by(source).filter_map(Group::input)).len() <= 1;
    seen_by(Source::Gateway).count() <= 1
        && Sources::all().iter().all(has_one_prompt)
        && HashSet::<_>::from_iter(set.iter().filter_map(|group| group.key(|keys| keys.response_id))).len()
            <= 1
}

fn pair_by_time(set: Vec<Group>) -> Vec<Group> {
    pair(set, |apart_ms, _| u128::from(apart_ms) <= MATCH_WITHIN.as_millis())
}

/// Where an agent's clock is wrong, its responses still join the gateway's by their ids. Its failures have none, and
/// would be left behind as a session of their own.
fn pair_across_clocks(set: Vec<Group>) -> Vec<Group> {
    pair(set, |_, sources| sources.contains(Source::Gateway))
}

/// Taking the earliest partner leaves the most for those that follow.
fn pair(mut set: Vec<Group>, is_near: fn(u64, Sources) -> bool) -> Vec<Group> {
    set.sort_by_key(|group| (group.lead().ended_at, group.lead().id));
    let mut paired: Vec<(Time, Option<Group>)> = Vec::with_capacity(set.len());
    for group in set {
        let (at, recent) = (group.lead().ended_at, paired.len().saturating_sub(LOOK_BACK));
        let partner = paired[recent..].iter_mut().find(|(since, other)| {
            other.as_ref().is_some_and(|other| {
                is_near(at.millis_since(*since), other.sources() | group.sources()) && other.may_be(&group)
            })
        });
        match partner {
            Some((_, other)) => *other = other.take().map(|other| other.with(group)),
            None => paired.push((at, Some(group))),
        }
    }
    paired.into_iter().filter_map(|(_, group)| group).collect()
}

impl Group {
    fn with(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self.0.sort_by_key(|one| (!one.has_whole_usage(), one.request.sources.iter().next(), one.request.id));
        self
    }

    fn lead(&self) -> &Request {
        &self.0[0].request
    }

    fn input(&self) -> Option<u64> {
        self.lead().bill.usage().total_input()
    }

    fn sources(&self) -> Sources {
        self.0.iter().flat_map(|one| one.request.sources).collect()
    }

    fn key(&self, pick: fn(Keys) -> Option<u64>) -> Option<u64> {
        self.0.iter().find_map(|one| pick(Keys::of(&one.request)))
    }

    /// The gateway knows the model that answered, and an agent often only the one that it asked for.
    fn models(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().flat_map(|one| {
            one.request.model.iter().chain(one.log.iter().flat_map(|log| &log.requested_model))
        })
    }

    fn spans(&self) -> impl Iterator<Item = SpanLink> {
        self.0.iter().filter_map(|one| one.request.span)
    }

    /// Whether one's span lies directly within the other's. Two within the same span are two requests.
    fn nests_with(&self, other: &Self) -> bool {
        let pairs = || self.spans().flat_map(|ours| other.spans().map(move |theirs| (ours, theirs)));
        pairs().any(|(a, b)| a.parent == b.own || a.own == b.parent)
            && pairs().all(|(a, b)| a.parent != b.parent)
    }

    fn may_be(&self, other: &Self) -> bool {
        let differ = |pick| self.key(pick).zip(other.key(pick)).is_some_and(|(ours, theirs)| ours != theirs);
        let is_unnamed = |group: &Self| group.models().next().is_none();
        // Telemetry can tell of a failure without its status.
        let failed_with = |group: &Self| group.lead().status.filter(|_| !group.0[0].has_whole_usage());
        let shared = self.sources() & other.sources();
        (shared.is_empty() || shared == Source::Telemetry && self.nests_with(other))
            && failed_with(self).zip(failed_with(other)).is_none_or(|(ours, theirs)| ours == theirs)
            && !differ(|keys| keys.response_id)
            && !differ(|keys| keys.request_id)
            && (is_unnamed(self)
                || is_unnamed(other)
                || self.models().any(|a| other.models().any(|b| a == b)))
    }
}
