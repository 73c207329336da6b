//! Keys, encodings, limits and answers.

use std::io::Write;

use serde_json::{Value, json};

use super::*;

fn one_request() -> String {
    logs("claude-code", &[record(NOW, api_request("claude-sonnet-4-6"))]).to_string()
}

fn counts(gateway: &Gateway) -> Value {
    gateway.sessions().iter().map(|session| pick(session, "request_count cost_usd")).collect()
}

#[test]
fn one_batch_counts_once_however_it_is_sent() {
    let (gateway, body) = (Gateway::start(), one_request());
    let pretty = serde_json::to_string_pretty(&body.parse::<Value>().unwrap()).unwrap().replace('\n', "\r\n");
    let bare =
        |path| gateway.anonymous("POST", path).header("content-type", "Application/JSON; charset=utf-8");
    for call in [
        gateway.otlp("logs", compress("gzip", body.as_bytes())).header("content-encoding", "gzip"),
        gateway.otlp("logs/", format!("\u{feff}{pretty}\r\n")),
        bare("/otlp/v1/logs").header("authorization", &format!("Bearer {KEY}")).body(&body),
        bare("/otlp/v1/logs").header("x-api-key", KEY).body(&body),
        gateway.otlp(
            "metrics",
            r#"{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"claude_code.token.usage"}]}]}]}"#,
        ),
        gateway.otlp("traces", "{}"),
    ] {
        let answer = call.send();
        assert_eq!(
            (answer.status(), answer.header("content-type"), answer.text()),
            (200, Some("application/json"), "{}")
        );
    }
    let mut socket =
        bare("/otlp/v1/logs").header("x-wakeline-key", KEY).header("transfer-encoding", "chunked").open();
    for chunk in body.as_bytes().chunks(100).chain([&[][..]]) {
        socket
            .get_mut()
            .write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())
            .unwrap();
    }
    assert_eq!(read_message(&mut socket).unwrap().status(), 200);
    assert_eq!(counts(&gateway), json!([[1, "0.00135"]]));
}

#[test]
fn a_fault_names_its_cause_and_nothing_of_its_batch_is_kept() {
    let (gateway, body) = (Gateway::start(), one_request());
    let crowd = logs("claude-code", &vec![json!({"attributes": attributes(json!({"model": "m"}))}); 50_001]);
    // Frames follow one another, so this inflates to 4 GiB.
    let bomb = compress("zstd", &vec![b' '; 1 << 20]).repeat(4096);
    let unsent = gateway
        .anonymous("POST", "/otlp/v1/logs")
        .header("x-wakeline-key", KEY)
        .header("content-type", "application/json");
    for (call, status, cause) in [
        (gateway.anonymous("POST", "/otlp/v1/logs").body(&body), 401, "needs a key"),
        (gateway.otlp("logs", &body).header("x-wakeline-key", ADMIN_TOKEN), 401, "needs a key"),
        (gateway.otlp("logs", &body).header("x-wakeline-key", "wl_eve_key"), 401, "needs a key"),
        (gateway.otlp("profiles", &body), 404, "/otlp/v1/logs"),
        (gateway.anonymous("GET", "/otlp/v1/logs").header("x-wakeline-key", KEY), 405, "POST"),
        (gateway.otlp("logs", &body).header("content-type", "application/grpc"), 415, "Content-Type"),
        (gateway.otlp("logs", &body).header("content-encoding", "snappy"), 415, "Content-Encoding"),
        (gateway.otlp("logs", &body).header("content-encoding", "gzip"), 400, "decompressed"),
        (gateway.otlp("logs", &body[..body.len() - 1]), 400, "cut short"),
        (gateway.otlp("logs", body.repeat(2)), 400, "malformed"),
        (gateway.otlp("logs", r#"{"resourceLogs":[{"scopeLogs":7}]}"#), 400, "`scopeLogs`"),
        (gateway.otlp("traces", &body), 400, "another signal"),
        (gateway.otlp("logs", crowd.to_string()), 413, "50000 log records"),
        (gateway.otlp("logs", bomb).header("content-encoding", "zstd"), 413, "64 MiB"),
        (unsent.header("content-length", "70000000"), 413, "64 MiB"),
    ] {
        let answer = call.send();
        assert_eq!(answer.status(), status, "{}", answer.text());
        assert!(answer.json()["message"].as_str().unwrap().contains(cause), "{}", answer.text());
    }
    let answer = gateway.otlp("logs", [0x0a, 0x7f]).header("content-type", "application/x-protobuf").send();
    assert_eq!((answer.status(), answer.header("content-type")), (400, Some("application/x-protobuf")));
    assert!(answer.text().starts_with("\x08\x03\x12") && answer.text().contains("cut short"));
    assert_eq!(counts(&gateway), json!([]));
}

#[test]
fn an_unbelievable_time_is_rejected_and_an_unbelievable_number_is_unknown() {
    let (gateway, mut odd) = (Gateway::start(), api_request("claude-sonnet-4-6"));
    (odd["input_tokens"], odd["output_tokens"], odd["duration_ms"]) =
        (json!(-1), json!(u64::MAX), json!("1e9"));
    let records =
        [0, NOW / 1000, NOW + 90_000_000_000_000, u64::MAX, NOW].map(|nanos| record(nanos, odd.clone()));
    let answer = gateway.otlp("logs", logs("claude-code", &records).to_string()).send();
    assert_eq!((answer.status(), &answer.json()["partialSuccess"]["rejectedLogRecords"]), (200, &json!("4")));
    let [log] = &gateway.list("request-logs")[..] else { panic!("one request was expected") };
    assert_eq!(
        pick(log, "usage/fresh_input usage/output duration_ms pricing"),
        json!([null, null, 0, "partial"])
    );
}

#[test]
fn headers_place_a_session_and_the_payload_policy_keeps_calls_out() {
    let users = "users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin] }
  - { email: bob@example.com, keys: [wl_bob_key], payload_policy: headers_only }";
    let gateway = Gateway::with(&format!("{PROVIDERS}{users}"));
    let call = json!({"event.name": "tool_result", "session.id": "s1", "tool_name": "Bash", "tool_use_id": "t", "success": "false"});
    let batch =
        logs("claude-code", &[record(NOW, api_request("claude-sonnet-4-6")), record(NOW, call)]).to_string();
    for key in [KEY, "wl_bob_key"] {
        let headers = [("key", key), ("project", "Acme/API"), ("machine", "laptop"), ("environment", "CI")];
        let call = gateway.otlp("logs", &batch);
        headers
            .iter()
            .fold(call, |call, (name, value)| call.header(&format!("x-wakeline-{name}"), value))
            .send();
    }
    let mut sessions = gateway.sessions();
    sessions.sort_by_key(|session| session["owner"].to_string());
    let figures =
        |session| pick(session, "project environment agent_type cost_usd report/sections/tools/state");
    let expected = |tools| json!(["acme/api", "ci", "claude-code", "0.00135", tools]);
    assert_eq!(Vec::from_iter(sessions.iter().map(figures)), ["measured", "unknown"].map(expected));
    assert!(sessions[0]["machine"].is_string());
}
