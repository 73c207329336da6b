//! Where this process finds itself: the user's folders, variables and programs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use wakeline_launch::{Env, Setup};

pub fn data_folder() -> Result<PathBuf> {
    Ok(etcetera::choose_base_strategy().context("cannot find your home folder")?.data_dir().join("wakeline"))
}

/// Each program of this name in the absolute folders of `PATH`.
pub fn on_path(name: impl AsRef<Path>) -> Vec<PathBuf> {
    // On Windows, npm installs a program as a batch file.
    const EXTENSIONS: &[&str] = if cfg!(windows) { &["exe", "cmd", "bat"] } else { &[""] };
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let stems = std::env::split_paths(&folders).map(|folder| folder.join(&name));
    let files = stems.flat_map(|stem| EXTENSIONS.iter().map(move |ending| stem.with_added_extension(ending)));
    files.filter(|file| file.is_absolute() && file.is_file()).collect()
}

/// What an agent would find if it were started here with these arguments.
pub fn setup(arguments: &[OsString]) -> Result<Setup> {
    let text =
        |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    let (mut env, mut root): (Env, _) = (std::env::vars_os().filter_map(text).collect(), "/".into());
    if cfg!(windows) {
        // Windows ignores the case of a variable's name.
        env.extend(env.clone().into_iter().map(|(name, value)| (name.to_uppercase(), value)));
        root = format!("{}/", env.get("SYSTEMDRIVE").map_or("C:", String::as_str)).into();
    }
    Ok(Setup {
        args: arguments.into(),
        env,
        cwd: std::env::current_dir().context("cannot find the working folder")?,
        home: etcetera::home_dir().unwrap_or_default(),
        root,
        ..Setup::default()
    })
}
