//! Gemini CLI's layers of settings, and its trust in the working folder.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::env::value_of;
use crate::{Obstacle, Setup, json};

const SYSTEM_FOLDER: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/GeminiCli"
} else if cfg!(windows) {
    "ProgramData/gemini-cli"
} else {
    "etc/gemini-cli"
};

pub(super) struct Settings {
    pub values: Value,
    /// `None` until the user has been asked.
    pub trust: Option<bool>,
}

impl Settings {
    pub fn read(setup: &Setup) -> Result<Self, Obstacle> {
        let system = setup.root.join(SYSTEM_FOLDER).join("settings.json");
        let system = file(setup, "GEMINI_CLI_SYSTEM_SETTINGS_PATH", system);
        let defaults =
            file(setup, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", system.with_file_name("system-defaults.json"));
        let (user, workspace) =
            (home(setup).join(".gemini/settings.json"), setup.cwd.join(".gemini/settings.json"));

        let values = merged(setup, &[&defaults, &user, &system])?;
        let trust = trust(setup, &values)?;
        let values = if trust == Some(true) {
            merged(setup, &[&defaults, &user, &workspace, &system])?
        } else {
            values
        };
        Ok(Self { values, trust })
    }
}

pub(super) fn home(setup: &Setup) -> PathBuf {
    setup.folder("GEMINI_CLI_HOME", "")
}

/// The flag is read after the settings, but in time for `.env`.
pub(super) fn skips_trust(setup: &Setup) -> bool {
    setup.options().iter().any(|arg| arg == "--skip-trust") && !is_restricted(setup)
}

fn is_restricted(setup: &Setup) -> bool {
    value_of(&setup.env, "GEMINI_RESTRICTED_MODE") == Some("true")
}

fn file(setup: &Setup, variable: &str, default: PathBuf) -> PathBuf {
    value_of(&setup.env, variable).map_or(default, |path| setup.cwd.join(path))
}

fn merged(setup: &Setup, files: &[&PathBuf]) -> Result<Value, Obstacle> {
    let mut values = Value::Null;
    for path in files {
        json::merge(&mut values, setup.read(path, json::parse)?.unwrap_or_default());
    }
    Ok(values)
}

fn trust(setup: &Setup, settings: &Value) -> Result<Option<bool>, Obstacle> {
    let stated = setup.env.get("GEMINI_CLI_TRUST_WORKSPACE").and_then(|value| value.parse().ok());
    let unchecked = (settings["security"]["folderTrust"]["enabled"] == false).then_some(true);
    if let Some(trust) = is_restricted(setup).then_some(false).or(stated).or(unchecked) {
        return Ok(Some(trust));
    }
    let rules = home(setup).join(".gemini/trustedFolders.json");
    let rules = json::read(&file(setup, "GEMINI_CLI_TRUSTED_FOLDERS_PATH", rules))?;
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let applies = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        let folder = path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(path);
        real(&setup.cwd).starts_with(real(folder))
    };
    let is_trust = |level: &Value| level == "TRUST_FOLDER" || level == "TRUST_PARENT";
    let longest =
        json::entries(&rules).filter(applies).max_by_key(|(path, level)| (path.len(), !is_trust(level)));
    Ok(longest.map(|(_, level)| is_trust(level)))
}
