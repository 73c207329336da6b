//! Which agent sent a request, and as part of which conversation.

use http::HeaderMap;
use wakeline_core::{Limit, Limits, Name, Origin};

use super::{AGENTS, Agent, Claims, OTHER, Wire, is_coding_agent, other};
use crate::headers;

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
