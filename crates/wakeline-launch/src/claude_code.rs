//! Claude Code takes its base URL from the environment, and each of its settings files can override that.

mod connect;
mod settings;

use self::settings::{flag_settings, read, settings_env, state_file, with_settings};
use crate::env::{proxy_bypass, value_of};
use crate::key::has_wakeline_key;
use crate::{Agent, Env, Launch, Obstacle, Protocol, Setup, Survey, Upstream, node};

pub const AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    harness: "claude-code",
    runs_on_node: false,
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

fn survey(setup: &Setup) -> Result<Survey, Obstacle> {
    if let Some(flag) = setup.flag(&DETACHING_FLAGS) {
        return Err(Obstacle::Unsupported(flag.into()));
    }
    let flag_settings = flag_settings(setup)?;
    let from_settings = settings_env(setup, &flag_settings)?;
    let env: Env = setup.env.clone().into_iter().chain(from_settings.clone()).collect();

    let is_on = |name: &&str| value_of(&env, name).is_some_and(|value| !matches!(value, "0" | "false"));
    if let Some(name) = OTHER_TRANSPORTS.into_iter().find(is_on) {
        return Err(Obstacle::Unsupported(name.into()));
    }
    let extra_roots = node::extra_roots(&env)?;
    if value_of(&env, HEADERS).is_some_and(has_wakeline_key) {
        return Err(Obstacle::AlreadyRecorded);
    }

    let base_url = value_of(&env, BASE_URL).map(String::from);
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
        value_of(env, BASE_URL).is_none_or(|url| url.trim_end_matches('/') == "https://api.anthropic.com");
    let defaults = [
        // These headers say which requests are compactions and titles.
        ("CLAUDE_CODE_GATEWAY_HINT_HEADERS", "1", true),
        // Some versions turn tool search off for any other host, and then send every tool schema each turn.
        ("ENABLE_TOOL_SEARCH", "true", is_vendor),
        // Otherwise it stops asking for its system prompt from the cache that all its users share.
        ("_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL", "1", is_vendor && reaches_same_host),
    ];
    let needed = defaults.into_iter().filter(|(name, _, applies)| *applies && value_of(env, name).is_none());
    needed.map(|(name, value, _)| (name.into(), value.into())).collect()
}

/// Its token may be in a keychain, but its state names the account.
fn is_subscribed(setup: &Setup, env: &Env) -> bool {
    let has_account = || read(setup, &state_file(setup)).is_ok_and(|state| state["oauthAccount"].is_object());
    CREDENTIALS.iter().all(|name| value_of(env, name).is_none())
        && (value_of(env, "CLAUDE_CODE_OAUTH_TOKEN").is_some() || has_account())
}
