//! Codex takes its provider from layers of TOML. `-c` outranks all but the managed one.

mod connect;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::env::{proxy_bypass, value_of};
use crate::key::has_wakeline_key;
use crate::{Agent, Launch, Obstacle, Protocol, Setup, Survey, Upstream, json};

pub const AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    harness: "codex",
    runs_on_node: false,
    survey,
    folder,
    connector: connect::CONNECTOR,
};

const BUILT_IN: &str = "openai";
const PROVIDER_KEYS: [&str; 3] = ["model_provider", "model_providers", "openai_base_url"];
const ELSEWHERE_FLAGS: [&str; 3] = ["--oss", "--remote", "--cloud"];

fn survey(setup: &Setup) -> Result<Survey, Obstacle> {
    if let Some(flag) = setup.flag(&ELSEWHERE_FLAGS) {
        return Err(Obstacle::Unsupported(flag.into()));
    }
    let config = layered_config(setup)?;
    let text =
        |value: Option<&Value>| value?.as_str().map(str::trim).filter(|t| !t.is_empty()).map(String::from);
    let id = text(config.get("model_provider")).unwrap_or_else(|| BUILT_IN.into());
    let (base_url, key_variable) = if id == BUILT_IN {
        (text(config.get("openai_base_url")), Some("CODEX_API_KEY".into()))
    } else {
        // The other built-in providers have no entry, and a signed request cannot be sent on to another host.
        let provider =
            config.get("model_providers").and_then(|all| all.get(&id)).filter(|p| p.get("aws").is_none());
        let provider = provider.ok_or_else(|| Obstacle::Unsupported(format!("the provider `{id}`")))?;
        let header_tables = ["http_headers", "env_http_headers"].map(|key| provider.get(key)?.as_table());
        if header_tables.into_iter().flatten().flat_map(Table::keys).any(|h| has_wakeline_key(h)) {
            return Err(Obstacle::AlreadyRecorded);
        }
        (text(provider.get("base_url")), text(provider.get("env_key")))
    };

    let (mut args, env, position) = (setup.args.clone(), proxy_bypass(&setup.env), setup.options().len());
    let auth = json::read(&user_folder(setup).join("auth.json")).unwrap_or_default();
    let is_subscribed = id == BUILT_IN && auth["tokens"].is_object();
    let upstream = Upstream::new(&id, Protocol::OpenAi, base_url).with_subscription(is_subscribed);
    Ok(Survey {
        upstreams: vec![upstream.clone()],
        unrelayed: Vec::new(),
        env: setup.env.clone(),
        extra_roots: value_of(&setup.env, "CODEX_CA_CERTIFICATE").map(PathBuf::from).into_iter().collect(),
        credentials: key_variable.and_then(|name| setup.env.get(&name).cloned()).into_iter().collect(),
        redirect: Box::new(move |gateway| {
            let url = Value::from(format!("{}/v1", upstream.at(gateway)));
            // The last `-c` wins. An id with a dot in it needs an inline table.
            let setting = match id.as_str() {
                BUILT_IN => format!("openai_base_url={url}"),
                _ if !id.contains('.') => format!("model_providers.{id}.base_url={url}"),
                _ => format!("model_providers={{{}={{base_url={url}}}}}", Value::from(id)),
            };
            args.splice(position..position, ["-c".into(), OsString::from(setting)]);
            Ok(Launch { args, env, scratch: None })
        }),
    })
}

fn folder(setup: &Setup) -> PathBuf {
    setup.cwd.join(setup.value("--cd", Some("-C")).unwrap_or_default())
}

fn user_folder(setup: &Setup) -> PathBuf {
    setup.folder("CODEX_HOME", ".codex")
}

/// A project's own `config.toml` is left out: Codex does not let it choose the provider.
fn layered_config(setup: &Setup) -> Result<Table, Obstacle> {
    let (system, home) = (setup.root.join("etc/codex"), user_folder(setup));
    let read = |path: &Path| read(setup, path);
    let managed = system.join("managed_config.toml");
    if read(&managed)?.keys().any(|key| PROVIDER_KEYS.contains(&key.as_str())) {
        return Err(Obstacle::Managed(managed));
    }
    let mut config = read(&system.join("config.toml"))?;
    if setup.flag(&["--ignore-user-config"]).is_none() {
        merge(&mut config, read(&home.join("config.toml"))?);
    }
    let profile = setup.value("--profile", Some("-p"));
    if let Some(name) = profile {
        merge(&mut config, read(&home.join(format!("{name}.config.toml")))?);
    }
    // Older versions keep profiles in the one file.
    let name = profile.or_else(|| config.get("profile")?.as_str());
    if let Some(Value::Table(inline)) = name.and_then(|name| config.get("profiles")?.get(name)).cloned() {
        merge(&mut config, inline);
    }
    for (path, raw) in
        setup.values("--config", Some("-c")).into_iter().filter_map(|(_, text)| text.split_once('='))
    {
        let value = raw.trim().parse().unwrap_or_else(|_| Value::from(raw.trim().trim_matches(['"', '\''])));
        let nested =
            path.trim().rsplit('.').fold(value, |inner, key| Table::from_iter([(key.into(), inner)]).into());
        if let Value::Table(table) = nested {
            merge(&mut config, table);
        }
    }
    Ok(config)
}

fn merge(base: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => merge(below, above),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

fn read(setup: &Setup, path: &Path) -> Result<Table, Obstacle> {
    Ok(setup.read(path, str::parse)?.unwrap_or_default())
}
