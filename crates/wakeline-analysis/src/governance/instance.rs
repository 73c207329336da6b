//! What makes two sessions the work of the same agent. This is the only place that decides it.

use serde::{Deserialize, Serialize};
use wakeline_core::{IdentityId, Name, OwnerId, Source};

use crate::session::{Attribution, Session};

/// Holds the sessions that have neither a project nor a team with a group.
const UNASSIGNED: &str = "unassigned";
const UNCOUNTED_DEFINITION: &str = "chat";
/// Both spellings of each are in use.
const RENAMED_ENVIRONMENTS: [(&str, &str); 2] = [("ide", "chat"), ("web", "ambient")];

/// Groups nest by their paths, and hold the projects under them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Container {
    Group(Name),
    Project(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// The organisation's own agents.
    Internal,
    /// Coding agents.
    External,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Instance {
    pub owner: OwnerId,
    pub container: Container,
    /// These two are for an external agent. Without an identity, its machines count as one.
    pub agent_type: Option<Name>,
    pub identity: Option<IdentityId>,
    /// For an internal agent.
    pub environment: Option<Name>,
}

impl Container {
    pub fn of(attribution: &Attribution) -> Self {
        attribution
            .project()
            .map_or_else(|| Self::group_of(attribution), |project| Self::Project(project.clone()))
    }

    /// Where a session goes without its project.
    pub fn group_of(attribution: &Attribution) -> Self {
        Self::Group(attribution.namespace().cloned().unwrap_or(UNASSIGNED.into()))
    }

    pub fn path(&self) -> &Name {
        let (Self::Group(path) | Self::Project(path)) = self;
        path
    }

    pub fn project(&self) -> Option<&Name> {
        matches!(self, Self::Project(_)).then(|| self.path())
    }

    pub fn kind(&self) -> &'static str {
        if self.project().is_some() { "project" } else { "group" }
    }

    /// Whether `other` is this one, or lies within it.
    pub fn holds(&self, other: &Self) -> bool {
        let rest = other.path().strip_prefix(self.path().as_str());
        self == other || (self.project().is_none() && rest.is_some_and(|rest| rest.starts_with('/')))
    }

    /// The groups above it, from the top, and then itself.
    pub fn lineage(&self) -> impl Iterator<Item = Self> {
        let path = self.path();
        path.match_indices('/').map(|(end, _)| Self::Group(path[..end].into())).chain([self.clone()])
    }
}

impl Instance {
    pub fn new(
        owner: OwnerId,
        container: Container,
        attribution: &Attribution,
        identity: Option<IdentityId>,
    ) -> Self {
        let agent_type = attribution.agent_type().cloned();
        let current = |name: &Name| {
            let renamed = RENAMED_ENVIRONMENTS.iter().find(|(old, _)| *old == name.as_str());
            renamed.map_or_else(|| name.clone(), |(_, new)| Name::new(new))
        };
        Self {
            owner,
            container,
            identity: identity.filter(|_| agent_type.is_some()),
            environment: attribution.environment().filter(|_| agent_type.is_none()).map(current),
            agent_type,
        }
    }

    pub fn class(&self) -> Class {
        if self.agent_type.is_some() { Class::External } else { Class::Internal }
    }
}

pub fn is_counted(session: &Session, attribution: &Attribution) -> bool {
    !session.totals.is_only_side_requests()
        && attribution.definition().is_none_or(|definition| definition.as_str() != UNCOUNTED_DEFINITION)
}

/// Its hooks reported it, and the gateway saw none of its work. An agent that was only opened has done none.
pub fn bypasses_gateway(session: &Session) -> bool {
    let has_worked =
        session.totals.requests > 0 || session.declared.as_ref().is_some_and(|said| said.was_active);
    has_worked && session.sources().contains(Source::Hook) && !session.sources().contains(Source::Gateway)
}
