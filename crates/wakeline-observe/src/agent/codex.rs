//! Codex. Its turn metadata also holds paths and git remotes, so only named fields are read from it.

use wakeline_core::{Name, Purpose};

use super::{Agent, Claims, Wire};
use crate::json::Json;

const TURN_METADATA: &str = "x-codex-turn-metadata";

pub const AGENT: Agent = Agent { name: "codex", is_product, read };

/// Each front end has its own name: `codex_exec`, `codex-tui`, `codex_vscode`, `Codex Desktop`.
fn is_product(product: &str) -> bool {
    product.split(['_', '-', ' ']).next().is_some_and(|first| first.eq_ignore_ascii_case("codex"))
}

fn read(wire: &Wire<'_>, claims: &mut Claims) {
    let [body_session, body_thread, body_turn] =
        wire.body.client_metadata.fields(["session_id", "thread_id", TURN_METADATA]).map(Json::text);
    let turn = Json::new(body_turn.as_deref().or(wire.header(TURN_METADATA)).unwrap_or_default().as_bytes());
    let [turn_session, kind, source] = turn.fields(["session_id", "request_kind", "thread_source"]);

    claims.session(wire.header("session-id"));
    claims.session(wire.header("session_id"));
    claims.session(body_session.as_deref());
    claims.session(turn_session.text().as_deref());
    if let Some(thread) = body_thread.as_deref().or(wire.header("thread-id")).and_then(Name::parse) {
        claims.thread = Some(thread).filter(|thread| Some(thread) != claims.session.as_ref());
    }
    if source.is("thread_title") {
        // A title gets a new id, with no link to the conversation that it names.
        (claims.purpose, claims.unlinked) = (Purpose::Side, true);
    } else if kind.is("compaction") {
        claims.purpose = Purpose::Compaction;
    }
}
