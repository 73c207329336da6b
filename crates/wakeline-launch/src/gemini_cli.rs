//! Gemini CLI takes its base URL from the environment, which one `.env` file can add to.

mod connect;
mod env_file;
mod preload;
mod session;
mod settings;

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use serde_json::Value;
use uuid::Uuid;

use self::preload::Preload;
use self::settings::Settings;
use crate::env::{PROXY_VARIABLES, proxy_bypass, value_of};
use crate::json::text;
use crate::key::has_wakeline_key;
use crate::{Agent, Env, Launch, Obstacle, Protocol, Setup, Survey, Upstream, node};

pub const AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    harness: "gemini-cli",
    runs_on_node: true,
    survey,
    folder: |setup| setup.cwd.clone(),
    connector: connect::CONNECTOR,
};

const BASE_URL: &str = "GOOGLE_GEMINI_BASE_URL";
const HEADERS: &str = "GEMINI_CLI_CUSTOM_HEADERS";
const API_KEY: &str = "GEMINI_API_KEY";
const API_VERSION: &str = "GOOGLE_GENAI_API_VERSION";
const AUTH_OVERRIDE: &str = "GEMINI_CLI_AUTH_OVERRIDE";
const KEY_SIGN_IN: &str = "gemini-api-key";
const GATEWAY_SIGN_IN: &str = "gateway";
/// With one of these it runs as one process, which cannot restart.
const NO_RESTARTS: [&str; 2] = ["GEMINI_CLI_NO_RELAUNCH", "SANDBOX"];
/// These refuse `--session-id`.
const COMMANDS: [&str; 9] =
    ["mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma", "models"];

fn survey(setup: &Setup) -> Result<Survey, Obstacle> {
    let settings = Settings::read(setup)?;
    let mut env = environment(setup, &settings)?;
    let selected =
        value_of(&env, AUTH_OVERRIDE).or(text(&settings.values["security"]["auth"]["selectedType"]));
    let sign_in = selected.or(implied_sign_in(&env)).ok_or(Obstacle::NotSignedIn)?;
    let unsupported = match sign_in {
        // A container has a loopback of its own.
        _ if is_sandboxed(setup, &env, &settings.values) => Some("its sandbox"),
        _ if value_of(&env, API_VERSION).is_some_and(|version| version != "v1beta") => Some(API_VERSION),
        KEY_SIGN_IN | GATEWAY_SIGN_IN => None,
        "vertex-ai" => Some("Vertex AI"),
        _ => Some("signing in with Google"),
    };
    if let Some(cause) = unsupported {
        return Err(Obstacle::Unsupported(cause.into()));
    }
    if value_of(&env, HEADERS).is_some_and(has_wakeline_key) {
        return Err(Obstacle::AlreadyRecorded);
    }

    let (mut args, mut changes) = (setup.args.clone(), proxy_bypass(&env));
    let session = session::given(setup).unwrap_or_else(|| Uuid::new_v4().to_string());
    let is_command = setup.options().iter().any(|arg| COMMANDS.iter().any(|command| arg == command));
    let is_new = !is_command && setup.flag(&session::FLAGS).is_none();
    let may_restart =
        !is_headless(setup) && NO_RESTARTS.iter().all(|name| value_of(&setup.env, name).is_none());
    if is_new && !may_restart {
        args.splice(0..0, ["--session-id", &session].map(OsString::from));
    }
    // The last of a name wins, so a session id of the user's own is kept.
    let own_headers = value_of(&env, HEADERS).map(|headers| format!(",{headers}")).unwrap_or_default();
    changes.insert(HEADERS.into(), format!("x-wakeline-session-id:{session}{own_headers}"));

    let upstream = Upstream::new("gemini", Protocol::Gemini, value_of(&env, BASE_URL).map(String::from));
    let preload = Preload {
        // With no sign-in chosen, a base URL implies one that it refuses, and choosing one changes its model.
        intercepted: (selected.is_none() && sign_in == KEY_SIGN_IN).then(|| upstream.clone()),
        chooses_session: is_new && may_restart,
    };
    let own_env = setup.env.clone();
    use_one_proxy(&mut env);
    Ok(Survey {
        upstreams: vec![upstream.clone()],
        unrelayed: Vec::new(),
        extra_roots: node::extra_roots(&setup.env)?,
        credentials: env.get(API_KEY).cloned().into_iter().collect(),
        env,
        redirect: Box::new(move |gateway| {
            if preload.intercepted.is_none() {
                changes.insert(BASE_URL.into(), upstream.at(gateway));
            }
            preload.add_to(Launch { args, env: changes, scratch: None }, &own_env, gateway)
        }),
    })
}

fn environment(setup: &Setup, settings: &Settings) -> Result<Env, Obstacle> {
    let trusted = env_file::environment(setup, settings, true);
    if settings.trust == Some(true) || settings::skips_trust(setup) {
        return Ok(trusted);
    }
    // The folder can be trusted while it runs, and the key would then be meant for another host.
    let untrusted = env_file::environment(setup, settings, false);
    let differs = |name: &&str| value_of(&trusted, name) != value_of(&untrusted, name);
    if [BASE_URL, HEADERS].iter().any(differs) || proxy(&trusted) != proxy(&untrusted) {
        return Err(Obstacle::Untrusted);
    }
    Ok(untrusted)
}

/// What it uses when its settings choose nothing.
fn implied_sign_in(env: &Env) -> Option<&'static str> {
    let is_on = |name| value_of(env, name) == Some("true");
    [
        (is_on("CLOUD_SHELL") || is_on("GEMINI_CLI_USE_COMPUTE_ADC"), "compute-default-credentials"),
        (is_on("GOOGLE_GENAI_USE_GCA"), "oauth-personal"),
        (is_on("GOOGLE_GENAI_USE_VERTEXAI"), "vertex-ai"),
        (value_of(env, BASE_URL).is_some(), GATEWAY_SIGN_IN),
        (value_of(env, API_KEY).is_some(), KEY_SIGN_IN),
    ]
    .into_iter()
    .find_map(|(applies, sign_in)| applies.then_some(sign_in))
}

fn is_sandboxed(setup: &Setup, env: &Env, settings: &Value) -> bool {
    let is_on = |value: &str| !matches!(&*value.to_lowercase(), "0" | "false");
    let setting = &settings["tools"]["sandbox"];
    let by_setting = *setting == true || setting["enabled"] == true || text(setting).is_some_and(is_on);
    let by_flag = setup.flag(&["-s", "--sandbox"]).is_some();
    let is_declined = setup.options().iter().any(|arg| arg == "--no-sandbox" || arg == "--sandbox=false");
    value_of(env, "GEMINI_SANDBOX").map_or((by_flag || by_setting) && !is_declined, is_on)
}

fn is_headless(setup: &Setup) -> bool {
    setup.flag(&["-p", "--prompt"]).is_some()
        || ["CI", "GITHUB_ACTIONS"].iter().any(|name| value_of(&setup.env, name) == Some("true"))
        || !(io::stdin().is_terminal() && io::stdout().is_terminal())
}

fn proxy(env: &Env) -> Option<&str> {
    PROXY_VARIABLES.iter().find_map(|name| value_of(env, name).or(value_of(env, &name.to_lowercase())))
}

/// It sends every scheme through the first proxy that it finds, so the gateway must too.
fn use_one_proxy(env: &mut Env) {
    if let Some(proxy) = proxy(env).map(String::from) {
        let names = PROXY_VARIABLES.into_iter().flat_map(|name| [name.into(), name.to_lowercase()]);
        env.extend(names.map(|name| (name, proxy.clone())));
    }
}
