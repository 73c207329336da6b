//! The only kind of text in a fact: a short label, such as a model or a session id.

use std::fmt;
use std::ops::Deref;

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Deserializer, Serialize};

/// A label of at most [`Name::MAX_BYTES`], without control characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Name(CompactString);

impl Name {
    pub const MAX_BYTES: usize = 128;

    /// A longer text is cut and ends in a hash of the whole, so that different texts stay different.
    pub fn new(text: &str) -> Self {
        if text.len() <= Self::MAX_BYTES && !text.contains(char::is_control) {
            return Self(text.into());
        }
        let mark = blake3::hash(text.as_bytes()).to_hex();
        let start = &text[..text.floor_char_boundary(Self::MAX_BYTES - 17)];
        Self(format_compact!("{}~{}", start.replace(char::is_control, "?"), &mark[..16]))
    }

    /// `None` for a blank text.
    pub fn parse(text: &str) -> Option<Self> {
        Some(text.trim()).filter(|text| !text.is_empty()).map(Self::new)
    }

    /// For a value that should come from a fixed list or be an id. Anything that could be prose is dropped.
    pub fn token(text: &str) -> Option<Self> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:=+".contains(&byte);
        Self::parse(text).filter(|_| text.bytes().all(plain))
    }

    /// Local servers name a model by its file, and Bedrock by an ARN. The folders and the account are left out.
    pub fn model(text: &str) -> Option<Self> {
        let is_path = text.starts_with(['/', '~', '.'])
            || text.contains('\\')
            || text.contains(":/")
            || text.starts_with("arn:");
        Self::parse(if is_path { text.rsplit(['/', '\\']).find(|part| !part.is_empty())? } else { text })
    }

    /// The full path of a group or a project, such as `acme/platform/api`, in lower case. Nothing else is taken:
    /// a URL could hold a credential, and a path on disk is private.
    pub fn full_path(text: &str) -> Option<Self> {
        let is_segment = |part: &str| {
            !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        let path = text.trim().to_lowercase();
        let is_valid =
            path.len() <= Self::MAX_BYTES && !path.starts_with('.') && path.split('/').all(is_segment);
        is_valid.then(|| Self::new(&path))
    }

    /// A git remote's path, without its host or credentials. A remote on disk has none.
    pub fn of_remote(remote: &str) -> Option<Self> {
        let remote = remote.trim();
        let (host, path) = match remote.split_once("://") {
            Some((scheme, rest)) if scheme.ends_with("file") || rest.starts_with('/') => return None,
            Some((_, rest)) => rest.split_once('/')?,
            // As git has it, `host:path` has no slash before the colon. One letter is a Windows drive.
            None => remote.split_once(':').filter(|(host, path)| host.len() > 1 && !path.starts_with('/'))?,
        };
        let path = path.trim_end_matches('/');
        Self::full_path(path.strip_suffix(".git").unwrap_or(path)).filter(|_| !host.contains('/'))
    }

    /// Whether this full path lies under one of the top-level groups `roots`. `None` stands for all.
    pub fn is_under(&self, roots: Option<&[Self]>) -> bool {
        roots.is_none_or(|roots| roots.iter().any(|root| self.split('/').next() == Some(root)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        CompactString::deserialize(deserializer).map(|text| Self::new(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_are_bounded_and_stay_distinct() {
        let [a, b] = ["a", "b"].map(|end| Name::new(&("é".repeat(500) + end)));
        assert!(a.len() <= Name::MAX_BYTES);
        assert_ne!(a, b);
        assert_eq!(Name::new(&a), a, "reading a stored name again must not change it");
    }

    #[test]
    fn control_characters_never_reach_a_terminal_or_a_database() {
        assert!(Name::new("a\u{1b}[2Jb\0").starts_with("a?[2Jb?~"));
    }

    #[test]
    fn a_model_keeps_its_vendor_but_not_its_folders() {
        let model = |text| Name::model(text).unwrap().to_string();
        assert_eq!(model("anthropic/claude-sonnet-4.6"), "anthropic/claude-sonnet-4.6");
        assert_eq!(model("/home/ada/models/coder/"), "coder");
        assert_eq!(["C:/Users/ada/coder", "file:///home/ada/coder"].map(model), ["coder"; 2]);
        assert_eq!(model(r"C:\Users\ada\coder.gguf"), "coder.gguf");
    }

    #[test]
    fn a_full_path_is_neither_a_url_nor_a_place_on_disk() {
        assert_eq!(Name::full_path(" Acme/.github "), Some("acme/.github".into()));
        for text in
            ["", "/home/ada", "../a", "a/../b", "a//b", "~/a", "C:/a", "git@host:a/b", &"a/".repeat(99)]
        {
            assert_eq!(Name::full_path(text), None, "{text}");
        }
    }

    #[test]
    fn prose_is_no_token() {
        assert_eq!(Name::token("end_turn"), Some("end_turn".into()));
        assert_eq!(Name::token("could not read /etc/hosts"), None);
    }
}
