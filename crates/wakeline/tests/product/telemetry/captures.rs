//! Replays what real agents exported: alone, cut up, and beside the same requests through the gateway.

use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use wakeline_core::Time;

use crate::captures::{recording, replay_into};
use crate::socket::replay_codex;
use crate::support::*;

/// Its clock is at the end of the recording's first request.
fn gateway(name: &str) -> Gateway {
    let at = match name {
        "claude-code-hints" | "codex-classic" => "04:56:30",
        "gemini-cli" | "opencode" => "04:57:03",
        "codex-builtin" | "codex-ws" | "codex-tui" | "claude-code-tui" => "04:58:14",
        _ => "04:55:54",
    };
    let (gateway, at) = (Gateway::with(&format!("{PROVIDERS}{GEMINI}")), format!("2027-01-02T{at}Z"));
    gateway
        .clock
        .advance(Duration::from_millis(at.parse::<Time>().unwrap().millis_since(gateway.clock.now())));
    gateway
}

pub fn export(gateway: &Gateway, batches: &[Value]) {
    for batch in batches {
        let signal = batch["signal"].as_str().unwrap();
        let (call, expected) = match batch["protobuf"].as_str() {
            Some(text) => {
                let call = gateway.otlp(signal, BASE64_STANDARD.decode(text).unwrap());
                (call.header("content-type", "application/x-protobuf"), "")
            }
            None => (gateway.otlp(signal, batch["json"].to_string()), "{}"),
        };
        let answer = call.send();
        assert_eq!((answer.status(), answer.text()), (200, expected));
    }
}

fn relay(gateway: Gateway, name: &str) -> Gateway {
    if name != "codex-ws" {
        return replay_into(gateway, name).gateway;
    }
    replay_codex(&gateway);
    gateway
}

/// Each log record and span in a batch of its own.
pub fn cut_up(batch: &Value) -> Vec<Value> {
    let [resources, scopes, items] = match batch["signal"].as_str().filter(|_| batch["json"].is_object()) {
        Some("logs") => ["resourceLogs", "scopeLogs", "logRecords"],
        Some("traces") => ["resourceSpans", "scopeSpans", "spans"],
        _ => return vec![batch.clone()],
    };
    let mut singles = Vec::new();
    for resource in batch["json"][resources].as_array().unwrap() {
        for scope in resource[scopes].as_array().unwrap() {
            singles.extend(scope[items].as_array().unwrap().iter().map(|item| {
                let resource = json!({"resource": resource["resource"], scopes: [{"scope": scope["scope"], items: [item]}]});
                json!({"signal": batch["signal"], "json": {resources: [resource]}})
            }));
        }
    }
    singles
}

/// `figures` of each session, the earliest first.
fn each_session(gateway: &Gateway, figures: &str) -> Vec<Value> {
    let of = |session: &Value| {
        figures.split(' ').map(|name| session.pointer(&format!("/{name}")).cloned()).collect()
    };
    gateway.sessions().iter().map(of).collect()
}

/// What tells one request from another, and where it belongs, in a fixed order.
fn requests(gateway: &Gateway, fields: &str) -> Vec<String> {
    let mut all: Vec<_> =
        gateway.list("request-logs").iter().map(|log| pick(log, fields).to_string()).collect();
    all.sort();
    all
}

/// `shapes` has each session's requests, wasted attempts, calls, failed calls and threads.
fn check(name: &str, shapes: Value) {
    let batches = recording(&format!("otlp/{name}")).as_array().unwrap().clone();
    let (alone, wire) = (gateway(name), relay(gateway(name), name));
    export(&alone, &batches);
    let shape = "request_count report/outcome/wasted_attempts report/sections/tools/calls report/sections/tools/failed";
    let threads =
        each_session(&alone, "report/cost/by_thread").into_iter().map(|all| all[0].as_array().unwrap().len());
    let found = each_session(&alone, shape)
        .into_iter()
        .zip(threads)
        .map(|(of, threads)| json!([of[0], of[1], of[2], of[3], threads]));
    assert_eq!(Value::from_iter(found), shapes);
    assert!(
        each_session(&alone, "outcome sources").iter().all(|of| *of == json!(["succeeded", ["telemetry"]]))
    );

    let unseen = each_session(&alone, "report/sections/outcomes/state report/sections/skills/state");
    assert_eq!(unseen[0], json!(["unknown", "unknown"]));

    // The gateway's figures are checked against what was served, so they are the measure here.
    let mut exact = String::from("outcome harness model usage cost_usd");
    exact += if name.starts_with("codex") { "" } else { " purpose" };
    let served = |gateway| {
        Vec::from_iter(requests(gateway, &exact).into_iter().filter(|one| one.starts_with("[\"succeeded")))
    };
    let (told, served) = (served(&alone), served(&wire));
    assert_eq!(Vec::from_iter(told.iter().filter(|one| !served.contains(one))), [""; 0]);
    assert_eq!(served.len() - told.len(), if name == "opencode" { 7 } else { 0 });

    let (whole, scrambled) = (format!("{shape} external_session_id usage cost_usd active_ms"), gateway(name));
    let singles: Vec<_> = batches.iter().flat_map(cut_up).rev().collect();
    for part in singles.chunks(singles.len().div_ceil(6)).chain([&singles[singles.len() / 2..]]) {
        export(&scrambled, part);
        scrambled.deployment.catch_up().unwrap();
    }
    assert_eq!(each_session(&scrambled, &whole), each_session(&alone, &whole));

    let (first, last) = (gateway(name), wire);
    let fields = "outcome status harness model usage cost_usd purpose data_limits";
    let counts = "request_count report/outcome/wasted_attempts report/sections/tools/calls usage cost_usd";
    let expected = (requests(&last, fields), each_session(&last, counts));
    export(&first, &batches);
    first.deployment.catch_up().unwrap();
    export(&last, &batches);
    let mixes = [relay(first, name), last].map(|mixed| {
        assert_eq!((requests(&mixed, fields), each_session(&mixed, counts)), expected);
        each_session(&mixed, "external_session_id sources report/sections/tools/failed")
    });
    assert_eq!(mixes[0], mixes[1]);
    let main = &each_session(&alone, "external_session_id report/sections/tools/failed")[0];
    assert_eq!((&mixes[0][0][0], &mixes[0][0][1]), (&main[0], &json!(["gateway", "telemetry"])));
    // The wire hides OpenCode's failed command and MCP call.
    assert!(name != "opencode" || mixes[0][0][2] == 4, "{:?}", mixes[0]);
}

#[test]
fn codex_sub_agents_are_found_without_any_tool_output() {
    let mut batches = recording("otlp/codex-classic").to_string();
    batches = batches.replace(r#""key":"output""#, r#""key":"withheld""#);
    let singles: Vec<_> =
        batches.parse::<Value>().unwrap().as_array().unwrap().iter().flat_map(cut_up).collect();
    for order in [singles.clone(), singles.into_iter().rev().collect()] {
        let gateway = gateway("codex-classic");
        export(&gateway, &order);
        assert_eq!(each_session(&gateway, "request_count"), [json!([25]), json!([1])]);
    }
}

macro_rules! recordings {
    ($($name:ident: $shapes:tt,)+) => {
        $(#[test] fn $name() { check(&stringify!($name).replace('_', "-"), json!($shapes)) })+
    };
}

// Claude Code tells of no edit that it rejects before running, and Gemini CLI of no command's exit. The id of Codex's
// title links to nothing. OpenCode loses the last span of each run.
recordings! {
    claude_code: [[25, 1, 17, 3, 2], [1, 0, null, null, 1]],
    claude_code_hints: [[21, 1, 16, 3, 2], [2, 0, 1, 0, 1]],
    claude_code_faults: [[7, 1, 3, 0, 2]],
    claude_code_tui: [[5, 0, 2, 0, 1], [2, 0, null, null, 1]],
    codex: [[27, 2, 19, 5, 2], [1, 0, null, null, 1]],
    codex_classic: [[25, 1, 20, 4, 2], [1, 0, null, null, 1]],
    codex_builtin: [[3, 0, 1, 0, 1]],
    codex_ws: [[3, 0, 1, 0, 1]],
    codex_tui: [[2, 0, 1, 0, 1], [1, 0, null, null, 1]],
    gemini_cli: [[27, 1, 18, 3, 2]],
    opencode: [[19, 1, 17, 4, 2], [2, 0, 1, 0, 1], [2, 0, 1, 0, 1]],
}
