//! Which agent sent a request, and how to read it. Each agent is one module and one line in [`AGENTS`].

mod claude_code;
mod codex;
mod gemini_cli;
mod opencode;
mod other;
mod pi;

use http::HeaderMap;
use wakeline_core::{BlockKind, Limit, Limits, Name, Origin, Purpose, ToolName};

pub use self::other::AGENT as OTHER;
use crate::findings::{Findings, Reading};
use crate::headers;
use crate::prompt::Body;
use crate::work::Role;

static AGENTS: [&Agent; 5] =
    [&claude_code::AGENT, &codex::AGENT, &gemini_cli::AGENT, &opencode::AGENT, &pi::AGENT];

pub struct Agent {
    pub name: &'static str,
    /// Whether this is the agent's name in a User-Agent, before the slash.
    is_product: fn(&str) -> bool,
    /// For an agent that sends no name: whether a request with this product and body could be its own.
    /// Its prompt must then confirm that with [`Mark::Identity`](crate::findings::Mark::Identity).
    may_be_nameless: fn(&str, &[u8]) -> bool,
    claim: fn(&Wire<'_>, &mut Claims),
    /// Its own tools, by name in any case.
    tools: &'static [(&'static str, Role)],
    /// The server and the tool in one of its names for an MCP tool.
    split_mcp: for<'a> fn(&'a str) -> Option<(&'a str, &'a str)>,
    pub read_text: fn(&str, BlockKind, &mut Findings),
    pub read_result: fn(&mut Reading<'_>),
}

impl Agent {
    pub fn called(name: &str) -> &'static Self {
        AGENTS.into_iter().find(|agent| agent.name == name).unwrap_or(&OTHER)
    }

    pub fn knows_its_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub fn role(&self, name: &str, namespace: Option<&str>) -> Option<Role> {
        let own = self.tools.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        own.filter(|_| namespace.and_then(server_of_namespace).is_none()).map(|(_, role)| *role)
    }

    /// `None` for a name that no provider would accept.
    pub fn tool_name(&self, name: &str, namespace: Option<&str>) -> Option<ToolName> {
        let in_namespace = namespace.and_then(server_of_namespace).map(|server| (server, name));
        Some(
            match in_namespace.or_else(|| (self.split_mcp)(name).filter(|_| self.role(name, None).is_none()))
            {
                Some((server, tool)) => {
                    ToolName { server: Some(Name::token(server)?), name: Name::token(tool)? }
                }
                None => ToolName { server: None, name: Name::token(name)? },
            },
        )
    }
}

pub fn is_coding_agent(name: &str) -> bool {
    AGENTS.iter().any(|agent| agent.name == name) || other::is_named(name)
}

fn server_of_namespace(namespace: &str) -> Option<&str> {
    Some(namespace.strip_prefix("mcp__")?.trim_end_matches("__"))
}

/// `mcp__server__tool`, the most common spelling.
fn split_double_underscores(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("mcp__")?.split_once("__")
}

/// An agent as its headers give it.
pub struct Sender {
    pub agent: &'static Agent,
    pub name: Option<Name>,
    pub version: Option<Name>,
    /// The headers only suggest it, and its prompt has the last word.
    pub is_guess: bool,
}

impl Sender {
    pub fn of(headers: &HeaderMap, body: &[u8]) -> Self {
        let (product, rest) =
            headers::text(headers, "user-agent").and_then(|text| text.split_once('/')).unwrap_or_default();
        let declared = headers::declared_agent(headers);
        let find = |test: &dyn Fn(&Agent) -> bool| AGENTS.into_iter().find(|agent| test(agent));
        let by_product = find(&|agent| (agent.is_product)(product));
        let sure = find(&|agent| declared.as_deref() == Some(agent.name)).or(by_product);
        let guess = || find(&|agent| declared.is_none() && (agent.may_be_nameless)(product, body));
        let agent = sure.or_else(guess);
        let product_name = by_product.map(|agent| agent.name).or_else(|| other::name_of(product));
        let name = declared.or(product_name.or(agent.map(|agent| agent.name)).map(Name::new));
        let version = rest.split([' ', '/']).next().and_then(Name::token);
        Self {
            agent: agent.unwrap_or(&OTHER),
            version: version.filter(|_| product_name.is_some() && product_name == name.as_deref()),
            name,
            is_guess: sure.is_none() && agent.is_some(),
        }
    }

    pub fn unknown() -> Self {
        Self { agent: &OTHER, name: None, version: None, is_guess: false }
    }

    /// Fills in the agent, session, thread and purpose of `origin`.
    pub fn identify(self, wire: &Wire<'_>, origin: &mut Origin) -> Limits {
        let mut claims = Claims::default();
        (self.agent.claim)(wire, &mut claims);
        origin.is_coding_agent = self.name.as_deref().is_some_and(is_coding_agent);
        (origin.agent, origin.agent_version) = (self.name, self.version);
        (origin.thread, origin.purpose) = (claims.thread, claims.purpose);
        origin.external_session = headers::declared_session(wire.headers);
        if origin.external_session.is_none() {
            if claims.sessions_disagree {
                return Limit::SessionIdConflict.into();
            }
            origin.external_session = claims.session.filter(|_| !claims.unlinked);
        }
        Limits::empty()
    }
}

pub struct Wire<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a Body<'a>,
    pub streamed: bool,
    /// The headers are those of a WebSocket's handshake, and may describe an earlier request.
    pub on_socket: bool,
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
