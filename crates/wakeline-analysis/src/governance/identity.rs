//! One owner's coding agent, on one machine, in one project or in none.

use serde::{Deserialize, Serialize};
use wakeline_core::{IdentityId, Machine, Name, OwnerId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub owner: OwnerId,
    pub project: Option<Name>,
    pub agent_type: Name,
    pub machine: Machine,
    /// `None` while it is deleted.
    pub registered_at: Option<Time>,
    pub revoked_at: Option<Time>,
    /// It stays when the identity is registered again, so that earlier sessions do not return to it.
    pub deleted_at: Option<Time>,
}

impl Identity {
    pub fn new(
        owner: OwnerId,
        project: Option<&Name>,
        agent_type: &Name,
        machine: Machine,
        at: Time,
    ) -> Self {
        let (project, agent_type) = (project.cloned(), agent_type.clone());
        Self {
            owner,
            project,
            agent_type,
            machine,
            registered_at: Some(at),
            revoked_at: None,
            deleted_at: None,
        }
    }

    pub fn id(&self) -> IdentityId {
        IdentityId::of(self.owner, self.project.as_ref(), &self.agent_type, self.machine)
    }

    pub fn is_revoked_before(&self, at: Time) -> bool {
        self.revoked_at.is_some_and(|revoked| revoked < at)
    }

    /// Whether a session that starts at `at` is this identity's. If not, it is counted by its product.
    pub fn covers(&self, at: Time) -> bool {
        !self.is_revoked_before(at) && self.deleted_at.is_none_or(|deleted| deleted < at)
    }
}
