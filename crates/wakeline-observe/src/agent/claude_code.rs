//! Claude Code.

use wakeline_core::{Name, Purpose};

use super::{Agent, Claims, Wire};
use crate::json::Json;

pub const AGENT: Agent = Agent {
    name: "claude-code",
    is_product: |product| matches!(product, "claude-cli" | "claude-code"),
    read,
};

fn read(wire: &Wire<'_>, claims: &mut Claims) {
    claims.session(wire.header("x-claude-code-session-id"));
    // `user_id` is JSON inside a string. Older versions write `user_…_session_<id>`.
    if let Some(user) = wire.body.metadata.get("user_id").text() {
        match Json::new(user.as_bytes()) {
            json if json.is_object() => claims.session(json.get("session_id").text().as_deref()),
            _ => claims
                .session(user.strip_prefix("user_").and_then(|rest| Some(rest.rsplit_once("_session_")?.1))),
        }
    }
    if let Some(agent) = wire.header("x-claude-code-agent-id") {
        claims.thread = Name::parse(agent);
    }
    match wire.header("x-claude-code-request-class") {
        Some("compaction") => claims.purpose = Purpose::Compaction,
        Some("auxiliary") => claims.purpose = Purpose::Side,
        None if claims.session.is_some() && asks_for_a_title(wire) => claims.purpose = Purpose::Side,
        _ => {}
    }
}

fn asks_for_a_title(wire: &Wire<'_>) -> bool {
    let schema = wire.body.output_config.get("format").get("schema");
    wire.body.tools.tip().is_none() && schema.get("properties").get("title").is_set()
}
