//! Where each agent keeps its transcripts.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// Those that exist. `variable` looks one up in the environment.
pub fn usual_places(home: &Path, variable: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
    let folder = |name: &str, default: &str| {
        variable(name).filter(|value| !value.is_empty()).map_or_else(|| home.join(default), PathBuf::from)
    };
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let (codex, opencode) =
        (folder("CODEX_HOME", ".codex"), folder("XDG_DATA_HOME", ".local/share").join("opencode"));
    let mut places = vec![
        folder("CLAUDE_CONFIG_DIR", ".claude").join("projects"),
        folder("XDG_CONFIG_HOME", ".config").join("claude/projects"),
        codex.join("sessions"),
        codex.join("archived_sessions"),
        folder("PI_CODING_AGENT_DIR", ".pi/agent").join("sessions"),
    ];
    places.extend(variable("PI_CODING_AGENT_SESSION_DIR").map(PathBuf::from));
    places.extend(variable("OPENCODE_DB").filter(|name| !name.is_empty()).map(|name| opencode.join(name)));
    places
        .extend(inside(opencode).filter(|file| file.extension().is_some_and(|extension| extension == "db")));
    places.extend(
        inside(folder("GEMINI_CLI_HOME", "").join(".gemini/tmp")).map(|project| project.join("chats")),
    );
    places.retain(|place| place.exists());
    places
}
