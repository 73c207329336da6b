//! Findings, from traffic through the gateway.

use std::time::Duration;

use serde_json::{Value, json};
use wakeline_analysis::findings::{Cause, FindingKind};
use wakeline_analysis::report::{Policy, Setting, Unranked};
use wakeline_analysis::trace::Trace;
use wakeline_core::add_known;

use crate::captures::replay;
use crate::support::*;

/// A prompt of `turns` exchanges and a question.
fn prompt(turns: usize) -> Value {
    let message = |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": format!("text {n}")});
    json!({
        "model": "claude-sonnet-4-6", "cache_control": {"type": "ephemeral"}, "system": "Be brief.",
        "tools": [{"name": "Read"}], "messages": (0..=2 * turns).map(message).collect::<Vec<_>>(),
    })
}

fn send(gateway: &Gateway, body: &Value, [read, written]: [u64; 2], class: &str) {
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": written, "output_tokens": 9});
    let answer = json!({"model": body["model"], "content": [], "stop_reason": "end_turn", "usage": usage});
    gateway.provider.will(Reply::json(&answer.to_string()));
    let call = gateway.post("/v1/messages", body.to_string()).header("user-agent", "claude-cli/2.1.358");
    let call = call.header("x-claude-code-session-id", "s").header("x-claude-code-request-class", class);
    gateway.log_of(&call.send());
    gateway.clock.advance(Duration::from_secs(10));
}

fn misses(session: &Value) -> Vec<Value> {
    let findings = session["report"]["findings"].as_array().unwrap();
    findings.iter().filter(|finding| finding["kind"] == "cache_miss").cloned().collect()
}

/// The one miss of a third request, which comes after a pause and a change, and reads nothing.
fn miss_after(minutes: u64, change: impl FnOnce(&mut Value)) -> Value {
    let (gateway, mut body) = (Gateway::start(), prompt(3));
    send(&gateway, &prompt(1), [0, 9000], "main");
    send(&gateway, &prompt(2), [9000, 1000], "main");
    gateway.clock.advance(Duration::from_mins(minutes));
    change(&mut body);
    send(&gateway, &body, [0, 11_000], "main");
    let misses = misses(gateway.sessions().last().unwrap());
    assert_eq!(misses.len(), 1, "{misses:?}");
    misses[0].clone()
}

fn add_server(body: &mut Value) {
    body["tools"] = json!([{"name": "Read"}, {"name": "ListMcpResources"}, {"name": "mcp__jira__get"}]);
}

#[test]
fn a_miss_names_what_changed() {
    let tools = miss_after(0, add_server);
    // 10,000 × ($3.75 − $0.30).
    let values = "cause subject/server subject/tool cost_usd basis request_count";
    assert_eq!(pick(&tools, values), json!(["tools_changed", "jira", "get", "0.0345", "measured", 1]));
    for index in [1, 4] {
        let edited = miss_after(0, |body| body["messages"][index]["content"] = json!("other"));
        assert_eq!(pick(&edited, "cause subject/message_index"), json!(["history_edited", index]));
    }
    let setting = miss_after(0, |body| body["tool_choice"] = json!({"type": "any"}));
    assert_eq!(pick(&setting, "cause subject/setting"), json!(["parameter_changed", "tool_choice"]));
    assert_eq!(miss_after(0, |body| body["system"] = json!("It is noon."))["cause"], "system_changed");
    assert_eq!(miss_after(0, |body| body["model"] = json!("claude-opus-4-6"))["cause"], "model_changed");
    let harmless = miss_after(0, |body| {
        let attribution = json!({"type": "text", "text": "x-anthropic-billing-header: cc_version=2"});
        body["system"] = json!([attribution, {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]);
    });
    assert_eq!(harmless["cause"], "unexplained");
}

#[test]
fn a_resumed_session_is_compared_with_the_one_before() {
    assert_eq!(pick(&miss_after(90, |_| ()), "cause also cost_usd"), json!(["expired", [], "0.0345"]));
    let changed = miss_after(90, add_server);
    assert_eq!(pick(&changed, "cause also subject/server"), json!(["expired", ["tools_changed"], "jira"]));
}

#[test]
fn a_compaction_is_no_waste_and_another_conversation_no_miss() {
    let only = |text: &str| {
        let mut body = prompt(0);
        body["messages"][0]["content"] = json!(text);
        body
    };
    let gateway = Gateway::start();
    send(&gateway, &prompt(1), [0, 50_000], "main");
    send(&gateway, &only("something else"), [0, 60_000], "main");
    send(&gateway, &prompt(2), [50_000, 9000], "main");
    send(&gateway, &prompt(3), [59_000, 500], "compaction");
    send(&gateway, &only("a summary"), [0, 8000], "main");
    let found: Vec<_> =
        misses(&gateway.sessions()[0]).iter().map(|miss| pick(miss, "cause cost_usd")).collect();
    assert_eq!(found, [json!(["compaction", "0"])]);
}

#[test]
fn a_miss_after_our_own_failover_says_so() {
    let gateway = Gateway::with(&format!(
        "{PROVIDERS}  - {{ id: backup, type: anthropic, base_url: '{{provider}}', api_key: k }}
models: [{{ id: claude-sonnet-4-6, routes: [{{ provider: anthropic }}, {{ provider: backup }}] }}]"
    ));
    send(&gateway, &prompt(1), [0, 9000], "main");
    gateway.provider.will(Reply::whole(529, OVERLOADED));
    send(&gateway, &prompt(2), [0, 10_000], "main");
    let miss = &misses(&gateway.sessions()[0])[0];
    assert_eq!(
        pick(miss, "cause subject/provider subject/failover"),
        json!(["route_changed", "backup", true])
    );
}

#[test]
fn an_automatic_cache_keeps_whole_steps_of_128_tokens() {
    let gateway = Gateway::start();
    for (turns, system, input, cached) in [(0, "a", 10_100, 0), (1, "a", 20_100, 9984), (2, "b", 21_000, 0)] {
        let mut messages = prompt(turns)["messages"].as_array().unwrap().clone();
        messages.insert(0, json!({"role": "system", "content": system}));
        let usage = json!({"prompt_tokens": input, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": cached}});
        let answer = json!({"model": "gpt-5.4", "choices": [{"finish_reason": "stop"}], "usage": usage});
        gateway.provider.will(Reply::json(&answer.to_string()));
        let body = json!({"model": "gpt-5.4", "messages": messages});
        gateway.log_of(&gateway.post("/v1/chat/completions", body.to_string()).send());
        gateway.clock.advance(Duration::from_secs(10));
    }
    let found: Vec<_> =
        misses(&gateway.sessions()[0]).iter().map(|miss| pick(miss, "cause tokens cost_usd")).collect();
    // At $2.50 − $0.25.
    assert_eq!(found, [json!(["system_changed", 20_096, "0.045216"])]);
}

#[test]
fn unnamed_sub_agents_that_make_the_same_call_are_no_loop() {
    let gateway = Gateway::start();
    let call = |id: &str| json!([{"type": "tool_use", "id": id, "name": "list", "input": {}}]);
    let mut turns =
        ["a", "b", "c"].map(|id| (vec![json!({"role": "user", "content": id})], call(id))).to_vec();
    for (id, (mut messages, call)) in ["a", "b", "c"].into_iter().zip(turns.clone()) {
        let result = json!([{"type": "tool_result", "tool_use_id": id, "content": "README.md"}]);
        messages.extend([
            json!({"role": "assistant", "content": call}),
            json!({"role": "user", "content": result}),
        ]);
        turns.push((messages, json!([])));
    }
    for (messages, content) in turns {
        let answer = json!({"content": content, "stop_reason": "end_turn", "usage": {"input_tokens": 9, "output_tokens": 9}});
        gateway.provider.will(Reply::json(&answer.to_string()));
        let body = json!({"model": "claude-sonnet-4-6", "messages": messages});
        gateway.log_of(&gateway.post("/v1/messages", body.to_string()).send());
        gateway.clock.advance(Duration::from_secs(1));
    }
    assert_eq!(pick(&gateway.sessions()[0], "report/sections/tools/calls report/findings"), json!([3, []]));
}

/// The captures' token counts are scripted, and show no miss. With every read lost, only the real prompts can
/// explain the misses, and only real changes in them should.
#[test]
fn real_agents_are_blamed_only_for_real_changes() {
    let mut blamed = Vec::new();
    for name in
        ["claude-code", "claude-code-faults", "codex", "codex-classic", "opencode", "pi", "gemini-cli"]
    {
        let gateway = replay(name).gateway;
        let (now, session) = (gateway.clock.now(), &gateway.sessions()[0]);
        assert!(
            misses(session).is_empty() && !session["report"]["findings"].to_string().contains("repeated_")
        );
        let id = session["id"].as_str().unwrap().parse().unwrap();
        let mut facts = gateway.deployment.store.session(id, None, now).unwrap().unwrap().facts;
        for part in facts.requests.iter_mut().flat_map(|priced| &mut priced.request.bill.parts) {
            let read = part.usage.cache_read.replace(0);
            part.usage.cache_write = add_known(part.usage.cache_write, read);
        }
        let setting = Setting { policy: &Policy::default(), is_open: false, now };
        let mut findings = Unranked::of(&facts, &Trace::of(&facts), &setting).among(None).findings;
        findings.retain(|finding| finding.kind == FindingKind::CacheMiss);
        assert!(findings.iter().any(|finding| finding.cause == Cause::Unexplained), "{name}");
        findings.retain(|finding| finding.cause != Cause::Unexplained && !finding.is_expected());
        blamed.extend(findings.iter().map(|finding| (name, finding.cause, finding.subject.message_index)));
    }
    let real_changes = [
        // A deferred tool is loaded.
        ("claude-code", Cause::ToolsChanged, None),
        // On a resume it replaces a thought signature, and rewrites its first message.
        ("gemini-cli", Cause::HistoryEdited, Some(29)),
        ("gemini-cli", Cause::HistoryEdited, Some(0)),
    ];
    assert_eq!(blamed, real_changes);
}
