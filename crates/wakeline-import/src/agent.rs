//! One module per agent, and one line in [`FORMATS`].

mod claude_code;
mod codex;
pub mod gemini_cli;
mod neutral;
pub mod opencode;
mod pi;

use std::path::Path;

use wakeline_core::{Name, Time};
use wakeline_observe::Json;

use crate::journal::Journal;

static FORMATS: [&Format; 5] =
    [&codex::FORMAT, &pi::FORMAT, &gemini_cli::FORMAT, &claude_code::FORMAT, &opencode::FORMAT];

pub struct Format {
    pub agent: &'static str,
    /// The provider and its name in the price catalog, where the transcript names none.
    pub provider: &'static str,
    pub catalog: &'static str,
    /// The gateway cannot place its requests by itself, so the transcript tells when each run began and ended.
    pub sends_no_session_id: bool,
    /// `None` for an agent that keeps a database.
    lines: Option<Lines>,
}

struct Lines {
    /// Whether this is a line of its transcripts.
    recognises: fn(Json<'_>) -> bool,
    reader: fn(&Journal<'_>) -> Box<dyn Reader>,
}

pub trait Reader {
    /// `None` for a line that is corrupt.
    fn line(&mut self, line: Json<'_>, journal: &mut Journal<'_>) -> Option<()>;

    fn end(&mut self, journal: &mut Journal<'_>);
}

/// The agent that writes such lines, and a reader for them.
pub fn reader_of(line: Json<'_>, journal: &Journal<'_>) -> Option<(&'static str, Box<dyn Reader>)> {
    FORMATS.into_iter().find_map(|format| {
        let lines = format.lines.as_ref().filter(|lines| (lines.recognises)(line))?;
        Some((format.agent, (lines.reader)(journal)))
    })
}

pub fn is_known(agent: &str) -> bool {
    FORMATS.iter().any(|format| format.agent == agent)
}

fn token(value: Json<'_>) -> Option<Name> {
    Name::token(&value.text()?)
}

fn model(value: Json<'_>) -> Option<Name> {
    Name::model(&value.text()?)
}

/// RFC 3339, or milliseconds since 1970.
fn time(value: Json<'_>) -> Option<Time> {
    match value.text() {
        Some(text) => text.parse().ok(),
        None => str::from_utf8(value.raw()).ok()?.parse().ok().map(Time::from_millis),
    }
}

fn error_status(number: Option<u64>) -> Option<u16> {
    number.filter(|status| (400..600).contains(status)).map(|status| status as u16)
}

/// The status that an error's message begins with.
fn leading_status(message: &str) -> Option<u16> {
    error_status(message.split([' ', ':']).next()?.parse().ok())
}

/// The UUID that a file's or a folder's name ends in. No other part of a path may become a name.
fn id_in(path: &Path) -> Option<Name> {
    let stem = path.file_stem()?.to_str()?;
    let id = stem.get(stem.len().checked_sub(36)?..)?;
    id.parse::<wakeline_core::SessionId>().ok().map(|_| id.into())
}

/// Writes `parts` as one JSON text, for a value that a transcript holds in another wrapping than the wire.
fn spliced<'a>(buffer: &'a mut Vec<u8>, parts: &[&[u8]]) -> Json<'a> {
    buffer.clear();
    parts.iter().for_each(|part| buffer.extend_from_slice(if part.is_empty() { b"null" } else { part }));
    Json::new(buffer)
}
