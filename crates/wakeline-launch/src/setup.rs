//! An agent's command line and surroundings.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::env::value_of;
use crate::{Env, Obstacle, files};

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

    /// Like [`files::read`], for a file that `connect` changes.
    pub(crate) fn read<T, E>(
        &self,
        path: &Path,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Obstacle> {
        files::parsed(path, self.text(path), parse)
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

    /// Of an option that is given several times, only the last counts.
    pub(crate) fn value(&self, long: &str, short: Option<&str>) -> Option<&str> {
        self.values(long, short).pop().map(|(_, value)| value)
    }

    /// The folder that `variable` names, else `default` in the home folder.
    pub(crate) fn folder(&self, variable: &str, default: &str) -> PathBuf {
        value_of(&self.env, variable).map_or_else(|| self.home.join(default), |folder| self.cwd.join(folder))
    }
}
