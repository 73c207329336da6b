//! Those who can have a budget: users, service accounts and teams.

use serde::{Deserialize, Serialize};
use wakeline_core::{CallerKind, Name, OwnerId, People};

/// Whose budget it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Holder {
    User(OwnerId),
    ServiceAccount(OwnerId),
    Team(Name),
}

impl Holder {
    pub fn of_owner(kind: CallerKind, id: OwnerId) -> Self {
        match kind {
            CallerKind::User => Self::User(id),
            CallerKind::ServiceAccount => Self::ServiceAccount(id),
        }
    }

    /// Everyone, with their name and their team.
    pub fn all(people: &People) -> impl Iterator<Item = (Self, &Name, Option<&Name>)> {
        let owners = people.owners.values();
        owners
            .map(|owner| (Self::of_owner(owner.kind, owner.id), &owner.name, owner.team.as_ref()))
            .chain(people.teams.keys().map(|id| (Self::Team(id.clone()), id, Some(id))))
    }

    /// The same for a name in any case, as an owner's id already is.
    pub fn folded(&self) -> Self {
        match self {
            Self::Team(id) => Self::Team(Name::new(&id.to_lowercase())),
            owner => owner.clone(),
        }
    }

    pub fn owner(&self) -> Option<OwnerId> {
        match self {
            Self::User(id) | Self::ServiceAccount(id) => Some(*id),
            Self::Team(_) => None,
        }
    }
}
