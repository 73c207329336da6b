//! The MCP proxy: what it relays, and what it records of a call.

use std::io::BufRead;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

fn gateway() -> Gateway {
    Gateway::with(&format!("{PROVIDERS}{MCP_SERVERS}"))
}

fn calls(gateway: &Gateway, names: &str) -> Value {
    gateway.list("mcp-calls").iter().map(|call| pick(call, names)).collect()
}

fn event(data: &str) -> String {
    format!("event: message\r\nid: 1\r\ndata: {data}\r\n\r\n")
}

#[test]
fn a_session_of_the_first_era_passes_whole_and_only_its_call_is_recorded() {
    let gateway = gateway();
    let (call, result) =
        (tool_call(1, "get_issue", json!({})).to_string(), tool_result(1, json!({"content": []})));
    // The server's own request has the same id as the call.
    let stream =
        ["id: 0\ndata: \n\n".into(), event(r#"{"id":1,"method":"roots/list"}"#), event(&result)].concat();
    for (method, body, status, answer) in [
        ("POST", r#"{"id":0,"method":"initialize"}"#, 200, "{}"),
        ("POST", r#"{"method":"notifications/initialized"}"#, 202, ""),
        ("GET", "", 405, "no"),
        ("POST", &call, 200, &stream),
        ("DELETE", "", 200, ""),
    ] {
        gateway.provider.will(Reply::whole(status, answer).header("mcp-session-id", "s"));
        let sent =
            gateway.anonymous(method, "/mcp/tracker").header("authorization", &format!("Bearer {KEY}"));
        let response = sent.header("mcp-session-id", "s").body(body).send();
        let received = gateway.provider.received();
        assert_eq!((&received.line, received.text()), (&format!("{method} /rpc/ HTTP/1.1"), body));
        assert_eq!(
            ["authorization", "mcp-session-id"].map(|h| received.header(h)),
            [Some("Bearer sk-tracker"), Some("s")]
        );
        assert_eq!(
            (response.status(), response.text(), response.header("mcp-session-id")),
            (status, answer, Some("s"))
        );
    }
    assert_eq!(
        calls(&gateway, "server tool status outcome truncated result_bytes link"),
        json!([["tracker", "get_issue", 200, "succeeded", false, 14, null]])
    );
}

#[test]
fn a_call_that_asks_for_input_and_is_repeated_is_one_call() {
    let gateway = gateway();
    for (id, result) in [(1, json!({"resultType": "input_required"})), (2, json!({"resultType": "complete"}))]
    {
        gateway.provider.will(Reply::json(&tool_result(id, result)));
        let call = gateway.post("/mcp/wiki", tool_call(id, "edit", json!({})).to_string());
        call.header("mcp-param-page", "p").header("authorization", "Bearer mine").send();
        let received = gateway.provider.received();
        assert_eq!(
            ["mcp-param-page", "authorization", "x-wakeline-key"].map(|name| received.header(name)),
            [Some("p"), Some("Bearer mine"), None]
        );
    }
    assert_eq!(calls(&gateway, "tool outcome"), json!([["edit", "succeeded"]]));
}

#[test]
fn each_way_of_ending_has_its_outcome() {
    let gateway = gateway();
    let answered = |result| Reply::json(&tool_result("é", result));
    let (replies, expected): (Vec<_>, Vec<_>) = [
        (answered(json!({"isError": true})), json!([200, "failed", false])),
        (answered(json!({"_meta": {"truncated": true}})), json!([200, "succeeded", true])),
        (answered(json!({"task": {}})), json!([200, "unknown", false])),
        (Reply::json(r#"{"id":"\u00e9","error":{"code":-32602}}"#), json!([200, "failed", false])),
        (Reply::whole(404, "gone"), json!([404, "failed", null])),
        (Reply::stream(["data: {\"id\":"]).then_close(), json!([200, "unknown", true])),
        (Reply::default().then_close(), json!([null, "failed", null])),
    ]
    .into_iter()
    .unzip();
    for reply in replies {
        gateway.provider.will(reply);
        gateway.post("/mcp/tracker", tool_call("é", "t", json!({})).to_string()).send();
    }
    assert_eq!(calls(&gateway, "status outcome truncated"), Value::from(expected));
}

#[test]
fn a_batch_is_answered_in_any_order_and_any_framing() {
    let batch =
        json!([tool_call(1, "a", json!({})), {"id": 2, "method": "ping"}, tool_call(3, "b", json!({}))]);
    let [a, b] = [tool_result(1, json!({})), tool_result(3, json!({"isError": true}))];
    for answer in [format!("[{b},{a}]"), event(&b) + &event(&a), event(&format!("[{b},{a}]"))] {
        let gateway = gateway();
        gateway.provider.will(Reply::stream([answer]));
        gateway.post("/mcp/tracker", batch.to_string()).send();
        assert_eq!(calls(&gateway, "tool outcome"), json!([["a", "succeeded"], ["b", "failed"]]));
    }
}

#[test]
fn a_call_ends_with_its_result_though_its_stream_stays_open() {
    let (gateway, (release, released)) = (gateway(), mpsc::channel());
    let (clock, result) = (gateway.clock.clone(), event(&tool_result(1, json!({}))));
    let reply = Reply::stream([result]).but_first(move || clock.advance(Duration::from_millis(250)));
    gateway.provider.will(reply.then_await(released));
    let mut lines = gateway
        .post("/mcp/tracker", tool_call(1, "t", json!({})).to_string())
        .open()
        .lines()
        .map(Result::unwrap);
    lines.find(|line| line.starts_with("data:")).unwrap();
    gateway.clock.advance(Duration::from_secs(60));
    release.send(()).unwrap();
    lines.find(|line| line == "0").unwrap();
    assert_eq!(calls(&gateway, "latency_ms"), json!([[250]]));
}

#[test]
fn a_stream_that_only_listens_does_not_hold_up_a_shutdown() {
    let (mut gateway, (noticed, _hang_up)) = (gateway(), mpsc::channel());
    gateway.provider.will(Reply::stream([": open\n\n"]).then_notice_hang_up(noticed));
    let mut lines = gateway
        .anonymous("GET", "/mcp/wiki")
        .header("x-wakeline-key", KEY)
        .open()
        .lines()
        .map(Result::unwrap);
    lines.find(|line| line == ": open").unwrap();
    let stopping = gateway.start_stopping();
    assert!(lines.any(|line| line == "0"));
    stopping.join().unwrap();
}

#[test]
fn a_stranger_and_an_unknown_server_get_json_rpc_errors() {
    let gateway = gateway();
    for (call, status) in [
        (gateway.anonymous("POST", "/mcp/tracker"), 401),
        (gateway.post("/mcp/other", "{}"), 404),
        (gateway.post("/mcp/tracker/admin", "{}"), 404),
    ] {
        let response = call.send();
        assert_eq!((response.status(), &response.json()["jsonrpc"]), (status, &json!("2.0")));
    }
    assert_eq!(gateway.provider.connections(), 0);
}
