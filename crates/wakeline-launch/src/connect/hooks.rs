//! The shape of hooks that Claude Code, Codex and Gemini CLI share: each event has groups of handlers.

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
    let is_ours = |handler: &Value| {
        let command = handler["command"].as_str().unwrap_or_default();
        command.contains("wakeline") && shlex::Shlex::new(command).nth(1).is_some_and(|word| word == "hook")
    };
    items(&settings["hooks"][event]).enumerate().find_map(|(group, entry)| {
        let (index, handler) = items(&entry["hooks"]).enumerate().find(|(_, handler)| is_ours(handler))?;
        Some((group, index, handler))
    })
}

/// Where Wakeline's handler is, or else where it would be added.
pub(crate) fn place(settings: &Value, event: &str) -> (usize, usize) {
    let end = (items(&settings["hooks"][event]).count(), 0);
    find(settings, event).map_or(end, |(group, index, _)| (group, index))
}
