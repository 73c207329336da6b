//! Each refusal of the agent API, in words.

use wakeline_analysis::governance::Refusal;

use crate::failure::Failure;

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        use Refusal::*;
        match refusal {
            UnknownIdentity => Self::NotFound("You have no identity with this `agent_identity_id`."),
            UnknownSession => Self::NotFound("You have opened no session with this id."),
            RevokedIdentity => Self::Forbidden("This identity has been revoked."),
            OtherContainer(path) => Self::BadRequest(format!("The identity belongs to {path}, and so must the session's `project`.")),
            OtherAgentType(name) => Self::BadRequest(format!("The identity's `agent_type` is {name}, and the session's differs.")),
            OtherSession(path) => Self::Conflict(format!(
                "You have used this `external_id` for a session of another project, namespace or agent type, in \
                 {path}. Give each session its own."
            )),
            BeforeDeletion => Self::BadRequest("`started_at` is before your earlier data was deleted.".into()),
            Closed(status) => Self::Conflict(format!("The session is closed already, as {}.", <&str>::from(status))),
            TooManyContainers(kind) => {
                Self::Conflict(format!("You have named 1,000 {kind}s, which is the limit. Use one of those."))
            }
            TooManyIdentities => Self::Conflict(
                "You have used 1,000 identities in 30 days, which is the limit. Give short-lived machines one \
                 `machine_fingerprint`, or ask an admin to delete some."
                    .into(),
            ),
        }
    }
}
