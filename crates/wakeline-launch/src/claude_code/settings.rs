//! Claude Code's layers of settings, and its trust in the working folder.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::BASE_URL;
use crate::env::PROXY_VARIABLES;
use crate::node::EXTRA_ROOTS;
use crate::{Env, Launch, Obstacle, Setup, files, json};

const MANAGED_FOLDERS: [&str; 3] =
    ["etc/claude-code", "Library/Application Support/ClaudeCode", "Program Files/ClaudeCode"];

pub(super) fn state_file(setup: &Setup) -> PathBuf {
    setup.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

pub(super) fn user_file(setup: &Setup) -> PathBuf {
    setup.folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json")
}

/// The variables that its settings set, in its own order of precedence.
pub(super) fn settings_env(setup: &Setup, flag_settings: &Value) -> Result<Env, Obstacle> {
    let sources = setup.value("--setting-sources", None).unwrap_or("user,project,local");
    let from = |source: &str, path: PathBuf| -> Result<Env, Obstacle> {
        if sources.split(',').any(|listed| listed.trim() == source) {
            Ok(env_of(&read(setup, &path)?))
        } else {
            Ok(Env::new())
        }
    };
    let state = read(setup, &state_file(setup))?;
    let repository = setup.cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&setup.cwd);

    let mut env = env_of(&state);
    env.extend(from("user", user_file(setup))?);
    let mut of_folder = from("project", setup.cwd.join(".claude/settings.json"))?;
    for folder in [&setup.cwd, repository] {
        of_folder.extend(from("local", folder.join(".claude/settings.local.json"))?);
    }
    // It applies a folder's settings only once the folder is trusted. The gateway must not act on them sooner.
    let redirects =
        of_folder.iter().any(|(name, value)| steers_traffic(name) && env.get(name) != Some(value));
    let is_trusted = |folder: &Path| {
        // On Windows it has written both kinds of slash.
        let own = folder.to_string_lossy();
        let spellings = [own.replace(std::path::MAIN_SEPARATOR, "/"), own.into()];
        spellings.iter().any(|name| state["projects"][name]["hasTrustDialogAccepted"] == true)
    };
    if redirects && setup.flag(&["-p", "--print"]).is_none() && !setup.cwd.ancestors().any(is_trusted) {
        return Err(Obstacle::Untrusted);
    }
    env.extend(of_folder);
    env.extend(env_of(flag_settings));

    for path in managed_settings(setup) {
        let managed = env_of(&read(setup, &path)?);
        if managed.contains_key(BASE_URL) {
            return Err(Obstacle::Managed(path));
        }
        env.extend(managed);
    }
    Ok(env)
}

fn steers_traffic(variable: &str) -> bool {
    [BASE_URL, EXTRA_ROOTS, "NO_PROXY"]
        .iter()
        .chain(&PROXY_VARIABLES)
        .any(|name| name.eq_ignore_ascii_case(variable))
}

pub(super) fn managed_settings(setup: &Setup) -> impl Iterator<Item = PathBuf> {
    MANAGED_FOLDERS.iter().flat_map(|folder| managed_files(&setup.root.join(folder)))
}

fn managed_files(folder: &Path) -> Vec<PathBuf> {
    let fragments = folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> =
        fragments.map(|entry| entry.path()).filter(|p| p.extension() == Some("json".as_ref())).collect();
    files.sort();
    files.insert(0, folder.join("managed-settings.json"));
    files
}

/// What `--settings` gives.
pub(super) fn flag_settings(setup: &Setup) -> Result<Value, Obstacle> {
    let unreadable = || Obstacle::Unreadable("--settings".into());
    let settings = match setup.value("--settings", None) {
        None => json!({}),
        Some(json) if json.trim_start().starts_with('{') => {
            serde_json::from_str(json).map_err(|_| unreadable())?
        }
        Some(path) => read(setup, &setup.cwd.join(path))?,
    };
    let has_usable_env = settings["env"].is_null() || settings["env"].is_object();
    (settings.is_object() && has_usable_env).then_some(settings).ok_or_else(unreadable)
}

/// Outranks the settings files with `--settings`. It names a private file, since the user's may hold secrets.
pub(super) fn with_settings(setup: &Setup, mut settings: Value, changes: Env) -> io::Result<Launch> {
    for (name, value) in &changes {
        settings["env"][name] = value.as_str().into();
    }
    let file = files::scratch(".json", &settings.to_string())?;
    let mut args = setup.args.clone();
    let replaced = setup.values("--settings", None).pop().map_or(0..0, |(span, _)| span);
    args.splice(replaced, [OsString::from("--settings"), file.as_os_str().into()]);
    Ok(Launch { args, env: changes, scratch: Some(file) })
}

pub(super) fn read(setup: &Setup, path: &Path) -> Result<Value, Obstacle> {
    Ok(setup.read(path, |text| serde_json::from_str(text))?.unwrap_or_default())
}

fn env_of(settings: &Value) -> Env {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    json::entries(&settings["env"]).map(|(name, value)| (name.clone(), text(value))).collect()
}
