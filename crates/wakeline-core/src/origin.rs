//! Who sent a request, and as part of what.

use enumset::{EnumSet, EnumSetType};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{ConversationId, Machine, Name, OwnerId, Tags};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub owner: OwnerId,
    pub caller: CallerKind,
    /// The owner's team at the time.
    pub team: Option<Name>,
    pub agent: Option<Name>,
    pub agent_version: Option<Name>,
    /// The root session id that the agent sent.
    pub external_session: Option<Name>,
    /// A sub-agent's id; `None` on the main thread.
    pub thread: Option<Name>,
    pub purpose: Purpose,
    pub tags: Tags,
    /// A repository, as `group/name`.
    pub project: Option<Name>,
    /// The group that holds it if it has no project.
    pub namespace: Option<Name>,
    /// The agent is a coding agent that Wakeline recognises, and not one of the organisation's own.
    pub is_coding_agent: bool,
    pub machine: Option<Machine>,
    /// Where one of the organisation's own agents runs, such as `ambient`.
    pub environment: Option<Name>,
    pub inherited: EnumSet<Inherited>,
}

/// A part of an origin that no source observed, and that came from the rest of the conversation.
#[derive(Debug, EnumSetType)]
#[enumset(serialize_repr = "u8")]
pub enum Inherited {
    Session,
    Tags,
    Project,
}

impl Origin {
    pub fn conversation(&self) -> ConversationId {
        ConversationId::of(self.owner, self.agent.as_ref(), self.external_session.as_ref())
    }

    /// The conversation that its source saw it in.
    pub fn observed_conversation(&self) -> ConversationId {
        ConversationId::of(self.owner, self.agent.as_ref(), self.observed_session())
    }

    pub fn observed_session(&self) -> Option<&Name> {
        self.external_session.as_ref().filter(|_| !self.inherited.contains(Inherited::Session))
    }

    /// Leaves only what was observed.
    pub fn disinherit(&mut self) {
        for part in std::mem::take(&mut self.inherited) {
            match part {
                Inherited::Session => self.external_session = None,
                Inherited::Tags => self.tags = Tags::default(),
                Inherited::Project => self.project = None,
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CallerKind {
    #[default]
    User,
    ServiceAccount,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    /// A step of the work itself.
    #[default]
    Turn,
    /// Summarises the history to make room.
    Compaction,
    /// Housekeeping, such as a title.
    Side,
}
