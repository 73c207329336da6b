//! The shape of hooks that Claude Code, Codex and Gemini CLI share: each event has groups of handlers.

use std::path::Path;

use serde_json::{Value, json};

use super::{ConnectError, Wanted};
use crate::json::items;

/// Those that Claude Code and Codex have for a session and its turns.
pub(crate) const EVENTS: [&str; 4] = ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"];
/// The most that Codex allows an end hook.
pub(crate) const TIMEOUT_SECONDS: u32 = 3;

pub(crate) fn handler(wanted: &Wanted<'_>, timeout: u32) -> Result<Value, ConnectError> {
    let command = shlex::try_join(wanted.hook.iter().map(String::as_str))
        .map_err(|cause| ConnectError::Refused(cause.to_string()))?;
    Ok(json!({"type": "command", "command": command, "timeout": timeout}))
}

/// Wakeline's handler for `event`, with the index of its group and its index in that.
pub(crate) fn find<'a>(settings: &'a Value, event: &str) -> Option<(usize, usize, &'a Value)> {
    items(&settings["hooks"][event]).enumerate().find_map(|(group, entry)| {
        let (index, handler) = items(&entry["hooks"]).enumerate().find(|(_, handler)| is_ours(handler))?;
        Some((group, index, handler))
    })
}

/// Other tools have a `hook AGENT` command too, and any path may have Wakeline's name in it.
fn is_ours(handler: &Value) -> bool {
    let words = handler["command"].as_str().and_then(shlex::split).unwrap_or_default();
    let [program, verb, agent, rest @ ..] = &words[..] else { return false };
    let is_named =
        Path::new(program).file_name().is_some_and(|name| name.to_string_lossy().starts_with("wakeline"));
    let has_folder =
        rest.iter().any(|folder| Path::new(folder).ends_with(Path::new("wakeline/connections").join(agent)));
    verb == "hook" && (is_named || has_folder)
}

/// Where Wakeline's handler is, or else where it would be added.
pub(crate) fn place(settings: &Value, event: &str) -> (usize, usize) {
    let end = (items(&settings["hooks"][event]).count(), 0);
    find(settings, event).map_or(end, |(group, index, _)| (group, index))
}
