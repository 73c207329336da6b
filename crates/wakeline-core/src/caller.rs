//! The owner of a key, as a source of facts sees them.

use crate::{CallerKind, Name, Origin, OwnerId, OwnerKey};

#[derive(Clone)]
pub struct Caller {
    pub owner: OwnerId,
    pub kind: CallerKind,
    pub team: Option<Name>,
    /// The first group of their team.
    pub namespace: Option<Name>,
    pub key: OwnerKey,
    pub inspection: Inspection,
}

/// How much of a body may be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Inspection {
    Full,
    /// Also the session ids in it, but not the prompt or the calls.
    Metadata,
    /// Only the model and the usage.
    HeadersOnly,
}

impl Caller {
    /// All that is known of a request before it is read.
    pub fn origin(&self) -> Origin {
        Origin {
            owner: self.owner,
            caller: self.kind,
            team: self.team.clone(),
            namespace: self.namespace.clone(),
            ..Origin::default()
        }
    }
}
