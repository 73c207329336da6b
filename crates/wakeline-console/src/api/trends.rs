//! How agents' versions compare, and how scores are spread.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_analysis::distribution::{Distribution, ScoreCell};
use wakeline_analysis::regression::{self, Version};
use wakeline_core::{Name, Time};
use wakeline_store::{Scope, Slice};

use super::query::{period, wanted};
use crate::failure::Failure;
use crate::routes::Call;

/// For a name, `(none)` finds what has none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrendQuery {
    /// How many UTC days, up to 400. The default is 30.
    days: Option<u64>,
    /// The last of those days. The default is today.
    until: Option<Time>,
    team: Option<Name>,
    agent: Option<Name>,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentVersions {
    pub from: Time,
    pub before: Time,
    /// The most sessions first.
    pub items: Vec<VersionsOfAgent>,
    total: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct VersionsOfAgent {
    pub agent: Option<Name>,
    /// The newest first.
    pub versions: Vec<Version>,
}

#[derive(Serialize, JsonSchema)]
pub struct Scores {
    pub from: Time,
    pub before: Time,
    pub all: Distribution,
    /// One for each day of the period.
    pub daily: Vec<Distribution>,
    /// These two have the most sessions first.
    pub teams: Vec<NamedDistribution>,
    pub agents: Vec<NamedDistribution>,
}

#[derive(Serialize, JsonSchema)]
pub struct NamedDistribution {
    pub name: Option<Name>,
    #[serde(flatten)]
    pub scores: Distribution,
}

impl TrendQuery {
    fn slice(&self, call: &Call<'_>, scope: Scope) -> Result<Slice, Failure> {
        let days = period(call, self.days, self.until)?;
        Ok(Slice { scope, days, team: wanted(&self.team), agent: wanted(&self.agent) })
    }
}

pub fn versions(call: &Call<'_>, query: TrendQuery) -> Result<AgentVersions, Failure> {
    let slice = query.slice(call, call.viewer.spend_scope())?;
    let agents = call.console.store.agent_versions(&slice)?.into_iter();
    let mut items: Vec<_> = agents
        .map(|(agent, mixes)| VersionsOfAgent { agent, versions: regression::compare(mixes) })
        .collect();
    items.sort_by_key(|item| Reverse(item.versions.iter().map(|version| version.sessions).sum::<u64>()));
    let [from, before] = [slice.days.start, slice.days.end].map(Time::of_day);
    Ok(AgentVersions { from, before, total: items.len() as u64, items })
}

pub fn scores(call: &Call<'_>, query: TrendQuery) -> Result<Scores, Failure> {
    let slice = query.slice(call, call.viewer.session_scope())?;
    let cells = call.console.store.scores(&slice)?;
    let named = |name: fn(&ScoreCell) -> Option<Name>| {
        let groups = grouped(&cells, name).into_iter();
        let mut named: Vec<_> = groups.map(|(name, scores)| NamedDistribution { name, scores }).collect();
        named.sort_by_key(|group| Reverse(group.scores.scored));
        named
    };
    let mut days = grouped(&cells, |cell| cell.day);
    Ok(Scores {
        from: Time::of_day(slice.days.start),
        before: Time::of_day(slice.days.end),
        all: Distribution::of(&cells),
        daily: slice.days.map(|day| days.remove(&day).unwrap_or_default()).collect(),
        teams: named(|cell| cell.team.clone()),
        agents: named(|cell| cell.agent.clone()),
    })
}

fn grouped<K: Ord>(cells: &[ScoreCell], key: fn(&ScoreCell) -> K) -> BTreeMap<K, Distribution> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    cells.iter().for_each(|cell| groups.entry(key(cell)).or_default().push(cell));
    groups.into_iter().map(|(key, cells)| (key, Distribution::of(cells))).collect()
}
