//! OpenCode's layers of configuration.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use crate::env::value_of;
use crate::{Obstacle, Setup, files, json};

pub(super) const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";
const MANAGED_FOLDERS: [&str; 3] =
    ["etc/opencode", "Library/Application Support/opencode", "ProgramData/opencode"];

pub(super) fn is_on(setup: &Setup, variable: &str) -> bool {
    value_of(&setup.env, variable).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

pub(super) fn user_folder(setup: &Setup) -> PathBuf {
    setup.folder("XDG_CONFIG_HOME", ".config").join("opencode")
}

pub(super) fn start_folder(setup: &Setup) -> PathBuf {
    let given = setup.value("--dir", None).map(|folder| setup.cwd.join(folder));
    let first = setup.args.first().filter(|arg| *arg != "run").map(|arg| setup.cwd.join(arg));
    let start = given.or(first).filter(|path| path.is_dir()).and_then(|path| dunce::canonicalize(path).ok());
    start.unwrap_or_else(|| setup.cwd.clone())
}

/// Merged in its own order of precedence. It asks for no trust before it reads a project's files.
pub(super) fn read(setup: &Setup) -> Result<Value, Obstacle> {
    let named = |variable| value_of(&setup.env, variable).map(|path| setup.cwd.join(path));
    let global = user_folder(setup);
    let project = project_folders(setup);
    let dot_folders = project.iter().chain([&setup.home]).map(|folder| folder.join(".opencode"));

    let mut files = vec![global.join("config.json")];
    files.extend(files_in(&global).into_iter().chain(named("OPENCODE_CONFIG")));
    files.extend(project.iter().rev().flat_map(|folder| files_in(folder)));
    files.extend(dot_folders.chain(named("OPENCODE_CONFIG_DIR")).flat_map(|folder| files_in(&folder)));
    let managed = MANAGED_FOLDERS.iter().flat_map(|folder| files_in(&setup.root.join(folder)));

    let from_file = |path: PathBuf| {
        let folder = path.parent().unwrap_or(&setup.cwd);
        Ok(files::read(&path, |text| json::parse(&substitute(setup, text, folder)))?.unwrap_or_default())
    };
    let inline = json::parse(&substitute(setup, value_of(&setup.env, CONTENT).unwrap_or("{}"), &setup.cwd));
    let inline = inline.map_err(|_| Obstacle::Unreadable(CONTENT.into()));
    let mut config = Value::Null;
    for layer in files.into_iter().map(from_file).chain([inline]).chain(managed.map(from_file)) {
        json::merge(&mut config, layer?);
    }
    Ok(config)
}

/// From the folder that it will work in up to the repository's root.
fn project_folders(setup: &Setup) -> Vec<PathBuf> {
    if is_on(setup, "OPENCODE_DISABLE_PROJECT_CONFIG") {
        return Vec::new();
    }
    let mut folders: Vec<_> = start_folder(setup).ancestors().map(PathBuf::from).collect();
    if let Some(repository) = folders.iter().position(|folder| folder.join(".git").exists()) {
        folders.truncate(repository + 1);
    }
    folders
}

fn files_in(folder: &Path) -> [PathBuf; 2] {
    ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name))
}

/// It fills in `{env:NAME}` and `{file:PATH}` before it parses.
fn substitute(setup: &Setup, text: &str, folder: &Path) -> String {
    let text = expand(text, "{env:", |name| Some(setup.env.get(name).cloned().unwrap_or_default()));
    expand(&text, "{file:", |path| {
        let path = path.strip_prefix("~/").map_or_else(|| folder.join(path), |path| setup.home.join(path));
        // A pipe would be drained before OpenCode could read it.
        let content = std::fs::read_to_string(Some(path).filter(|path| path.is_file())?).ok()?;
        let quoted = Value::from(content.trim()).to_string();
        Some(quoted[1..quoted.len() - 1].into())
    })
}

/// Replaces each placeholder from `opening` to `}` that has a value.
pub(super) fn expand(text: &str, opening: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut parts = text.split(opening);
    let head = parts.next().unwrap_or_default().to_owned();
    parts.fold(head, |done, part| {
        match part.split_once('}').and_then(|(name, rest)| Some(value(name)? + rest)) {
            Some(filled) => done + &filled,
            None => done + opening + part,
        }
    })
}

/// The user's inline configuration with one more plugin. It is edited in place, because the order of its keys
/// decides which permission wins.
pub(super) fn with_plugin(content: Option<&str>, plugin: &str) -> Option<String> {
    let root = CstRootNode::parse(content.unwrap_or("{}"), &Default::default()).ok()?;
    root.object_value_or_create()?.array_value_or_create("plugin")?.append(plugin.into());
    Some(root.to_string())
}
