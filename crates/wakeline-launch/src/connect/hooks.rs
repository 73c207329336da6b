//! The shape of hooks that Claude Code, Codex and Gemini CLI share: each event has groups of handlers.

use std::path::{MAIN_SEPARATOR, Path};

use serde_json::{Value, json};

use super::{ConnectError, Wanted};
use crate::json::items;

/// Those that Claude Code and Codex have for a session and its turns.
pub(crate) const EVENTS: [&str; 4] = ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"];
/// The most that Codex allows an end hook.
pub(crate) const TIMEOUT_SECONDS: u32 = 3;

/// What an agent runs a hook's command in.
#[derive(Clone, Copy)]
pub(crate) enum Shell {
    Posix,
    Windows,
}

impl Shell {
    pub const NATIVE: Self = if cfg!(windows) { Self::Windows } else { Self::Posix };

    fn line(self, words: &[String]) -> Result<String, shlex::QuoteError> {
        // Windows takes either slash, and with this one most paths need no quotes in any shell.
        let words: Vec<_> = words.iter().map(|word| word.replace(MAIN_SEPARATOR, "/")).collect();
        let line = shlex::try_join(words.iter().map(String::as_str))?;
        Ok(match self {
            // PowerShell takes a quoted program for a text, unless it is told to call it.
            Self::Windows if line.split(' ').next() != words.first().map(String::as_str) => {
                let quoted = words.iter().map(|word| format!(" '{}'", word.replace('\'', "''")));
                format!("&{}", quoted.collect::<String>())
            }
            _ => line,
        })
    }
}

pub(crate) fn handler(wanted: &Wanted<'_>, shell: Shell, timeout: u32) -> Result<Value, ConnectError> {
    let command = shell.line(&wanted.hook).map_err(|cause| ConnectError::Refused(cause.to_string()))?;
    Ok(json!({"type": "command", "command": command, "timeout": timeout}))
}

/// Where a handler stands among those of its event.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub group: usize,
    /// Within its group.
    pub index: usize,
}

/// Wakeline's handler for `event`.
pub(crate) fn find<'a>(settings: &'a Value, event: &str) -> Option<(Place, &'a Value)> {
    items(&settings["hooks"][event]).enumerate().find_map(|(group, entry)| {
        let (index, handler) = items(&entry["hooks"]).enumerate().find(|(_, handler)| is_ours(handler))?;
        Some((Place { group, index }, handler))
    })
}

/// Other tools have a `hook AGENT` command too, and any path may have Wakeline's name in it.
fn is_ours(handler: &Value) -> bool {
    let words = handler["command"]
        .as_str()
        .and_then(|line| shlex::split(line.trim_start_matches('&')))
        .unwrap_or_default();
    let [program, verb, agent, rest @ ..] = &words[..] else { return false };
    let is_named =
        Path::new(program).file_name().is_some_and(|name| name.to_string_lossy().starts_with("wakeline"));
    let has_folder =
        rest.iter().any(|folder| Path::new(folder).ends_with(Path::new("wakeline/connections").join(agent)));
    verb == "hook" && (is_named || has_folder)
}

/// Where Wakeline's handler is, or else where it would be added.
pub(crate) fn place(settings: &Value, event: &str) -> Place {
    let end = Place { group: items(&settings["hooks"][event]).count(), index: 0 };
    find(settings, event).map_or(end, |(place, _)| place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powershell_is_told_to_call_a_quoted_program() {
        for (program, expected) in [
            ("C:/bin/wakeline.exe", "C:/bin/wakeline.exe hook codex"),
            ("C:/Ada O'Neil/wakeline.exe", "& 'C:/Ada O''Neil/wakeline.exe' 'hook' 'codex'"),
        ] {
            let line = Shell::Windows.line(&[program, "hook", "codex"].map(String::from)).unwrap();
            assert_eq!(line, expected);
            assert!(is_ours(&json!({"command": line})));
        }
    }
}
