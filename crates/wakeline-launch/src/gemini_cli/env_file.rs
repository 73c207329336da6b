//! The one `.env` file that Gemini CLI loads.

use std::path::{Path, PathBuf};

use super::settings::{Settings, home};
use crate::{Env, Setup, dotenv, json};

/// The shell's variables, and those that the file adds. In an untrusted folder it can add only a key.
pub(super) fn environment(setup: &Setup, settings: &Settings, is_trusted: bool) -> Env {
    let advanced = &settings.values["advanced"];
    let ignores_local = advanced["ignoreLocalEnv"] == true || setup.flag(&["--ignore-env"]).is_some();
    let path = find(setup, is_trusted, ignores_local).unwrap_or_default();
    let is_excluded = |name: &str| {
        !path.to_string_lossy().contains(".gemini")
            && json::items(&advanced["excludedEnvVars"]).any(|n| n == name)
    };
    let bytes =
        setup.text(&path).map(String::into_bytes).or_else(|_| std::fs::read(&path)).unwrap_or_default();
    let mut env = dotenv::parse(&String::from_utf8_lossy(&bytes));
    env.retain(|name, _| (is_trusted || name == super::API_KEY) && !is_excluded(name));
    env.extend(setup.env.clone());
    env
}

fn find(setup: &Setup, is_trusted: bool, ignores_local: bool) -> Option<PathBuf> {
    let home = home(setup);
    let candidates = |folder: &Path| {
        let own = is_trusted.then(|| folder.join(".gemini/.env"));
        own.into_iter().chain((!ignores_local || folder == home).then(|| folder.join(".env")))
    };
    setup.cwd.ancestors().chain([&*home]).flat_map(candidates).find(|path| path.exists())
}
