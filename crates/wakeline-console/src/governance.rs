//! What the dashboard, GraphQL and the explorer share: the words for a selection, and which paths exist.

use schemars::JsonSchema;
use serde::Deserialize;
use wakeline_analysis::governance::{Class, Container};
use wakeline_core::{Name, People};
use wakeline_store::Store;

use crate::failure::Failure;

/// Which agents to count. `ALL` is always the sum of the other two.
#[derive(
    Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema, strum::IntoStaticStr, async_graphql::Enum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[graphql(name = "AiGovernanceAgentClass")]
pub enum AgentClass {
    /// Both classes.
    #[default]
    All,
    /// The organisation's own agents: every session with no agent type.
    #[serde(alias = "internal")]
    InternalDap,
    /// Coding agents, such as Claude Code: every session with an agent type.
    External,
}

/// A window that ends now. It starts that long ago, rounded down to a whole bucket in UTC.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, async_graphql::Enum)]
#[graphql(name = "AiGovernanceMetricsTimeframe", remote = "wakeline_analysis::governance::Timeframe")]
pub enum Timeframe {
    /// In 25 buckets of an hour.
    #[serde(rename = "24h")]
    #[graphql(name = "LAST_24_HOURS")]
    Last24Hours,
    /// In 8 buckets of a day.
    #[default]
    #[serde(rename = "7d")]
    #[graphql(name = "LAST_7_DAYS")]
    Last7Days,
    /// In 31 buckets of a day.
    #[serde(rename = "30d")]
    #[graphql(name = "LAST_30_DAYS")]
    Last30Days,
}

impl AgentClass {
    pub fn only(self) -> Option<Class> {
        match self {
            Self::All => None,
            Self::InternalDap => Some(Class::Internal),
            Self::External => Some(Class::External),
        }
    }
}

pub fn full_path(field: &str, text: &str) -> Result<Name, Failure> {
    Name::full_path(text).ok_or_else(|| {
        Failure::BadRequest(format!(
            "`{field}` must be a full path such as acme/platform, of at most 128 bytes, and not a URL."
        ))
    })
}

/// The narrower of the two.
pub fn scope(group: Option<&str>, project: Option<&str>) -> Result<Option<Container>, Failure> {
    let group = group.map(|text| full_path("group", text)).transpose()?.map(Container::Group);
    let project = project.map(|text| full_path("project", text)).transpose()?.map(Container::Project);
    match (group, project) {
        (Some(group), Some(project)) if !group.holds(&project) => {
            Err(Failure::BadRequest("`project` is not within `group`.".into()))
        }
        (group, project) => Ok(project.or(group)),
    }
}

/// They exist before any session does.
pub fn groups_of_teams(people: &People) -> impl Iterator<Item = Container> {
    people.teams.values().flat_map(|team| &team.groups).cloned().map(Container::Group)
}

pub fn exists(store: &Store, people: &People, container: &Container) -> Result<bool, Failure> {
    Ok(groups_of_teams(people).any(|group| container.holds(&group)) || store.has_container(container)?)
}
