//! `.env` files, in the dialect of npm's `dotenv`.

use crate::Env;

const BLANKS: [char; 2] = [' ', '\t'];

/// It expands no variables, and skips what it does not understand.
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

/// A value, which may span lines if it is quoted, and what follows it.
fn value(raw: &str) -> (&str, &str) {
    let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| raw.strip_prefix(quote)?.split_once(quote));
    quoted.unwrap_or_else(|| {
        let (value, rest) = raw.split_at(raw.find(['#', '\n', '\r']).unwrap_or(raw.len()));
        (value.trim(), rest)
    })
}
