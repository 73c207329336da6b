//! Codex has its hooks in one file. Another has its provider, its telemetry and the hooks that it trusts.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{BUILT_IN, layered_config, survey, user_folder};
use crate::connect::hooks::{Place, Shell};
use crate::connect::{Connector, Plan, hooks};
use crate::env::value_of;
use crate::json::{self, text};
use crate::key::KEY_HEADER;
use crate::{ConnectError, Fault, Obstacle, Setup, Traffic, Wanted};

pub(super) const CONNECTOR: Connector = Connector { plan, check };

/// The built-in provider takes no headers, so this one stands in for it.
const PROVIDER: &str = "wakeline";

/// Only its own hook says where a sub-agent's transcript is.
fn events() -> impl Iterator<Item = &'static str> {
    hooks::EVENTS.into_iter().chain(["SubagentStop"])
}

fn plan(setup: &Setup, wanted: &Wanted<'_>) -> Result<Plan, ConnectError> {
    let (mut plan, hooks_file, file) =
        (Plan::default(), hooks_file(setup), user_folder(setup).join("config.toml"));
    let handler = hooks::handler(wanted, Shell::NATIVE, hooks::TIMEOUT_SECONDS)?;
    let present = json::read(&hooks_file)?;
    for event in events() {
        plan.hook(&hooks_file, event, &handler);
        let mut kept = hooks::find(&present, event).map_or(&handler, |(_, ours)| ours).clone();
        kept["command"] = handler["command"].clone();
        let (key, hash) = trust(&hooks_file, event, hooks::place(&present, event), kept);
        plan.set(&file, &["hooks", "state", &key, "trusted_hash"], hash);
    }

    match wanted.traffic {
        Traffic::Untouched => {}
        Traffic::Gateway { key, relay, .. } => {
            let Some((_, relay)) = plan.relayed(survey(setup), relay)? else { return Ok(plan) };
            let (config, url) = (config(setup)?, format!("{}/v1", relay.url));
            let id = text(&config["model_provider"]).filter(|id| *id != BUILT_IN);
            if id.is_none() {
                plan.set(&file, &["model_provider"], PROVIDER);
                // It keeps its OpenAI features, such as compaction at the provider, only under this name.
                plan.set(&file, &["model_providers", PROVIDER, "name"], "OpenAI");
                plan.set(&file, &["model_providers", PROVIDER, "requires_openai_auth"], !relay.holds_key);
            }
            let id = id.unwrap_or(PROVIDER);
            plan.set(&file, &["model_providers", id, "base_url"], &*url);
            plan.set(&file, &["model_providers", id, "http_headers", KEY_HEADER], key);
            plan.base_url = Some(url);
        }
        Traffic::Telemetry { server, key } => {
            if config(setup)?["otel"]["exporter"].is_object() {
                return Err(ConnectError::exports_elsewhere("otel.exporter"));
            }
            // Its logs have all that Wakeline reads. Its traces are fifteen times their size.
            let http = json!({"endpoint": format!("{server}/otlp/v1/logs"), "protocol": "binary", "headers": {KEY_HEADER: key}});
            plan.set(&file, &["otel", "exporter"], json!({"otlp-http": http}));
            for switch in ["log_user_prompt", "log_agent_responses"] {
                plan.set(&file, &["otel", switch], false);
            }
            plan.set(&file, &["otel", "tool_result", "max_bytes"], 0);
            plan.notes.push(
                "Codex has no switch for its tools' arguments. It sends them, and the server drops them."
                    .into(),
            );
        }
    }
    Ok(plan)
}

fn check(setup: &Setup, base_url: Option<&str>) -> Result<Vec<Fault>, Obstacle> {
    let (config, hooks_file) = (config(setup)?, hooks_file(setup));
    let (present, mut faults) = (json::read(&hooks_file)?, Vec::new());
    let (mut untrusted, mut disabled) = (Vec::new(), Vec::new());
    for event in events() {
        let Some((place, handler)) = hooks::find(&present, event) else { continue };
        let (key, hash) = trust(&hooks_file, event, place, handler.clone());
        let state = &config["hooks"]["state"][key];
        untrusted.extend((state["trusted_hash"] != hash).then_some(event));
        disabled.extend((state["enabled"] == false).then_some(event));
    }
    if !untrusted.is_empty() {
        faults
            .push(Fault::outdated(format!("it skips hooks that are not trusted: {}", untrusted.join(", "))));
    }
    if !disabled.is_empty() {
        let problem = format!("these hooks are disabled: {}", disabled.join(", "));
        faults.push(Fault::new(problem, "Enable them with /hooks in Codex."));
    }
    if config["features"]["hooks"] == false {
        faults.push(Fault::new("`features.hooks` turns its hooks off", "Remove that from its config.toml."));
    }
    let provider = &config["model_providers"][text(&config["model_provider"]).unwrap_or(BUILT_IN)];
    if base_url.is_some() && text(&provider["base_url"]) != base_url {
        faults.push(Fault::new(
            "it uses a provider that does not go through the server",
            "Connect it again. If a profile chooses the provider, remove that choice first.",
        ));
    }
    Ok(faults)
}

/// With a managed provider it has no layers that matter here.
fn config(setup: &Setup) -> Result<Value, Obstacle> {
    let table = match layered_config(setup) {
        Err(Obstacle::Managed(_)) => super::read(setup, &user_folder(setup).join("config.toml"))?,
        table => table?,
    };
    Ok(json!(table))
}

/// As Codex spells it: it resolves links only in a folder that it was given.
fn hooks_file(setup: &Setup) -> PathBuf {
    let folder = user_folder(setup);
    let resolved = value_of(&setup.env, "CODEX_HOME").and_then(|_| dunce::canonicalize(&folder).ok());
    resolved.unwrap_or(folder).join("hooks.json")
}

/// What Codex stores when the user approves a hook: its place, and a hash of it as JSON with sorted keys.
fn trust(file: &Path, event: &str, Place { group, index }: Place, mut handler: Value) -> (String, String) {
    let label: String = (event.char_indices())
        .flat_map(|(at, c)| {
            (at > 0 && c.is_ascii_uppercase()).then_some('_').into_iter().chain([c.to_ascii_lowercase()])
        })
        .collect();
    handler["async"] = (handler["async"] == true).into();
    let mut identity = json!({"event_name": label, "hooks": [handler]});
    identity.sort_all_objects();
    let hash = Sha256::digest(identity.to_string());
    let hex: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    (format!("{}:{label}:{group}:{index}", file.display()), format!("sha256:{hex}"))
}
