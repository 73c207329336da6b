//! The rules that match a model's name to its entry.

use std::sync::OnceLock;

use fancy_regex::Regex;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Equals(Lowercase),
    StartsWith(Lowercase),
    EndsWith(Lowercase),
    Contains(Lowercase),
    Regex(Pattern),
    Or(Vec<Rule>),
    And(Vec<Rule>),
}

impl Rule {
    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Equals(text) => name == text.0,
            Self::StartsWith(text) => name.starts_with(&text.0),
            Self::EndsWith(text) => name.ends_with(&text.0),
            Self::Contains(text) => name.contains(&text.0),
            Self::Regex(pattern) => pattern.start_in(name).is_some(),
            Self::Or(rules) => rules.iter().any(|rule| rule.matches(name)),
            Self::And(rules) => rules.iter().all(|rule| rule.matches(name)),
        }
    }

    pub fn invalid_pattern(&self) -> Option<&Pattern> {
        match self {
            Self::Regex(pattern) => pattern.regex().is_none().then_some(pattern),
            Self::Or(rules) | Self::And(rules) => rules.iter().find_map(Self::invalid_pattern),
            _ => None,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Lowercase(String);

impl From<String> for Lowercase {
    fn from(text: String) -> Self {
        Self(text.to_lowercase())
    }
}

/// Compiled when first used, since a process needs few of them.
#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    pub text: String,
    #[serde(skip)]
    compiled: OnceLock<Option<Box<Regex>>>,
}

impl Pattern {
    fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| Regex::new(&self.text).ok().map(Box::new)).as_deref()
    }

    pub fn start_in(&self, text: &str) -> Option<usize> {
        Some(self.regex()?.find(text).ok()??.start())
    }
}
