//! An agent's command line and surroundings.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Obstacle;

pub type Env = BTreeMap<String, String>;

pub(crate) const PROXY_VARIABLES: [&str; 3] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];
/// The address that the gateway listens on.
const LOOPBACK: &str = "127.0.0.1";

#[derive(Clone, Default)]
pub struct Setup {
    /// Without the program's name.
    pub args: Vec<OsString>,
    pub env: Env,
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// The root of the file system, under which managed settings are found.
    pub root: PathBuf,
    /// Texts to take for these files, in place of what they hold.
    pub assumed: BTreeMap<PathBuf, String>,
}

impl Setup {
    pub(crate) fn text(&self, path: &Path) -> io::Result<String> {
        self.assumed.get(path).cloned().map_or_else(|| std::fs::read_to_string(path), Ok)
    }

    /// Like [`read`], for a file that `connect` changes.
    pub(crate) fn read<T, E>(
        &self,
        path: &Path,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Obstacle> {
        parsed(path, self.text(path), parse)
    }

    /// The arguments before any `--`.
    pub(crate) fn options(&self) -> &[OsString] {
        &self.args[..self.args.iter().position(|arg| arg == "--").unwrap_or(self.args.len())]
    }

    pub(crate) fn flag<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        let given = |name: &&str| {
            self.options()
                .iter()
                .filter_map(|arg| arg.to_str())
                .any(|arg| arg.split('=').next() == Some(name))
        };
        names.iter().copied().find(given)
    }

    /// Each value of an option, with the arguments that it takes up.
    pub(crate) fn values(&self, long: &str, short: Option<&str>) -> Vec<(Range<usize>, &str)> {
        let options = self.options();
        let value_at = |index: usize| {
            let arg = options[index].to_str()?;
            if arg == long || Some(arg) == short {
                return Some((index..index + 2, options.get(index + 1)?.to_str()?));
            }
            let attached =
                short.and_then(|short| arg.strip_prefix(short)).map(|rest| rest.trim_start_matches('='));
            Some((index..index + 1, attached.or_else(|| arg.strip_prefix(long)?.strip_prefix('='))?))
        };
        (0..options.len()).filter_map(value_at).collect()
    }

    /// The folder that `variable` names, else `default` in the home folder.
    pub(crate) fn folder(&self, variable: &str, default: &str) -> PathBuf {
        set(&self.env, variable).map_or_else(|| self.home.join(default), |folder| self.cwd.join(folder))
    }
}

pub(crate) fn set<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

/// Whether some extra headers hold a Wakeline key, and so are meant for a gateway.
pub(crate) fn has_wakeline_key(headers: &str) -> bool {
    headers.to_lowercase().contains("x-wakeline-key")
}

/// The variables that keep traffic for the gateway away from the agent's proxy, if it has one.
pub(crate) fn proxy_bypass(env: &Env) -> Env {
    proxy_bypass_for(env, Some(LOOPBACK))
}

pub(crate) fn proxy_bypass_for(env: &Env, host: Option<&str>) -> Env {
    let Some(host) = host else { return Env::new() };
    let either_case = |name: &str| set(env, &name.to_lowercase()).or(set(env, name));
    let hosts = match either_case("NO_PROXY") {
        _ if PROXY_VARIABLES.into_iter().all(|name| either_case(name).is_none()) => return Env::new(),
        Some("*") => return Env::new(),
        Some(hosts) => format!("{hosts},{host}"),
        None => host.into(),
    };
    ["NO_PROXY", "no_proxy"].map(|name| (name.into(), hosts.clone())).into()
}

/// A temporary file that only this user can read.
pub(crate) fn scratch(suffix: &str, content: &str) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("wakeline-").suffix(suffix).tempfile()?;
    file.write_all(content.as_bytes())?;
    Ok(file.into_temp_path())
}

/// A settings file; `None` when there is none.
pub(crate) fn read<T, E>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Obstacle> {
    parsed(path, std::fs::read_to_string(path), parse)
}

fn parsed<T, E>(
    path: &Path,
    text: io::Result<String>,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Obstacle> {
    let unreadable = || Obstacle::Unreadable(path.into());
    match text {
        Ok(text) if text.trim().is_empty() => Ok(None),
        Ok(text) => parse(text.trim_start_matches('\u{feff}')).map(Some).map_err(|_| unreadable()),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(_) => Err(unreadable()),
    }
}
