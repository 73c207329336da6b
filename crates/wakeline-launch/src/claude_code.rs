//! Claude Code takes its base URL from the environment, and each of its settings files can override that.

mod connect;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::node::{self, EXTRA_ROOTS};
use crate::setup::{self, PROXY_VARIABLES, has_wakeline_key, proxy_bypass, set};
use crate::{Agent, Env, Launch, Obstacle, Protocol, Setup, Survey, Upstream};

pub const AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    harness: "claude-code",
    survey,
    folder: |setup| setup.cwd.clone(),
    connector: connect::CONNECTOR,
};

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const CREDENTIALS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
/// With one of these on, it does not call `ANTHROPIC_BASE_URL` over plain HTTP or TLS.
const OTHER_TRANSPORTS: [&str; 9] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_CLIENT_CERT",
    "ANTHROPIC_UNIX_SOCKET",
];
/// With these the work goes on after the command has ended, and the gateway with it.
const DETACHING_FLAGS: [&str; 3] = ["--bg", "--background", "--cloud"];
const MANAGED_FOLDERS: [&str; 3] =
    ["etc/claude-code", "Library/Application Support/ClaudeCode", "Program Files/ClaudeCode"];

fn survey(setup: &Setup) -> Result<Survey, Obstacle> {
    if let Some(flag) = setup.flag(&DETACHING_FLAGS) {
        return Err(Obstacle::Unsupported(flag.into()));
    }
    let flag_settings = flag_settings(setup)?;
    let from_settings = settings_env(setup, &flag_settings)?;
    let env: Env = setup.env.clone().into_iter().chain(from_settings.clone()).collect();

    let is_on = |name: &&str| set(&env, name).is_some_and(|value| !matches!(value, "0" | "false"));
    if let Some(name) = OTHER_TRANSPORTS.into_iter().find(is_on) {
        return Err(Obstacle::Unsupported(name.into()));
    }
    let extra_roots = node::extra_roots(&env)?;
    if set(&env, HEADERS).is_some_and(has_wakeline_key) {
        return Err(Obstacle::AlreadyRecorded);
    }

    let base_url = set(&env, BASE_URL).map(String::from);
    let mut changes = proxy_bypass(&env);
    changes.extend(gateway_defaults(&env, true));
    let upstream = Upstream::new("anthropic", Protocol::Anthropic, base_url);
    let (upstream, setup) = (upstream.with_subscription(is_subscribed(setup, &env)), setup.clone());
    Ok(Survey {
        upstreams: vec![upstream.clone()],
        unrelayed: Vec::new(),
        extra_roots,
        credentials: CREDENTIALS.iter().filter_map(|n| env.get(*n).cloned()).collect(),
        env,
        redirect: Box::new(move |gateway| {
            changes.insert(BASE_URL.into(), upstream.at(gateway));
            if changes.keys().any(|name| from_settings.contains_key(name)) {
                with_settings(&setup, flag_settings, changes)
            } else {
                Ok(Launch { args: setup.args, env: changes, scratch: None })
            }
        }),
    })
}

/// What keeps it working behind a gateway as it does without, less what the user has set.
fn gateway_defaults(env: &Env, reaches_same_host: bool) -> Env {
    let is_vendor =
        set(env, BASE_URL).is_none_or(|url| url.trim_end_matches('/') == "https://api.anthropic.com");
    let defaults = [
        // These headers say which requests are compactions and titles.
        ("CLAUDE_CODE_GATEWAY_HINT_HEADERS", "1", true),
        // Some versions turn tool search off for any other host, and then send every tool schema each turn.
        ("ENABLE_TOOL_SEARCH", "true", is_vendor),
        // Otherwise it stops asking for its system prompt from the cache that all its users share.
        ("_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL", "1", is_vendor && reaches_same_host),
    ];
    let needed = defaults.into_iter().filter(|(name, _, applies)| *applies && set(env, name).is_none());
    needed.map(|(name, value, _)| (name.into(), value.into())).collect()
}

/// Its token may be in a keychain, but its state names the account.
fn is_subscribed(setup: &Setup, env: &Env) -> bool {
    let has_account = || read(setup, &state_file(setup)).is_ok_and(|state| state["oauthAccount"].is_object());
    CREDENTIALS.iter().all(|name| set(env, name).is_none())
        && (set(env, "CLAUDE_CODE_OAUTH_TOKEN").is_some() || has_account())
}

fn state_file(setup: &Setup) -> PathBuf {
    setup.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

fn user_file(setup: &Setup) -> PathBuf {
    setup.folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json")
}

/// The variables that its settings set, in its own order of precedence.
fn settings_env(setup: &Setup, flag_settings: &Value) -> Result<Env, Obstacle> {
    let sources =
        setup.values("--setting-sources", None).pop().map_or("user,project,local", |(_, sources)| sources);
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

fn managed_settings(setup: &Setup) -> impl Iterator<Item = PathBuf> {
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

/// What `--settings` gives. Only the last one counts.
fn flag_settings(setup: &Setup) -> Result<Value, Obstacle> {
    let unreadable = || Obstacle::Unreadable("--settings".into());
    let settings = match setup.values("--settings", None).pop() {
        None => json!({}),
        Some((_, json)) if json.trim_start().starts_with('{') => {
            serde_json::from_str(json).map_err(|_| unreadable())?
        }
        Some((_, path)) => read(setup, &setup.cwd.join(path))?,
    };
    let has_usable_env = settings["env"].is_null() || settings["env"].is_object();
    (settings.is_object() && has_usable_env).then_some(settings).ok_or_else(unreadable)
}

/// Outranks the settings files with `--settings`. It names a private file, since the user's may hold secrets.
fn with_settings(setup: &Setup, mut settings: Value, changes: Env) -> io::Result<Launch> {
    for (name, value) in &changes {
        settings["env"][name] = value.as_str().into();
    }
    let file = setup::scratch(".json", &settings.to_string())?;
    let mut args = setup.args.clone();
    let replaced = setup.values("--settings", None).pop().map_or(0..0, |(span, _)| span);
    args.splice(replaced, [OsString::from("--settings"), file.as_os_str().into()]);
    Ok(Launch { args, env: changes, scratch: Some(file) })
}

fn read(setup: &Setup, path: &Path) -> Result<Value, Obstacle> {
    Ok(setup.read(path, |text| serde_json::from_str(text))?.unwrap_or_default())
}

fn env_of(settings: &Value) -> Env {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    settings["env"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), text(value)))
        .collect()
}
