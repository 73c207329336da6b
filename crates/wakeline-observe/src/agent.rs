//! Which agent sent a request, and as part of which session. Each agent is one module and one line in [`AGENTS`].

mod claude_code;
mod codex;

use http::HeaderMap;
use wakeline_core::{Limit, Limits, Name, Origin, Purpose};

use crate::headers;
use crate::prompt::Body;

const AGENTS: [Agent; 2] = [claude_code::AGENT, codex::AGENT];

struct Agent {
    name: &'static str,
    /// Whether this is the agent's name in a User-Agent, before the slash.
    is_product: fn(&str) -> bool,
    read: fn(&Wire<'_>, &mut Claims),
}

pub struct Wire<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a Body<'a>,
}

impl<'a> Wire<'a> {
    fn header(&self, name: &str) -> Option<&'a str> {
        headers::text(self.headers, name)
    }
}

/// What a request says of itself.
#[derive(Default)]
struct Claims {
    session: Option<Name>,
    sessions_disagree: bool,
    /// The request's session id belongs to no conversation.
    unlinked: bool,
    thread: Option<Name>,
    purpose: Purpose,
}

impl Claims {
    fn session(&mut self, id: Option<&str>) {
        if let Some(id) = id.and_then(Name::parse) {
            self.sessions_disagree |= self.session.as_ref().is_some_and(|earlier| *earlier != id);
            self.session = Some(id);
        }
    }
}

/// Fills in the agent, session, thread and purpose of `origin`.
pub fn identify(wire: &Wire<'_>, origin: &mut Origin) -> Limits {
    let (product, version) =
        wire.header("user-agent").and_then(|text| text.split_once('/')).unwrap_or_default();
    let known = AGENTS.iter().find(|agent| (agent.is_product)(product));
    let mut claims = Claims::default();
    match known {
        Some(agent) => (agent.read)(wire, &mut claims),
        // Other programs borrow these agents' ways of naming a session.
        None => AGENTS.iter().for_each(|agent| (agent.read)(wire, &mut claims)),
    }

    let declared = wire.header("x-wakeline-agent").and_then(|name| Name::parse(&name.to_lowercase()));
    origin.agent = declared.or(known.map(|agent| agent.name.into()));
    if known.is_some_and(|agent| origin.agent.as_deref() == Some(agent.name)) {
        origin.agent_version = version.split([' ', '/']).next().and_then(Name::token);
    }
    (origin.thread, origin.purpose) = (claims.thread, claims.purpose);
    origin.external_session = wire.header("x-wakeline-session-id").and_then(Name::parse);
    if origin.external_session.is_none() {
        if claims.sessions_disagree {
            return Limit::SessionIdConflict.into();
        }
        origin.external_session = claims.session.filter(|_| !claims.unlinked);
    }
    Limits::empty()
}
