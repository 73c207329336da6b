//! A fault in the configuration, and where it is.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_saphyr::Spanned;

use super::Config;

#[derive(Debug)]
pub struct Fault {
    file: PathBuf,
    line: Option<u64>,
    key: String,
    problem: String,
}

impl Fault {
    /// The parser's excerpt of the file is left out: the lines around a fault may hold a key.
    pub(super) fn of_yaml(file: &Path, key: &serde_path_to_error::Path, error: &serde_saphyr::Error) -> Self {
        let message = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
        let key = key.to_string().trim_matches(['.', '?']).into();
        Self { file: file.into(), line: error.location().map(|at| at.line()), key, problem: problem.into() }
    }
}

impl Config {
    pub(super) fn fault<T>(
        &self,
        value: &Spanned<T>,
        key: impl Into<String>,
        problem: impl Into<String>,
    ) -> Fault {
        Fault {
            file: self.path.clone(),
            line: Some(value.referenced.line()),
            key: key.into(),
            problem: problem.into(),
        }
    }

    /// Ids that go in a path, as those of providers and MCP servers do.
    pub(super) fn check_path_ids<'a>(
        &self,
        key: &str,
        ids: impl Iterator<Item = &'a Spanned<String>> + Clone,
    ) -> Result<(), Fault> {
        self.check_unique(key, ids.clone())?;
        let fits = |id: &str| {
            id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        ids.enumerate().find(|(_, id)| !fits(&id.value)).map_or(Ok(()), |(index, id)| {
            Err(self.fault(
                id,
                key.replace("{}", &index.to_string()),
                "an id is up to 64 letters, digits, dots, hyphens and underscores",
            ))
        })
    }

    /// Fails on the first of `ids` that repeats an earlier one. `key` has `{}` for the position.
    pub(super) fn check_unique<'a>(
        &self,
        key: &str,
        ids: impl Iterator<Item = &'a Spanned<String>>,
    ) -> Result<(), Fault> {
        let mut lines = std::collections::HashMap::new();
        for (index, id) in ids.enumerate() {
            let key = || key.replace("{}", &index.to_string());
            if id.value.trim().is_empty() {
                return Err(self.fault(id, key(), "it is empty"));
            }
            if let Some(line) = lines.insert(id.value.trim().to_lowercase(), id.referenced.line()) {
                return Err(self.fault(id, key(), format!("`{}` is already used on line {line}", id.value)));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if !self.key.is_empty() {
            write!(f, ", at `{}`", self.key)?;
        }
        write!(f, ": {}", self.problem)
    }
}

impl std::error::Error for Fault {}
