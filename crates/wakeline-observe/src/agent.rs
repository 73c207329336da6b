//! How to read each agent's traffic. Each agent is one module and one line in [`AGENTS`].

mod claude_code;
mod codex;
mod gemini_cli;
mod opencode;
mod other;
mod pi;
mod sender;

use http::HeaderMap;
use wakeline_core::{BlockKind, Name, Purpose, ToolName};

use self::other::AGENT as OTHER;
pub use self::sender::Sender;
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
        let in_name = || (self.split_mcp)(name).filter(|_| self.role(name, None).is_none());
        Some(match in_namespace.or_else(in_name) {
            Some((server, tool)) => ToolName { server: Some(Name::token(server)?), name: Name::token(tool)? },
            None => ToolName { server: None, name: Name::token(name)? },
        })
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

/// A request, for an agent's module to find its claims in.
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
