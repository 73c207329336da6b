//! Replays what real agents sent. Stored totals must equal what the provider served, to the token.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{GEMINI, Gateway, PROVIDERS, Reply};

pub struct Replay {
    pub gateway: Gateway,
    /// What the whole recording holds.
    pub expected: Value,
    /// Each model request's expectation, with its request log.
    pub requests: Vec<(Value, Value)>,
}

/// A file of `testdata`, without its ending.
pub fn recording(name: &str) -> Value {
    let path = format!("{}/../../testdata/{name}.json.zst", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&zstd::decode_all(&*std::fs::read(path).unwrap()).unwrap()).unwrap()
}

pub fn replay(name: &str) -> Replay {
    replay_into(Gateway::with(&format!("{PROVIDERS}{GEMINI}")), name)
}

pub fn replay_into(gateway: Gateway, name: &str) -> Replay {
    replay_paced(gateway, name, |_| Duration::from_secs(2))
}

/// `pause` is given how many requests have been sent.
pub fn replay_paced(gateway: Gateway, name: &str, pause: impl Fn(usize) -> Duration) -> Replay {
    let (capture, mut requests) = (recording(&format!("captures/{name}")), Vec::new());
    for exchange in
        capture["exchanges"].as_array().unwrap().iter().filter(|exchange| !exchange["expected"].is_null())
    {
        let text = |key: &str| exchange[key].as_str().unwrap();
        let headers = exchange["headers"].as_object().unwrap();
        let call = gateway.post(text("path"), text("body"));
        let call =
            headers.iter().fold(call, |call, (name, value)| call.header(name, value.as_str().unwrap()));
        let request_id = exchange["response_headers"]["request-id"].as_str().unwrap_or("none");
        gateway.provider.will(
            Reply::whole(exchange["status"].as_u64().unwrap() as u16, text("response"))
                .header("request-id", request_id),
        );

        let response = call.send();
        assert_eq!(response.text(), text("response"));
        assert_eq!(gateway.provider.received().body, text("body").as_bytes());
        requests.push((exchange["expected"].clone(), response));
        gateway.clock.advance(pause(requests.len()));
    }
    let requests =
        requests.into_iter().map(|(expected, response)| (expected, gateway.log_of(&response))).collect();
    Replay { gateway, expected: capture["expected"].clone(), requests }
}

fn assert_matches_what_was_served(replay: &Replay, agent: &str) {
    let mut totals = [0; 5];
    const BUCKETS: [&str; 5] = ["fresh_input", "cache_read", "cache_write", "output", "reasoning"];
    for (expected, log) in &replay.requests {
        assert_eq!((&log["harness"], &log["status"]), (&json!(agent), &expected["status"]), "{log}");
        let thread = expected["thread"].as_str().unwrap();
        assert_eq!(log["thread"].is_string(), thread == "sub", "{log}");
        assert_eq!(log["purpose"] == "side", thread.starts_with("side:"), "{log}");
        let served = |key: &str| expected["usage"][key].as_u64().unwrap_or(0);
        let written = served("cache_write_5m") + served("cache_write_1h") + served("cache_write_unsplit");
        // A stream that is cut never states its output.
        let output = |key: &str| if expected["cut"] == true { 0 } else { served(key) };
        let usage = [served("fresh"), served("cache_read"), written, output("output"), output("reasoning")];
        assert_eq!(BUCKETS.map(|bucket| log["usage"][bucket].as_u64().unwrap_or(0)), usage, "{log}");
        totals = std::array::from_fn(|index| totals[index] + usage[index]);
    }
    let sessions = replay.gateway.sessions();
    let sum = |pick: &dyn Fn(&Value) -> &Value| {
        sessions.iter().filter_map(|session| pick(session).as_u64()).sum::<u64>()
    };
    assert_eq!(BUCKETS.map(|bucket| sum(&|session| &session["usage"][bucket])), totals);
    assert_eq!(sum(&|session| &session["request_count"]), replay.requests.len() as u64);
}

/// Each session's request count, outcome and wasted attempts.
fn shapes(replay: &Replay) -> Value {
    let shape =
        |s: &Value| json!([s["request_count"], s["outcome"], s["report"]["outcome"]["wasted_attempts"]]);
    replay.gateway.sessions().iter().map(shape).collect()
}

#[test]
fn claude_code_with_a_retry_a_sub_agent_and_a_fork() {
    let replay = replay("claude-code");
    assert_matches_what_was_served(&replay, "claude-code");
    assert_eq!(shapes(&replay), json!([[25, "succeeded", 1], [1, "succeeded", 0]]));
    for (expected, log) in &replay.requests {
        assert_eq!(log["external_session_id"], expected["wire_session_id"]);
        assert_eq!(log["harness_version"], "2.1.358");
    }
}

#[test]
fn claude_code_with_hint_headers_names_its_compaction() {
    let replay = replay("claude-code-hints");
    assert_matches_what_was_served(&replay, "claude-code");
    for (expected, log) in &replay.requests {
        assert_eq!(log["purpose"] == "compaction", expected["thread"] == "compaction");
    }
}

#[test]
fn claude_code_repeating_a_broken_stream_unstreamed_is_one_wasted_attempt() {
    let replay = replay("claude-code-faults");
    assert_matches_what_was_served(&replay, "claude-code");
    assert_eq!(shapes(&replay), json!([[7, "succeeded", 1]]));
    assert_eq!(replay.gateway.sessions()[0]["spend"]["priced_requests"], 6);
}

#[test]
fn claude_code_titles_stay_in_their_session() {
    let replay = replay("claude-code-tui");
    assert_matches_what_was_served(&replay, "claude-code");
    assert_eq!(shapes(&replay), json!([[5, "succeeded", 0], [2, "succeeded", 0]]));
}

#[test]
fn codex_in_code_mode_and_classic() {
    for (name, shape) in
        [("codex", json!([27, "succeeded", 2])), ("codex-classic", json!([25, "succeeded", 1]))]
    {
        let replay = replay(name);
        assert_matches_what_was_served(&replay, "codex");
        assert_eq!(shapes(&replay), json!([shape, [1, "succeeded", 0]]));
    }
}

#[test]
fn codex_compacting_at_the_provider() {
    let replay = replay("codex-builtin");
    assert_matches_what_was_served(&replay, "codex");
    assert_eq!(replay.requests.iter().filter(|(_, log)| log["finish"] == "compaction").count(), 1);
}

#[test]
fn the_id_of_a_codex_title_counts_as_none() {
    let replay = replay("codex-tui");
    assert_matches_what_was_served(&replay, "codex");
    let ids: Vec<_> =
        replay.gateway.sessions().iter().map(|session| session["external_session_id"].is_string()).collect();
    assert_eq!(ids, [true, false]);
}

#[test]
fn opencode_over_three_protocols() {
    let replay = replay("opencode");
    assert_matches_what_was_served(&replay, "opencode");
    assert_eq!(
        shapes(&replay),
        json!([[23, "succeeded", 1], [1, "succeeded", 0], [3, "succeeded", 0], [3, "succeeded", 0]])
    );
}

#[test]
fn pi_is_known_by_its_prompts_also_when_it_summarises() {
    assert_matches_what_was_served(&replay("pi"), "pi");
}

#[test]
fn gemini_cli_with_no_id_is_one_window() {
    let replay = replay("gemini-cli");
    assert_matches_what_was_served(&replay, "gemini-cli");
    assert_eq!(shapes(&replay), json!([[27, "succeeded", 1]]));
}
