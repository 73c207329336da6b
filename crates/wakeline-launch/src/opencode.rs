//! OpenCode merges a catalog of providers with layers of configuration. Naming a provider in the configuration
//! would enable it and sway the default model, so a temporary plugin redirects the requests instead.

mod catalog;
mod config;

use std::io;
use std::path::PathBuf;

use serde_json::Value;

use self::config::CONTENT;
use crate::connect::{Connector, Plan};
use crate::env::value_of;
use crate::intercept::{self, CHATGPT, Provider};
use crate::json::{self, entries, items, text};
use crate::key::has_wakeline_key;
use crate::{Agent, ConnectError, Env, Fault, Launch, Obstacle, Protocol, Setup, Survey, Wanted};

pub const AGENT: Agent = Agent {
    name: "opencode",
    title: "OpenCode",
    harness: "opencode",
    runs_on_node: false,
    survey,
    folder: config::start_folder,
    connector: Connector { plan, check },
};

/// With any plugin it waits at start for an npm install, which retries for over a minute where there is no
/// registry. The plugin knows this setting by its odd zero, and removes it.
const NO_RETRIES: (&str, &str) = ("NPM_CONFIG_FETCH_RETRIES", "00");

fn survey(setup: &Setup) -> Result<Survey, Obstacle> {
    // It then loads no plugins, or leaves the work to a server that is running already.
    let attach = setup.args.first().filter(|first| *first == "attach").map(|_| "`attach`");
    let pure = config::is_on(setup, "OPENCODE_PURE").then_some("OPENCODE_PURE");
    if let Some(cause) = setup.flag(&["--pure", "--attach"]).or(attach).or(pure) {
        return Err(Obstacle::Unsupported(cause.into()));
    }
    if intercept::connect::relays(setup, &plugin_file(setup)) {
        return Err(Obstacle::AlreadyRecorded);
    }
    let (args, content) = (setup.args.clone(), value_of(&setup.env, CONTENT).map(String::from));
    config::with_plugin(content.as_deref(), "").ok_or(Obstacle::Unreadable(CONTENT.into()))?;
    let mut env = Env::new();
    if !setup.env.keys().any(|name| name.eq_ignore_ascii_case(NO_RETRIES.0)) {
        env.insert(NO_RETRIES.0.into(), NO_RETRIES.1.into());
    }
    intercept::survey(setup, providers(setup)?, include_str!("opencode/plugin.js"), move |script| {
        let content = config::with_plugin(content.as_deref(), &script.to_string_lossy());
        env.insert(CONTENT.into(), content.ok_or(io::ErrorKind::InvalidData)?);
        Ok(Launch { args, env, scratch: None })
    })
}

fn plugin_file(setup: &Setup) -> PathBuf {
    config::user_folder(setup).join("plugins/wakeline.js")
}

fn data_folder(setup: &Setup) -> PathBuf {
    setup.folder("XDG_DATA_HOME", ".local/share").join("opencode")
}

fn plan(setup: &Setup, wanted: &Wanted<'_>) -> Result<Plan, ConnectError> {
    let database = Value::from(data_folder(setup).join("opencode.db").to_string_lossy());
    let plugin = format!("const DATABASE = {database};\n{}", include_str!("opencode/connected.js"));
    let mut plan = intercept::connect::plan(setup, wanted, &plugin_file(setup), survey, &plugin)?;
    if !config::user_folder(setup).join("node_modules").exists() {
        plan.notes.push(
            "With a plugin, its first start waits for an npm install. Offline, each start does.".into(),
        );
    }
    Ok(plan)
}

fn check(setup: &Setup, _: Option<&str>) -> Result<Vec<Fault>, Obstacle> {
    let fault = || Fault::new("OPENCODE_PURE turns its plugins off", "Unset that variable.");
    Ok(config::is_on(setup, "OPENCODE_PURE").then(fault).into_iter().collect())
}

fn providers(setup: &Setup) -> Result<Vec<Provider>, Obstacle> {
    let config = config::read(setup)?;
    let auth = json::read(&data_folder(setup).join("auth.json"))?;
    let mut all = catalog::read(setup);
    json::merge(&mut all, config["provider"].clone());
    let is_enabled = |name: &str| {
        let is_in = |list: &str| config[list].as_array().map(|names| names.contains(&name.into()));
        is_in("enabled_providers") != Some(false) && is_in("disabled_providers") != Some(true)
    };

    let mut providers: Vec<_> =
        entries(&all).map(|(name, entry)| provider(&setup.env, name, entry)).collect();
    let unknown = entries(&auth).filter(|(name, entry)| all[name].is_null() && entry["type"] != "wellknown");
    providers.extend(unknown.map(|(name, _)| Provider { name: name.clone(), ..Provider::default() }));
    for provider in &mut providers {
        let (configured, stored) = (&config["provider"][&provider.name], &auth[&provider.name]);
        provider.is_set_up |= !configured.is_null() || !stored.is_null();
        provider.is_subscribed = stored["type"] == "oauth";
        provider.credentials.extend(text(&stored["key"]).map(String::from));
    }
    // A ChatGPT sign-in changes the URL only as a request is sent.
    let endpoints = vec![(Protocol::OpenAi, CHATGPT.into())];
    providers.retain(|p| is_enabled(&p.name) && (p.is_set_up || catalog::is_common(&p.name)));
    providers.push(Provider { name: "chatgpt".into(), endpoints, ..Provider::default() });
    Ok(providers)
}

fn provider(env: &Env, name: &str, entry: &Value) -> Provider {
    let (options, models) = (&entry["options"], || entries(&entry["models"]).map(|(_, model)| model));
    // A model may have a package and a URL of its own.
    let endpoints = [entry].into_iter().chain(models().map(|model| &model["provider"])).filter_map(|own| {
        let field = |key: &str| text(&own[key]).or(text(&entry[key]));
        let url = text(&options["baseURL"]).or(field("api"));
        catalog::endpoint(field("npm").unwrap_or(catalog::COMPATIBLE), url, env)
    });
    let from_env = items(&entry["env"]).find_map(|variable| value_of(env, variable.as_str()?));
    Provider {
        name: name.into(),
        endpoints: endpoints.collect(),
        is_set_up: from_env.is_some(),
        is_subscribed: false,
        must_go_direct: options["includeUsage"] == false
            || models().chain([options]).any(|entry| has_wakeline_key(&entry["headers"].to_string())),
        credentials: text(&options["apiKey"]).or(from_env).map(String::from).into_iter().collect(),
    }
}
