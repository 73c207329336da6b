//! What is said about a conversation from outside its requests: by a hook, a transcript or the agent API.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{ConversationId, Fingerprint, Name, Origin, OwnerId, Source, Time};

/// It joins its conversation by the owner and the session id of its `origin`. Without that id it is ignored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub source: Source,
    pub origin: Origin,
    pub at: Time,
    pub event: Event,
    /// Which of the organisation's own agents it is.
    pub definition: Option<Name>,
}

/// A session id that turns out to be a sub-agent's, and that of the session or sub-agent which started it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubAgent {
    pub owner: OwnerId,
    pub agent: Option<Name>,
    pub child: Name,
    pub parent: Name,
    pub at: Time,
}

/// Half of a [`SubAgent`], where no record says it whole: a thread starts during a call that spawns one, in its trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spawning {
    pub owner: OwnerId,
    pub agent: Option<Name>,
    pub trace: Fingerprint,
    /// The one that starts, or the one that calls.
    pub thread: Name,
    pub is_call: bool,
    pub from: Time,
    pub to: Time,
}

impl SubAgent {
    /// Both are of one trace.
    pub fn of(start: &Spawning, call: &Spawning) -> Option<Self> {
        (call.is_call && !start.is_call && (call.from..=call.to).contains(&start.to)).then(|| Self {
            owner: start.owner,
            agent: start.agent.clone(),
            child: start.thread.clone(),
            parent: call.thread.clone(),
            at: call.to,
        })
    }

    /// The child's and the parent's.
    pub fn conversations(&self) -> [ConversationId; 2] {
        [&self.child, &self.parent].map(|id| ConversationId::of(self.owner, self.agent.as_ref(), Some(id)))
    }
}

/// Starts and ends need not pair up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The agent's process began, or took the conversation up again.
    #[default]
    Started,
    /// It is still there.
    Active,
    Completed,
    Failed,
}

/// The last word on a conversation. Silence leaves it `running`, and never makes it `failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Running,
    #[serde(alias = "finished")]
    Completed,
    Failed,
}

impl Event {
    pub fn status(self) -> Status {
        match self {
            Self::Started | Self::Active => Status::Running,
            Self::Completed => Status::Completed,
            Self::Failed => Status::Failed,
        }
    }
}
