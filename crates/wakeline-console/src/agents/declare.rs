//! Registers identities, and opens and closes sessions. A repeated call changes nothing, and gives the same id.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_analysis::governance::{Container, Identity, IdentityState, Refusal};
use wakeline_analysis::session::Declarations;
use wakeline_core::{Declaration, Event, IdentityId, Machine, Name, Origin, SessionId, Source, Status, Time};

use crate::api::ById;
use crate::failure::Failure;
use crate::governance::full_path;
use crate::routes::{GET, KeyCall, PATCH, POST, Routes};

const MAX_BACKDATING: Duration = Duration::from_hours(90 * 24);
/// A client that sends its own "now" is not refused for a clock that runs this far ahead.
const CLOCK_SKEW: Duration = Duration::from_secs(5);
const MAX_LABEL_BYTES: usize = 64;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewIdentity {
    /// A full path, such as `acme/platform/api`.
    project: String,
    /// The product, such as `claude-code`.
    agent_type: String,
    /// Any text that stands for the machine. Only a hash of it is kept.
    machine_fingerprint: String,
}

#[derive(Serialize, JsonSchema)]
struct RegisteredIdentity {
    id: IdentityId,
    project: Option<Name>,
    agent_type: Name,
    state: IdentityState,
    registered_at: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewSession {
    /// Give either this or `namespace`.
    project: Option<String>,
    /// A group's full path.
    namespace: Option<String>,
    /// The agent's own id for the session, which its requests send as `x-wakeline-session-id`.
    external_id: String,
    /// With neither this nor an identity, it is one of the organisation's own agents.
    agent_type: Option<String>,
    #[schemars(with = "Option<IdentityId>")]
    agent_identity_id: Option<String>,
    /// Where one of the organisation's own agents runs, such as `ambient`.
    environment: Option<String>,
    /// Which of them it is. Governance does not count `chat`.
    definition: Option<String>,
    /// Up to 90 days back. The default is now.
    started_at: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SessionEnd {
    id: String,
    /// `completed` or `failed`.
    status: Status,
}

#[derive(Serialize, JsonSchema)]
struct DeclaredSession {
    /// The admin API finds the session by it too.
    id: SessionId,
    status: Status,
    started_at: Time,
    project: Option<Name>,
    namespace: Option<Name>,
    agent_type: Option<Name>,
}

pub fn add(routes: &mut Routes) {
    routes.keyed(POST, "/api/v1/agents/identities", "Register an agent on a machine", register);
    routes.keyed(GET, "/api/v1/agents/identities/{id}", "One of your own identities", show);
    routes.keyed(POST, "/api/v1/agents/sessions", "Open a session", open);
    routes.keyed(PATCH, "/api/v1/agents/sessions/{id}", "Close a session", close);
}

fn register(
    KeyCall { console, caller, .. }: &KeyCall<'_>,
    new: NewIdentity,
) -> Result<RegisteredIdentity, Failure> {
    let identity = console.store.register_identity(Identity::new(
        caller.owner,
        Container::Project(full_path("project", &new.project)?),
        label("agent_type", &new.agent_type)?,
        Machine::parse(&new.machine_fingerprint).ok_or_else(|| invalid("`machine_fingerprint` is blank."))?,
        console.clock.now(),
    ))??;
    Ok(RegisteredIdentity::of(identity, console.clock.now()))
}

fn show(
    KeyCall { console, caller, .. }: &KeyCall<'_>,
    ById { id }: ById,
) -> Result<RegisteredIdentity, Failure> {
    let found = console.store.identity(id.parse().or(Err(Refusal::UnknownIdentity))?)?;
    let own = found.filter(|found| found.identity.owner == caller.owner).ok_or(Refusal::UnknownIdentity)?;
    Ok(RegisteredIdentity::of(own.identity, console.clock.now()))
}

fn open(KeyCall { console, caller, .. }: &KeyCall<'_>, new: NewSession) -> Result<DeclaredSession, Failure> {
    let optional = |field, text: Option<String>| text.map(|text| label(field, &text)).transpose();
    let (agent_type, definition) =
        (optional("agent_type", new.agent_type)?, optional("definition", new.definition)?);
    let (project, namespace) = match (new.project, new.namespace) {
        (Some(project), None) => (Some(full_path("project", &project)?), caller.namespace.clone()),
        (None, Some(namespace)) => (None, Some(full_path("namespace", &namespace)?)),
        _ => return Err(invalid("Give exactly one of `project` and `namespace`.")),
    };
    let origin = Origin {
        external_session: Some(
            Name::parse(&new.external_id).ok_or_else(|| invalid("`external_id` is blank."))?,
        ),
        is_coding_agent: agent_type.is_some(),
        agent: agent_type.or(definition.clone()),
        environment: optional("environment", new.environment)?,
        project,
        namespace,
        ..caller.origin()
    };
    let at = start(new.started_at, console.clock.now())?;
    let identity =
        new.agent_identity_id.map(|id| id.parse().or(Err(Refusal::UnknownIdentity))).transpose()?;
    let start = Declaration { source: Source::AgentApi, origin, at, event: Event::Started, definition };
    Ok(DeclaredSession::of(&console.store.open_session(start, identity)??))
}

fn close(KeyCall { console, caller, .. }: &KeyCall<'_>, end: SessionEnd) -> Result<DeclaredSession, Failure> {
    let event = match end.status {
        Status::Completed => Event::Completed,
        Status::Failed => Event::Failed,
        Status::Running => return Err(invalid("`status` must be `completed` or `failed`.")),
    };
    let id = end.id.parse().or(Err(Refusal::UnknownSession))?;
    Ok(DeclaredSession::of(&console.store.close_session(caller.owner, id, event, console.clock.now())??))
}

fn start(given: Option<Time>, now: Time) -> Result<Time, Failure> {
    match given.unwrap_or(now) {
        at if at > now + CLOCK_SKEW => {
            Err(invalid(format!("`started_at` is in the future: it is now {now}.")))
        }
        at if at < now - MAX_BACKDATING => Err(invalid("`started_at` is more than 90 days back.")),
        at => Ok(at.min(now)),
    }
}

/// In lower case, as a header's is kept. Prose is refused, since it could be content.
fn label(field: &str, text: &str) -> Result<Name, Failure> {
    let text = text.trim().to_lowercase();
    let is_plain = text.len() <= MAX_LABEL_BYTES && text.split('/').all(|part| Name::token(part).is_some());
    is_plain.then(|| Name::new(&text)).ok_or_else(|| {
        invalid(format!(
            "`{field}` must be a name of 1 to {MAX_LABEL_BYTES} letters, digits and -_.:/ with no spaces."
        ))
    })
}

fn invalid(message: impl Into<String>) -> Failure {
    Failure::BadRequest(message.into())
}

impl RegisteredIdentity {
    fn of(identity: Identity, now: Time) -> Self {
        Self {
            id: identity.id(),
            project: identity.container.project().cloned(),
            state: identity.state(now),
            registered_at: identity.registered_at,
            agent_type: identity.agent_type,
        }
    }
}

impl DeclaredSession {
    fn of(all: &Declarations) -> Self {
        let said = &all.declared.attribution;
        Self {
            id: all.id(),
            status: all.declared.status,
            started_at: all.started_at(),
            project: said.project().cloned(),
            namespace: said.namespace().filter(|_| said.project().is_none()).cloned(),
            agent_type: said.agent_type().cloned(),
        }
    }
}
