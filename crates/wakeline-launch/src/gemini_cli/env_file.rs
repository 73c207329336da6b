//! The one `.env` file that Gemini CLI loads.

use std::path::{Path, PathBuf};

use super::settings::{Settings, home};
use crate::{Env, Setup, json};

/// The shell's variables, and those that the file adds. In an untrusted folder it can add only a key.
pub(super) fn environment(setup: &Setup, settings: &Settings, is_trusted: bool) -> Env {
    let advanced = &settings.values["advanced"];
    let ignores_local = advanced["ignoreLocalEnv"] == true || setup.flag(&["--ignore-env"]).is_some();
    let path = find(setup, is_trusted, ignores_local).unwrap_or_default();
    let is_excluded = |name: &str| {
        !path.to_string_lossy().contains(".gemini")
            && json::items(&advanced["excludedEnvVars"]).any(|n| n == name)
    };
    let bytes =
        setup.text(&path).map(String::into_bytes).or_else(|_| std::fs::read(&path)).unwrap_or_default();
    let mut env = parse(&String::from_utf8_lossy(&bytes));
    env.retain(|name, _| (is_trusted || name == super::API_KEY) && !is_excluded(name));
    env.extend(setup.env.clone());
    env
}

fn find(setup: &Setup, is_trusted: bool, ignores_local: bool) -> Option<PathBuf> {
    let home = home(setup);
    let candidates = |folder: &Path| {
        let own = is_trusted.then(|| folder.join(".gemini/.env"));
        own.into_iter().chain((!ignores_local || folder == home).then(|| folder.join(".env")))
    };
    setup.cwd.ancestors().chain([&*home]).flat_map(candidates).find(|path| path.exists())
}

/// The dialect of npm's `dotenv`, which expands no variables and skips what it does not understand.
pub(crate) fn parse(text: &str) -> Env {
    let (mut env, mut rest) = (Env::new(), text.trim_start_matches('\u{feff}'));
    while !rest.is_empty() {
        if let Some((name, raw)) = assignment(rest) {
            let (value, after) = value(raw);
            env.insert(name.into(), value.into());
            rest = after;
        }
        rest = rest.split_once(['\n', '\r']).map_or("", |(_, next)| next);
    }
    env
}

/// The name that `text` starts with, and everything from its value on.
fn assignment(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(BLANKS);
    let text = text.strip_prefix("export ").unwrap_or(text).trim_start_matches(BLANKS);
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c)).filter(|end| *end > 0)?;
    let (name, rest) = text.split_at(end);
    let raw = rest.trim_start_matches(BLANKS).strip_prefix('=').or(rest.strip_prefix(": "))?;
    Some((name, raw.trim_start_matches(BLANKS)))
}

const BLANKS: [char; 2] = [' ', '\t'];

/// A value, which may span lines if it is quoted, and what follows it.
fn value(raw: &str) -> (&str, &str) {
    let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| raw.strip_prefix(quote)?.split_once(quote));
    quoted.unwrap_or_else(|| {
        let (value, rest) = raw.split_at(raw.find(['#', '\n', '\r']).unwrap_or(raw.len()));
        (value.trim(), rest)
    })
}
