//! Every recording, by its transcripts alone and together with the gateway's view of it.

use std::collections::BTreeSet;

use super::*;
use crate::captures::{Replay, replay_paced};

/// The tokens that each recording's transcripts hold, and its compactions.
const RECORDINGS: [(&str, u64, u64); 12] = [
    ("claude-code", 1_427_396, 2),
    ("claude-code-faults", 80_400, 0),
    ("claude-code-hints", 1_357_196, 1),
    ("claude-code-tui", 67_084, 0),
    ("codex", 714_431, 1),
    ("codex-builtin", 289_918, 1),
    ("codex-classic", 688_547, 1),
    ("codex-tui", 23_612, 0),
    ("codex-ws", 289_918, 1),
    ("gemini-cli", 1_216_528, 1),
    ("opencode", 649_781, 1),
    ("pi", 517_815, 1),
];

pub fn sum(sessions: &[Value], path: &str) -> u64 {
    sessions.iter().filter_map(|session| session.pointer(path)?.as_u64()).sum()
}

pub fn assert_activity(name: &str, sessions: &[Value], compactions: u64) {
    let expected = &recording(&format!("captures/{name}"))["expected"];
    let found = [
        "tools/calls",
        "tools/failed",
        "tools/truncated",
        "tools/mcp_calls",
        "tools/sub_agent_calls",
        "outcomes/files_written",
        "outcomes/checks",
        "context/compactions",
    ];
    let mut wanted =
        pick(expected, "tool_operations failed_operations truncated_results mcp_calls sub_agents");
    let counts = [
        expected["files_written"].as_object().unwrap().len() as u64,
        items(&expected["checks"]).count() as u64,
        compactions,
    ];
    wanted.as_array_mut().unwrap().extend(counts.map(Value::from));
    assert_eq!(json!(found.map(|path| sum(sessions, &format!("/report/sections/{path}")))), wanted, "{name}");
    for (count, list) in [("loads_by_model", "loaded_by_model"), ("loads_by_user", "loaded_by_user")] {
        let skills =
            sessions.iter().flat_map(|session| items(&session["report"]["sections"]["skills"]["by_skill"]));
        let loaded: Value =
            skills.filter(|skill| skill[count] != 0).map(|skill| skill["name"].clone()).collect();
        assert_eq!(loaded, expected["skills"][list], "{name}");
    }
}

#[test]
fn transcripts_alone_give_every_token_that_they_hold_and_all_activity() {
    for (name, held, compactions) in RECORDINGS {
        let bench = Bench::new().later();
        unpack(&bench.home, name);
        let skipped = bench.import(&[])["skipped"].take();
        assert!(
            skipped.as_object().unwrap().keys().all(|why| why == "not_a_transcript" || why == "no_usage"),
            "{skipped}"
        );
        let sessions = bench.gateway.sessions();
        assert_eq!(sessions.iter().map(tokens).sum::<u64>(), held, "{name}");
        assert_activity(name, &sessions, compactions);
        for session in &sessions {
            assert!(name.starts_with(session["harness"].as_str().unwrap()));
            assert_eq!(pick(session, "sources outcome"), json!([["transcript"], "succeeded"]), "{name}");
            assert_eq!(session["project"], json!(name.starts_with("codex").then_some("acme/calc")));
            let limits = session["report"]["data_limits"].to_string();
            assert!(
                limits.contains("prompt_partial") && limits.contains("requests_not_recorded"),
                "{limits}"
            );
        }
    }
}

#[test]
fn what_a_transcript_does_not_list_is_unknown_and_no_estimate_is_inflated() {
    let bench = Bench::new().later();
    unpack(&bench.home, "pi");
    bench.import(&[]);
    let sections = &bench.gateway.sessions()[0]["report"]["sections"];
    assert_eq!(
        pick(sections, "tools/offered skills/listed skills/description_tokens"),
        json!([null, null, null])
    );
    // Two short texts, in prompts of some 15,000 tokens that the transcript holds little of.
    assert!((50..150).contains(&sections["skills"]["body_tokens"].as_u64().unwrap()), "{sections}");
}

pub fn relay(gateway: Gateway, name: &str) -> Replay {
    let times: Vec<i64> =
        serde_json::from_value(recording(&format!("transcripts/{name}"))["sent_at"].take()).unwrap();
    advance_to(&gateway, Time::from_millis(times[0]));
    replay_paced(gateway, name, |sent| {
        Duration::from_millis(times.get(sent).map_or(0, |next| (next - times[sent - 1]).max(0) as u64))
    })
}

/// Each call's tool, and the ids of its files.
fn calls(gateway: &Gateway) -> BTreeSet<String> {
    let describe = |call: &Value| {
        json!([
            call["server"],
            call["tool"],
            items(&call["actions"]).map(|a| json!([a["kind"], a["file_id"]])).collect::<Value>()
        ])
    };
    // On the wire, a sub-agent of Gemini CLI names no working folder, so its relative paths stay relative.
    let has_folder =
        |session: &Value, call: &Value| session["harness"] != "gemini-cli" || call["thread"].is_null();
    let of_session = |session: &Value| -> Vec<_> {
        items(&session["activity"])
            .filter(|call| has_folder(session, call))
            .map(|call| describe(call).to_string())
            .collect()
    };
    gateway.sessions().iter().flat_map(of_session).collect()
}

fn assert_counted_once_in_both_orders(agent: &str) {
    // A WebSocket is replayed by the tests of sockets.
    for (name, _, compactions) in
        RECORDINGS.into_iter().filter(|(name, ..)| name.starts_with(agent) && *name != "codex-ws")
    {
        let [first, second] = [true, false].map(|imports_first| {
            let mut bench = Bench::new();
            unpack(&bench.home, name);
            let imported = imports_first.then(|| (bench.import(&[]), calls(&bench.gateway)).1);
            let replay = relay(bench.gateway, name);
            let (expected, relayed) = (replay.expected, calls(&replay.gateway));
            bench.gateway = replay.gateway;
            bench.import(&[]);

            let sessions = bench.gateway.sessions();
            let served = &expected["tokens"];
            assert_eq!(json!(sum(&sessions, "/request_count")), expected["model_requests"], "{name}");
            // A stream that broke off is in the gateway's counts, and not among those served.
            if name != "claude-code-faults" {
                let found = ["fresh_input", "cache_read", "output", "reasoning"]
                    .map(|bucket| sum(&sessions, &format!("/usage/{bucket}")));
                assert_eq!(json!(found), pick(served, "fresh cache_read output reasoning"), "{name}");
            }
            assert_activity(name, &sessions, compactions);
            assert!(imported.is_none_or(|imported| imported == relayed), "{name}: {relayed:?}");
            let shape = |session: &Value| {
                pick(
                    session,
                    "external_session_id request_count usage cost_usd sources outcome report/data_limits",
                )
            };
            sessions.iter().map(shape).collect::<Vec<_>>()
        });
        assert_eq!(first, second, "{name}");
        // Only Codex's title belongs to no conversation.
        for session in first.iter().filter(|session| name != "codex-tui" || !session[0].is_null()) {
            assert_eq!(session[4], json!(["gateway", "transcript"]), "{name}: {session}");
            assert!(!session[6].to_string().contains("prompt_partial"), "{name}: {session}");
        }
    }
}

#[test]
fn claude_code_with_the_gateway() {
    assert_counted_once_in_both_orders("claude-code");
}

#[test]
fn codex_with_the_gateway() {
    assert_counted_once_in_both_orders("codex");
}

#[test]
fn gemini_cli_with_the_gateway() {
    assert_counted_once_in_both_orders("gemini-cli");
}

#[test]
fn opencode_with_the_gateway() {
    assert_counted_once_in_both_orders("opencode");
}

#[test]
fn pi_with_the_gateway() {
    assert_counted_once_in_both_orders("pi");
}
