//! The rows of the rankings and of the inventory.

use async_graphql::{Enum, ID, SimpleObject};
use wakeline_analysis::governance::Share;
use wakeline_core::OwnerId;

use super::Named;
use super::kpi::Instant;
use crate::api::identities::IdentityView;

/// A user or a service account.
#[derive(SimpleObject)]
pub struct AiGovernanceUser {
    /// Their id in the admin API.
    id: ID,
    /// A user's email, or a service account's name.
    name: Option<String>,
}

#[derive(SimpleObject)]
pub struct Counts {
    /// Sessions that started in the current window.
    session_count: u64,
    /// The agent instances among them.
    agent_count: u64,
    /// The users and service accounts among them.
    user_count: u64,
}

/// One user's share.
#[derive(SimpleObject)]
pub struct AiGovernanceTopUser {
    /// Whose sessions they are.
    pub user: AiGovernanceUser,
    #[graphql(flatten)]
    pub counts: Counts,
}

/// One project's share.
#[derive(SimpleObject)]
pub struct AiGovernanceTopProject {
    /// Where the sessions ran.
    pub project: Named,
    #[graphql(flatten)]
    pub counts: Counts,
}

/// One product's share.
#[derive(SimpleObject)]
pub struct AiGovernanceAgentType {
    /// Such as `claude-code`. Null for all of the organisation's own agents.
    pub agent_type: Option<String>,
    #[graphql(flatten)]
    pub counts: Counts,
}

/// An agent instance whose hooks reported work that the gateway did not see.
#[derive(SimpleObject)]
pub struct AiGovernanceBypassingAgent {
    /// Who runs it.
    pub user: AiGovernanceUser,
    /// Null if its sessions are attached to a group.
    pub project: Option<Named>,
    /// Such as `claude-code`.
    pub agent_type: Option<String>,
    /// Its entry in `machines`, if it has one.
    pub identity_id: Option<ID>,
    /// Its sessions in the current window that bypassed the gateway.
    pub session_count: u64,
}

/// A page of the inventory.
#[derive(SimpleObject)]
pub struct AiGovernanceMachines {
    /// On all pages.
    pub count: u64,
    /// The last used first.
    pub nodes: Vec<AiGovernanceMachine>,
}

/// An identity: one user's agent, on one machine, in one project.
#[derive(SimpleObject)]
pub struct AiGovernanceMachine {
    /// The admin API revokes and deletes it by this.
    id: ID,
    /// Whose it is.
    user: AiGovernanceUser,
    /// Null if its sessions are attached to a group.
    project: Option<Named>,
    /// Such as `claude-code`.
    agent_type: String,
    /// The same for all identities on one machine.
    machine_id: ID,
    /// As of now.
    state: AiGovernanceMachineState,
    /// When it last registered, or started a session.
    last_used_at: Instant,
}

/// Whether an identity is in use.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "wakeline_analysis::governance::IdentityState")]
pub enum AiGovernanceMachineState {
    /// It was used within 30 days.
    Active,
    /// It was not. Using it makes it active again.
    Expired,
    /// It can open no more sessions.
    Revoked,
}

impl AiGovernanceUser {
    pub fn new(id: OwnerId, name: Option<String>) -> Self {
        Self { id: id.into(), name }
    }
}

impl Counts {
    pub fn of<K>(share: &Share<K>) -> Self {
        Self { session_count: share.sessions, agent_count: share.agents, user_count: share.users }
    }
}

impl From<IdentityView> for AiGovernanceMachine {
    fn from(view: IdentityView) -> Self {
        Self {
            id: view.id.into(),
            user: AiGovernanceUser::new(view.owner_id, view.owner),
            project: view.project.as_ref().map(Named::of),
            agent_type: view.agent_type.to_string(),
            machine_id: view.machine.into(),
            state: view.state.into(),
            last_used_at: view.last_used_at.into(),
        }
    }
}
