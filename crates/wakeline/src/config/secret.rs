//! A value that may be private. It is looked up only by the commands that need it.

use std::path::PathBuf;

use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_core::Credential;

use super::{Config, Fault};

#[derive(Deserialize)]
#[serde(from = "String")]
pub enum Secret {
    /// `env.NAME`
    Variable(String),
    /// `file.PATH`
    File(PathBuf),
    Literal(Credential),
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        match text.split_once('.') {
            Some(("env", name)) => Self::Variable(name.into()),
            Some(("file", path)) => Self::File(path.into()),
            _ => Self::Literal(Credential::new(text)),
        }
    }
}

impl Config {
    pub(super) fn reveal(&self, entry: &Spanned<Secret>, key: &str) -> Result<Credential, Fault> {
        self.look_up(&entry.value).map_err(|problem| self.fault(entry, key, problem))
    }

    pub(crate) fn look_up(&self, secret: &Secret) -> Result<Credential, String> {
        let found = match secret {
            Secret::Literal(value) => Ok(value.expose().into()),
            Secret::Variable(name) => {
                std::env::var(name).map_err(|_| format!("the variable {name} is not set"))
            }
            Secret::File(path) => {
                let path = self.resolve(path);
                std::fs::read_to_string(&path)
                    .map_err(|cause| format!("cannot read {}: {cause}", path.display()))
            }
        };
        found.and_then(|text: String| match text.trim_start_matches('\u{feff}').trim() {
            "" => Err("its value is empty".into()),
            text if text.contains(char::is_control) => Err("its value has more than one line".into()),
            text => Ok(Credential::new(text)),
        })
    }

    /// Shell text that gives the secret's value without showing it.
    pub fn shell_expansion(&self, secret: &Secret) -> Option<String> {
        match secret {
            Secret::Variable(name) => Some(format!("${{{name}}}")),
            Secret::File(path) => {
                Some(format!("$(cat {})", shlex::try_quote(self.resolve(path).to_str()?).ok()?))
            }
            Secret::Literal(_) => None,
        }
    }
}
