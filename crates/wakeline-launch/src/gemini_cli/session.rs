//! Which of Gemini CLI's sessions a command line means.

use std::path::Path;

use serde_json::Value;

use super::settings::home;
use crate::Setup;
use crate::json::{self, items, text};

/// It takes only one of these.
pub(super) const FLAGS: [&str; 4] = ["--session-id", "--session-file", "--resume", "-r"];
/// A prompt that starts with one of these does not make a session worth resuming.
const NOT_PROMPTS: [&str; 4] = ["/", "?", "<session_context>", "<hook_context>"];

struct Saved {
    id: String,
    /// Both in ISO 8601 and UTC, so they sort as text.
    started: String,
    updated: String,
}

/// `None` for a session that has no id yet.
pub(super) fn given(setup: &Setup) -> Option<String> {
    if let Some(id) = setup.value("--session-id", None) {
        return Some(id.trim().into());
    }
    setup.flag(&["--resume", "-r"])?;
    let value = setup.value("--resume", Some("-r")).map(str::trim);
    let wanted = value.filter(|value| !value.is_empty() && !value.starts_with('-')).unwrap_or("latest");
    if wanted == "latest" {
        return saved(setup)?
            .into_iter()
            .max_by_key(|session| session.updated.clone())
            .map(|session| session.id);
    }
    let Ok(number) = wanted.parse::<usize>() else { return Some(wanted.into()) };
    saved(setup)?.into_iter().nth(number.checked_sub(1)?).map(|session| session.id)
}

/// This folder's sessions, oldest first.
fn saved(setup: &Setup) -> Option<Vec<Saved>> {
    let folder = home(setup).join(".gemini");
    let projects = json::read(&folder.join("projects.json")).ok()?;
    let project = text(&projects["projects"][setup.cwd.to_str()?])?;
    let files = folder.join("tmp").join(project).join("chats").read_dir().ok()?.flatten();
    let files = files.filter(|file| file.file_name().to_string_lossy().starts_with("session-"));
    let mut sessions: Vec<_> = files.filter_map(|file| read(&file.path())).collect();
    // A session can have several files, of which the newest counts.
    sessions.sort_by(|a, b| (&a.id, &b.updated).cmp(&(&b.id, &a.updated)));
    sessions.dedup_by(|a, b| a.id == b.id);
    sessions.sort_by(|a, b| a.started.cmp(&b.started));
    Some(sessions)
}

/// A log of metadata, messages and changes to both. Older versions write one object.
fn read(path: &Path) -> Option<Saved> {
    let log = std::fs::read_to_string(path).ok()?;
    let (mut metadata, mut messages) = (Value::Null, Vec::<(Value, bool)>::new());
    let note = |message: &Value| (message["id"].clone(), is_conversation(message));
    for mut record in serde_json::Deserializer::from_str(&log).into_iter::<Value>().map_while(Result::ok) {
        if let Some(id) = record.get("$rewindTo") {
            messages.truncate(messages.iter().position(|(known, _)| known == id).unwrap_or(0));
        } else if record.get("id").is_some() {
            messages.push(note(&record));
        } else {
            let changes = record.get_mut("$set").map(Value::take).unwrap_or(record);
            if changes["messages"].is_array() {
                messages = items(&changes["messages"]).map(note).collect();
            }
            json::merge(&mut metadata, changes);
        }
    }
    if metadata["kind"] == "subagent" || !messages.iter().any(|(_, counts)| *counts) {
        return None;
    }
    let field = |key: &str| text(&metadata[key]).map(String::from);
    Some(Saved { id: field("sessionId")?, started: field("startTime")?, updated: field("lastUpdated")? })
}

fn is_conversation(message: &Value) -> bool {
    let content =
        text(&message["content"]).or(text(&message["content"][0]["text"])).unwrap_or_default().trim();
    let is_prompt = !content.is_empty() && !NOT_PROMPTS.iter().any(|start| content.starts_with(start));
    message["type"] == "gemini" || message["type"] == "user" && is_prompt
}
