//! Follows `cd`, so that paths are relative to where the line started.

use crate::findings::MAX_PATH_BYTES;

#[derive(Clone, Default)]
pub enum Directory {
    #[default]
    Start,
    At(String),
    /// After `cd "$DIR"` or `cd -`, a relative path could be any file.
    Unknown,
}

impl Directory {
    pub fn change(&mut self, target: Option<&str>) {
        let target = target.unwrap_or("~");
        if target != "." {
            let known = if is_literal(target) { self.locate(target) } else { None };
            *self = known.map_or(Self::Unknown, Self::At);
        }
    }

    pub fn locate(&self, path: &str) -> Option<String> {
        let located = match self {
            _ if path.starts_with(['/', '~']) => path.to_owned(),
            Self::Start => path.to_owned(),
            Self::At(directory) if path == "." => directory.clone(),
            Self::At(directory) if directory.len() + path.len() < MAX_PATH_BYTES => {
                format!("{}/{path}", directory.trim_end_matches('/'))
            }
            Self::At(_) | Self::Unknown => return None,
        };
        (located.len() <= MAX_PATH_BYTES && !located.starts_with("/dev/")).then_some(located)
    }
}

/// Whether the word names one file without the shell's help.
pub fn is_literal(word: &str) -> bool {
    !matches!(word, "" | "-")
        && !word.contains(['$', '`', '*', '?', '[', '{', '\n'])
        && !word.starts_with(['<', '>'])
}
