//! One owner's coding agent, on one machine, in one project or in none.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{IdentityId, Machine, Name, OwnerId, Time};

use super::{Container, Refusal};

/// An identity that is unused this long leaves room for another, since most CI machines never come back.
pub const IDENTITY_LIFETIME: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub owner: OwnerId,
    /// Its project, or else the group of its latest session.
    pub container: Container,
    pub agent_type: Name,
    pub machine: Machine,
    /// `None` while it is deleted.
    pub registered_at: Option<Time>,
    /// When it last registered, or started a session.
    pub used_at: Time,
    pub revoked_at: Option<Time>,
    /// It stays when the identity is registered again, so that earlier sessions do not return to it.
    pub deleted_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum IdentityState {
    Active,
    /// It has not been used for 30 days. Using it makes it active again.
    Expired,
    Revoked,
}

impl Identity {
    pub fn new(owner: OwnerId, container: Container, agent_type: Name, machine: Machine, at: Time) -> Self {
        Self {
            owner,
            container,
            agent_type,
            machine,
            registered_at: Some(at),
            used_at: at,
            revoked_at: None,
            deleted_at: None,
        }
    }

    pub fn id(&self) -> IdentityId {
        IdentityId::of(self.owner, self.container.project(), &self.agent_type, self.machine)
    }

    pub fn state(&self, now: Time) -> IdentityState {
        match self.revoked_at {
            Some(_) => IdentityState::Revoked,
            None if self.used_at <= now - IDENTITY_LIFETIME => IdentityState::Expired,
            None => IdentityState::Active,
        }
    }

    /// What it is after `fresh`, the same identity, was seen again.
    pub fn renewed(&self, fresh: Self) -> Self {
        let registered_at = self.registered_at.into_iter().chain(fresh.registered_at).min();
        let latest = if fresh.used_at > self.used_at { fresh } else { self.clone() };
        Self { registered_at, revoked_at: self.revoked_at, deleted_at: self.deleted_at, ..latest }
    }

    /// Whether its owner may open this session under it.
    pub fn admits(&self, container: &Container, agent_type: Option<&Name>) -> Result<(), Refusal> {
        if self.revoked_at.is_some() {
            Err(Refusal::RevokedIdentity)
        } else if self.container.project() != container.project() {
            Err(Refusal::OtherContainer(self.container.path().clone()))
        } else if agent_type.is_some_and(|named| *named != self.agent_type) {
            Err(Refusal::OtherAgentType(self.agent_type.clone()))
        } else {
            Ok(())
        }
    }

    pub fn is_revoked_before(&self, at: Time) -> bool {
        self.revoked_at.is_some_and(|revoked| revoked < at)
    }

    /// Whether a session that starts at `at` is this identity's. If not, it is counted by its product.
    pub fn covers(&self, at: Time) -> bool {
        !self.is_revoked_before(at) && self.deleted_at.is_none_or(|deleted| deleted < at)
    }
}
