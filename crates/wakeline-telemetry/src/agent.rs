//! Whose telemetry an item is. Each agent is one module and one arm of [`read`].

mod claude_code;
mod codex;
mod gemini_cli;
mod gen_ai;
mod opencode;

pub use self::gen_ai::Wrappers;
use crate::batch::Resource;
use crate::facts::{Facts, Sender};
use crate::key::Key;

/// Agents also use the GenAI conventions' names, on items that repeat their own. So an agent's module reads all of
/// its items, and no other does. A user can rename the service, but not the scope or the events.
pub fn read(resources: &[Resource<'_>], wrappers: &Wrappers, facts: &mut Facts<'_>) {
    let items = || resources.iter().flat_map(|resource| &resource.items);
    wrappers.note(facts.export.caller.owner, items());
    let response_ids = gemini_cli::ResponseIds::of(items());
    for Resource { attributes, items } in resources {
        let [service, session] = [Key::Service, Key::Session].map(|key| attributes.label(key));
        let version = attributes.token(Key::ServiceVersion);
        for item in items {
            let (event, service_name) = (item.event(), service.as_deref().unwrap_or_default());
            let from = |agent: &str| Sender {
                agent: Some(agent.into()),
                version: version.clone(),
                session: item.label(Key::Session).or(session.clone()),
            };
            let is = |name: &str| service_name == name || item.scope.as_str() == name;
            if is("claude-code") || item.scope.starts_with("com.anthropic.claude_code") {
                claude_code::read(item, &from("claude-code"), facts);
            } else if event.starts_with("codex.") || service_name.split(['_', '-']).next() == Some("codex") {
                codex::read(item, &Sender { session: item.label(Key::Thread), ..from("codex") }, facts);
            } else if is("gemini-cli") {
                // Its `service.version` is Node's.
                gemini_cli::read(item, &Sender { version: None, ..from("gemini-cli") }, &response_ids, facts);
            } else if is("opencode") {
                opencode::read(item, &from("opencode"), facts);
            } else {
                gen_ai::read(item, from(service_name), wrappers, facts);
            }
        }
    }
}
