//! Why the agent API turns a well-formed call down.

use wakeline_core::{Name, Status};

#[derive(Debug, PartialEq)]
pub enum Refusal {
    TooManyIdentities,
    /// Of this kind.
    TooManyContainers(&'static str),
    /// Someone else's is answered alike, so that nobody can probe for it.
    UnknownIdentity,
    RevokedIdentity,
    /// These two hold what the identity has.
    OtherContainer(Name),
    OtherAgentType(Name),
    UnknownSession,
    /// Its id is that of a session in this place, or of another agent type.
    OtherSession(Name),
    Closed(Status),
    /// The session starts before its owner's data was last deleted.
    BeforeDeletion,
}
