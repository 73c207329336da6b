//! A settings file, edited in place: comments, order and spacing stay as they are.

mod jsonc;
mod toml;

use std::path::Path;

use serde_json::{Value, json};

use crate::dotenv;

const BOM: &str = "\u{feff}";
/// Marks the lines that Wakeline added to a `.env` file.
const MARK: &str = " # wakeline";

#[derive(Clone, Copy)]
enum Format {
    Json,
    Toml,
    Dotenv,
    Script,
}

/// Its errors never quote the text, which may hold secrets.
pub(super) struct Document {
    format: Format,
    has_bom: bool,
    body: String,
    pub values: Value,
}

impl Document {
    pub fn parse(path: &Path, text: Option<&str>) -> Result<Self, String> {
        let format = match path.extension().and_then(|extension| extension.to_str()) {
            Some("json") => Format::Json,
            Some("toml") => Format::Toml,
            Some("js") => Format::Script,
            _ => Format::Dotenv,
        };
        let text = text.unwrap_or_default();
        let body = text.trim_start_matches(BOM).to_owned();
        Ok(Self { format, has_bom: text.starts_with(BOM), values: format.values(&body)?, body })
    }

    pub fn text(&self) -> String {
        [if self.has_bom { BOM } else { "" }, &self.body].concat()
    }

    /// Whether it has neither settings nor comments.
    pub fn is_blank(&self) -> bool {
        self.body.chars().all(|c| c.is_whitespace() || "{}".contains(c))
    }

    /// In an array, a key is an index.
    pub fn get(&self, path: &[String]) -> Option<&Value> {
        path.iter().try_fold(&self.values, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            value => value.get(key),
        })
    }

    /// `None` removes it.
    pub fn set(&mut self, path: &[String], value: Option<&Value>) -> Result<(), String> {
        if self.get(path) == value {
            return Ok(());
        }
        let text = value.and_then(Value::as_str);
        let edited = match self.format {
            Format::Json => jsonc::set(&self.body, path, value),
            Format::Toml => toml::set(&self.body, path, value).map(|body| self.with_own_newlines(body)),
            Format::Dotenv => Some(self.with_variable(&path.concat(), text)?),
            Format::Script => Some(text.unwrap_or_default().into()),
        };
        let name = path.join(".");
        self.body = edited.ok_or(format!("a setting that should hold `{name}` is of another type"))?;
        self.values = self.format.values(&self.body)?;
        match value.is_none() || self.get(path) == value {
            true => Ok(()),
            false => Err(format!("`{name}`, or a setting that holds it, is given twice")),
        }
    }

    fn with_own_newlines(&self, text: String) -> String {
        if self.body.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }

    /// The last assignment wins, so the user's own line stays where it is.
    fn with_variable(&self, name: &str, value: Option<&str>) -> Result<String, String> {
        let is_ours = |line: &&str| line.starts_with(&format!("{name}=")) && line.trim_end().ends_with(MARK);
        let body: String = self.body.split_inclusive('\n').filter(|line| !is_ours(line)).collect();
        match value.filter(|value| dotenv::parse(&body).get(name).map(String::as_str) != Some(*value)) {
            None => Ok(body),
            // Wakeline's lines are found one by one, so such a value could not be taken out again.
            Some(value) if value.contains(['\n', '\r']) => {
                Err(format!("`{name}` runs over several lines. Put it on one"))
            }
            Some(value) => {
                let start = if body.is_empty() || body.ends_with('\n') { "" } else { "\n" };
                let quote = ['\'', '`'].into_iter().find(|quote| !value.contains(*quote)).unwrap_or('"');
                Ok(body + &self.with_own_newlines(format!("{start}{name}={quote}{value}{quote}{MARK}\n")))
            }
        }
    }
}

impl Format {
    fn values(self, body: &str) -> Result<Value, String> {
        match self {
            Self::Json => jsonc::values(body),
            Self::Toml => toml::values(body),
            Self::Dotenv => Ok(json!(dotenv::parse(body))),
            Self::Script => Ok(body.into()),
        }
    }
}
