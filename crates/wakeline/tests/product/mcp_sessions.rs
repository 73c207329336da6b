//! How a call through the MCP proxy joins a session.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

const COUNTS: &str = "calls mcp_calls direct_mcp_calls failed";

fn gateway() -> Gateway {
    Gateway::with(&format!("{PROVIDERS}{MCP_SERVERS}"))
}

/// A turn in which the model calls each tool, given as its id, name and input.
fn issue(gateway: &Gateway, session: &str, calls: &[(&str, &str, Value)]) {
    let mut message: Value = MESSAGE.parse().unwrap();
    message["content"] = calls
        .iter()
        .map(|(id, name, input)| json!({"type": "tool_use", "id": id, "name": name, "input": input}))
        .collect();
    gateway.provider.will(Reply::json(&message.to_string()));
    gateway.post("/v1/messages", PROMPT).header("x-wakeline-session-id", session).send();
    gateway.clock.advance(Duration::from_secs(1));
}

fn run(gateway: &Gateway, call: Value, fails: bool, headers: &[(&str, &str)]) {
    gateway.provider.will(Reply::json(&tool_result(1, json!({"isError": fails}))));
    let call = gateway.post("/mcp/tracker", call.to_string());
    headers.iter().fold(call, |call, (name, value)| call.header(name, value)).send();
    gateway.clock.advance(Duration::from_secs(1));
}

fn get_issue() -> Value {
    tool_call(1, "get_issue", json!({}))
}

fn activity(session: &Value, names: &str) -> Value {
    session["activity"].as_array().unwrap().iter().map(|call| pick(call, names)).collect()
}

fn counts(session: &Value) -> Value {
    pick(&session["report"]["sections"]["tools"], COUNTS)
}

#[test]
fn a_call_is_linked_by_id_or_by_time_or_said_to_be_ambiguous() {
    let gateway = gateway();
    issue(&gateway, "a", &[]);
    run(&gateway, get_issue(), false, &[]);
    issue(&gateway, "b", &[]);
    run(&gateway, get_issue(), true, &[("x-wakeline-session-id", "b")]);
    run(&gateway, get_issue(), false, &[]);
    run(&gateway, get_issue(), false, &[("x-wakeline-key", "wl_bob_key")]);
    gateway.clock.advance(Duration::from_secs(600));
    run(&gateway, get_issue(), false, &[]);

    let [a, b] = &gateway.sessions()[..] else { panic!("two sessions were expected") };
    let calls = gateway.list("mcp-calls");
    let links: Value = calls
        .iter()
        .map(|call| json!([call["link"], call["session_ids"].as_array().unwrap().len()]))
        .collect();
    assert_eq!(links, json!([["time", 1], ["id", 1], ["ambiguous", 2], [null, 0], [null, 0]]));
    assert_eq!((&calls[0]["session_ids"][0], &calls[1]["session_ids"][0]), (&a["id"], &b["id"]));
    assert_eq!(
        activity(a, "server tool mcp_link request_id"),
        json!([["tracker", "get_issue", "time", null]])
    );
    assert_eq!([counts(a), counts(b)], [json!([1, 1, 1, 0]), json!([1, 1, 1, 1])]);
}

#[test]
fn a_call_that_comes_before_its_sessions_first_request_is_linked_all_the_same() {
    let gateway = gateway();
    run(&gateway, get_issue(), false, &[("x-wakeline-session-id", "a")]);
    assert_eq!(gateway.list("mcp-calls")[0]["link"], Value::Null);
    issue(&gateway, "a", &[]);
    assert_eq!(activity(&gateway.sessions()[0], "mcp_link"), json!([["id"]]));
}

#[test]
fn a_call_that_both_saw_is_one_call_whatever_the_agent_names_the_tool() {
    for name in ["mcp__issues__get_issue", "mcp__issues__get-issue", "get_issue", "tracker_get_issue"] {
        let gateway = gateway();
        issue(&gateway, "a", &[("t1", name, json!({"n": 1, "full": true}))]);
        run(&gateway, tool_call(1, "get_issue", json!({"full": true, "n": 1})), true, &[]);
        let session = &gateway.sessions()[0];
        assert_eq!(counts(session), json!([1, 1, 1, 1]), "{name}");
        assert_eq!(activity(session, "latency/is_estimate mcp_link"), json!([[false, "time"]]));
    }
}

#[test]
fn another_tool_or_other_arguments_make_another_call() {
    for (name, input) in
        [("mcp__issues__forget_issue", json!({})), ("mcp__issues__get_issue", json!({"n": 2}))]
    {
        let gateway = gateway();
        issue(&gateway, "a", &[("t1", name, input)]);
        run(&gateway, get_issue(), false, &[]);
        assert_eq!(counts(&gateway.sessions()[0]), json!([2, 2, 1, 0]), "{name}");
    }
}

#[test]
fn the_models_call_id_picks_one_of_two_equal_calls_and_one_of_two_sessions() {
    let (gateway, name) = (gateway(), "mcp__issues__get_issue");
    issue(&gateway, "a", &[("t1", name, json!({})), ("t2", name, json!({}))]);
    issue(&gateway, "b", &[("t3", name, json!({}))]);
    let mut call = get_issue();
    call["params"]["_meta"] = json!({"claudecode/toolUseId": "t2"});
    run(&gateway, call, true, &[]);
    let failures: Value = gateway.sessions().iter().map(|session| activity(session, "failed")).collect();
    assert_eq!(failures, json!([[[null], [true]], [[null]]]));
}

#[test]
fn a_slow_start_does_not_give_a_call_to_its_own_retry() {
    let (gateway, name) = (gateway(), "mcp__issues__get_issue");
    issue(&gateway, "a", &[("t1", name, json!({}))]);
    gateway.clock.advance(Duration::from_secs(30));
    run(&gateway, get_issue(), true, &[]);
    issue(&gateway, "a", &[("t2", name, json!({}))]);
    run(&gateway, get_issue(), false, &[]);
    assert_eq!(activity(&gateway.sessions()[0], "failed"), json!([[true], [false]]));
}
