//! Pi has built-in providers, and `models.json` adds to them. It reads a base URL to decide what to send, so a
//! temporary extension redirects the requests and leaves the URLs alone.

mod built_in;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::Value;

use self::built_in::{CHAT, CODEX, GEMINI, MESSAGES, PROVIDERS, RESPONSES};
use crate::connect::{Connector, Plan};
use crate::env::value_of;
use crate::intercept::{self, Endpoint, Provider};
use crate::json::{self, entries, items, text};
use crate::key::has_wakeline_key;
use crate::{Agent, ConnectError, Launch, Obstacle, Protocol, Setup, Survey, Wanted};

pub const AGENT: Agent = Agent {
    name: "pi",
    title: "Pi",
    harness: "pi",
    runs_on_node: true,
    survey,
    folder: |setup| setup.cwd.clone(),
    connector: Connector { plan, check: |_, _| Ok(Vec::new()) },
};

/// These must come first, and call no model.
const COMMANDS: [&str; 6] = ["install", "remove", "uninstall", "update", "list", "config"];

fn user_folder(setup: &Setup) -> PathBuf {
    match value_of(&setup.env, "PI_CODING_AGENT_DIR").and_then(|path| path.strip_prefix("~/")) {
        Some(path) => setup.home.join(path),
        None => setup.folder("PI_CODING_AGENT_DIR", ".pi/agent"),
    }
}

fn extension_file(setup: &Setup) -> PathBuf {
    user_folder(setup).join("extensions/wakeline.js")
}

fn plan(setup: &Setup, wanted: &Wanted<'_>) -> Result<Plan, ConnectError> {
    intercept::connect::plan(setup, wanted, &extension_file(setup), survey, include_str!("pi/connected.js"))
}

fn survey(setup: &Setup) -> Result<Survey, Obstacle> {
    if intercept::connect::relays(setup, &extension_file(setup)) {
        return Err(Obstacle::AlreadyRecorded);
    }
    let folder = user_folder(setup);
    let (models, auth) = (json::read(&folder.join("models.json"))?, json::read(&folder.join("auth.json"))?);
    let own = entries(&models["providers"]).chain(entries(&auth)).map(|(name, _)| name.as_str());
    let names: BTreeSet<_> = own.chain(PROVIDERS.iter().map(|[name, ..]| *name)).collect();
    let providers =
        names.into_iter().map(|name| provider(setup, name, &models["providers"][name], &auth[name]));

    let mut args = setup.args.clone();
    intercept::survey(setup, providers.collect(), include_str!("pi/extension.js"), move |script| {
        if !args.first().is_some_and(|first| COMMANDS.iter().any(|command| first == command)) {
            // First, so that it knows the session before another extension can call a model.
            args.splice(0..0, [OsString::from("--extension"), script.as_os_str().into()]);
        }
        Ok(Launch::unchanged(args))
    })
}

fn provider(setup: &Setup, name: &str, config: &Value, auth: &Value) -> Provider {
    let built_in: Vec<_> = PROVIDERS.iter().filter(|[known, ..]| *known == name).collect();
    let shipped =
        built_in.iter().map(|[.., api, url]| endpoint(api, text(&config["baseUrl"]).unwrap_or(url)));
    let added = items(&config["models"]).map(|model| {
        let field = |key: &str| text(&model[key]).or(text(&config[key]));
        let default = built_in.first().map(|[.., api, url]| (*api, *url)).unzip();
        endpoint(field("api").or(default.0)?, field("baseUrl").or(default.1)?)
    });

    let from_env = built_in.first().and_then(|[_, variable, ..]| value_of(&setup.env, variable));
    // A key in a file may be the name of a variable.
    let from_file = |key| text(key).map(|key| value_of(&setup.env, key).unwrap_or(key));
    let key = from_file(&auth["key"]).or(from_env).or(from_file(&config["apiKey"]));
    let overrides = entries(&config["modelOverrides"]).map(|(_, model)| model);
    Provider {
        name: name.into(),
        endpoints: shipped.chain(added).flatten().collect(),
        is_set_up: key.is_some() || !config.is_null() || !auth.is_null(),
        is_subscribed: auth["type"] == "oauth",
        must_go_direct: items(&config["models"]).chain(overrides).chain([config]).any(|entry| {
            has_wakeline_key(&entry["headers"].to_string())
                || entry["compat"]["supportsUsageInStreaming"] == false
        }),
        credentials: key.map(String::from).into_iter().collect(),
    }
}

fn endpoint(api: &str, base_url: &str) -> Option<Endpoint> {
    let url = base_url.trim_end_matches('/');
    Some(match api {
        MESSAGES => (Protocol::Anthropic, format!("{url}/v1")),
        CHAT | RESPONSES => (Protocol::OpenAi, url.into()),
        CODEX => {
            let root = url.strip_suffix("/codex/responses").or(url.strip_suffix("/codex")).unwrap_or(url);
            (Protocol::OpenAi, format!("{root}/codex"))
        }
        GEMINI => (Protocol::Gemini, url.into()),
        _ => return None,
    })
}
