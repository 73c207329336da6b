//! One module per agent, and one line in [`FORMATS`].

mod claude_code;
mod codex;
pub mod gemini_cli;
mod neutral;
pub mod opencode;
mod pi;
mod values;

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
