//! The gateway is invisible.

use std::io::{BufRead, Write};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

fn read_until(reader: &mut impl BufRead, text: &str) {
    assert!(reader.lines().any(|line| line.unwrap().contains(text)), "the stream ended before {text}");
}

#[test]
fn only_hop_by_hop_and_wakeline_headers_are_touched() {
    let gateway = Gateway::with(PASS_THROUGH);
    gateway.provider.will(
        Reply::json(MESSAGE)
            .header("set-cookie", "a=1")
            .header("set-cookie", "b=2")
            .header("keep-alive", "timeout=5"),
    );
    let response = gateway
        .post("/v1/messages?beta=true&x=%2F'", PROMPT)
        .header("anthropic-beta", "one,not-yet-invented")
        .header("x-api-key", "sk-own")
        .header("x-wakeline-tags", "a=b")
        .header("connection", "keep-alive, x-hop")
        .header("x-hop", "1")
        .send();

    let mut received = gateway.provider.received();
    received.headers.sort();
    let headers: Vec<_> = received.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let (length, host) =
        (format!("content-length: {}", PROMPT.len()), format!("host: {}", gateway.provider.address));
    assert_eq!(headers, ["anthropic-beta: one,not-yet-invented", &length, &host, "x-api-key: sk-own"]);
    assert_eq!(received.line, "POST /v1/messages?beta=true&x=%2F' HTTP/1.1");
    assert_eq!(response.text(), MESSAGE);
    assert_eq!(response.headers.iter().filter(|(name, _)| name == "set-cookie").count(), 2);
    assert_eq!(response.header("keep-alive"), None);
}

#[test]
fn each_event_arrives_before_the_next_is_sent() {
    let (gateway, (go_on, signal)) = (Gateway::start(), mpsc::channel());
    gateway.provider.will(Reply::stream(&MESSAGE_EVENTS[..2]).then_await(signal).then(&MESSAGE_EVENTS[2..]));
    let mut stream = gateway.post("/v1/messages", PROMPT).open();
    read_until(&mut stream, "\"ping\"");
    gateway.clock.advance(Duration::from_secs(3));
    go_on.send(()).unwrap();
    read_until(&mut stream, "\"message_stop\"");
    assert!(stream.lines().any(|line| line.unwrap() == "0"));

    let log = &gateway.list("request-logs")[0];
    assert_eq!(
        json!([log["first_byte_ms"], log["duration_ms"], log["outcome"]]),
        json!([0, 3000, "succeeded"])
    );
}

#[test]
fn compressed_bodies_pass_unchanged_and_are_still_read() {
    let gateway = Gateway::start();
    for encoding in ["gzip", "deflate", "br", "zstd"] {
        let (sent, served) =
            (compress(encoding, PROMPT.as_bytes()), compress(encoding, MESSAGE_EVENTS.concat().as_bytes()));
        gateway.provider.will(Reply::stream(served.chunks(7)).header("content-encoding", encoding));
        let response = gateway.post("/v1/messages", &sent).header("content-encoding", encoding).send();

        assert_eq!((&response.body, response.header("content-encoding")), (&served, Some(encoding)));
        assert_eq!(gateway.provider.received().body, sent);
        let log = gateway.log_of(&response);
        assert_eq!(
            json!([log["requested_model"], log["usage"]["output"], log["data_limits"]]),
            json!(["claude-sonnet-4-6", 50, []])
        );
    }
}

#[test]
fn a_chat_stream_is_counted_although_its_client_did_not_ask_for_usage() {
    let gateway = Gateway::start();
    let body = br#"{"model":"gpt-5.4","stream":true,"messages":[]}"#;
    for (encoding, reply) in
        [("identity", Reply::stream(CHAT_EVENTS)), ("gzip", Reply::whole(200, CHAT_EVENTS.concat()))]
    {
        gateway.provider.will(reply);
        let sent = if encoding == "gzip" { compress(encoding, body) } else { body.into() };
        let call = gateway.post("/v1/chat/completions", sent).header("content-encoding", encoding);
        let response = call.header("accept-encoding", "gzip").send();

        let received = gateway.provider.received();
        assert_eq!(received.json()["stream_options"], json!({"include_usage": true}));
        assert_eq!(
            (received.header("content-encoding"), received.header("accept-encoding")),
            (None, Some("identity"))
        );
        assert_eq!((response.text(), response.cut), (&*[CHAT_EVENTS[0], CHAT_EVENTS[2]].concat(), false));
        assert_eq!(gateway.log_of(&response)["usage"]["output"], 3);
    }
}

#[test]
fn a_stream_that_breaks_off_breaks_off_for_the_client_and_keeps_its_usage() {
    let gateway = Gateway::start();
    gateway.provider.will(Reply::stream(&MESSAGE_EVENTS[..2]).then_close());
    let response = gateway.post("/v1/messages", PROMPT).send();
    assert_eq!((response.text(), response.cut), (&*MESSAGE_EVENTS[..2].concat(), true));

    let log = gateway.log_of(&response);
    assert_eq!(
        json!([log["outcome"], log["pricing"], log["cost_usd"]]),
        json!(["unknown", "partial", "0.0006"])
    );
    assert_eq!(log["data_limits"], json!(["response_incomplete", "usage_missing"]));
}

#[test]
fn a_client_that_hangs_up_stops_the_provider_and_is_recorded() {
    for (events, last_seen, outcome) in [(2, "\"ping\"", "unknown"), (4, "\"message_stop\"", "succeeded")] {
        let (gateway, (noticed, hang_up)) = (Gateway::start(), mpsc::channel());
        gateway.provider.will(Reply::stream(&MESSAGE_EVENTS[..events]).then_notice_hang_up(noticed));
        read_until(&mut gateway.post("/v1/messages", PROMPT).open(), last_seen);
        hang_up.recv_timeout(Duration::from_secs(20)).unwrap();

        let log = &gateway.list("request-logs")[0];
        assert_eq!(json!([log["outcome"], log["usage"]["cache_read"]]), json!([outcome, 1000]));
        assert_eq!(
            log["data_limits"].as_array().unwrap().contains(&"client_disconnected".into()),
            outcome == "unknown"
        );
    }
}

#[test]
fn a_request_that_is_cut_off_by_a_stop_is_recorded_with_no_status() {
    let (mut gateway, (noticed, _hang_up)) = (Gateway::start(), mpsc::channel());
    gateway.provider.will(Reply::default().then_notice_hang_up(noticed));
    let _waiting = gateway.post("/v1/messages", PROMPT).open();
    gateway.provider.received();
    gateway.stop();

    let session = Home::new().run_with(&gateway.config_path(), &["sessions", "last", "--json"]).json();
    let request = &session["requests"][0];
    assert_eq!(
        json!([request["status"], request["outcome"], request["cost_usd"]]),
        json!([null, "unknown", null])
    );
}

#[test]
fn upstream_connections_are_reused_and_a_closed_one_is_replaced() {
    let gateway = Gateway::start();
    let request = format!(
        "POST /v1/messages HTTP/1.1\r\nhost: x\r\nx-api-key: {KEY}\r\ncontent-length: {}\r\n\r\n{PROMPT}",
        PROMPT.len()
    );
    let mut client = gateway.anonymous("GET", "/healthz").open();
    read_message(&mut client).unwrap();
    let mut exchange = |reply: Reply| {
        gateway.provider.will(reply);
        client.get_mut().write_all(request.as_bytes()).unwrap();
        assert_eq!(read_message(&mut client).unwrap().status(), 200);
        gateway.provider.connections()
    };
    assert_eq!(exchange(Reply::json(MESSAGE)), 1);
    assert_eq!(exchange(Reply::stream(MESSAGE_EVENTS)), 1);
    assert_eq!(exchange(Reply::json(MESSAGE).header("connection", "close").then_close()), 1);
    assert_eq!(exchange(Reply::json(MESSAGE)), 2);
}

#[test]
fn side_endpoints_are_relayed_and_logged_but_are_no_session_requests() {
    let gateway = Gateway::start();
    let side_calls = [
        ("POST", "/v1/messages/count_tokens", "x-api-key"),
        ("POST", "/v1/responses/input_tokens", "authorization"),
        ("GET", "/v1/models?limit=5", "authorization"),
    ];
    for (method, path, credential) in side_calls {
        gateway.provider.will(Reply::json(r#"{"input_tokens":1234}"#));
        let response = gateway.anonymous(method, path).header("x-api-key", KEY).send();
        let (received, log) = (gateway.provider.received(), gateway.log_of(&response));
        assert_eq!(
            (&*received.line, received.header(credential).is_some()),
            (&*format!("{method} {path} HTTP/1.1"), true)
        );
        assert_eq!(
            json!([log["outcome"], log["session_id"], log["usage"]]),
            json!(["succeeded", null, null])
        );
    }
    gateway.provider.will(Reply::json("{}"));
    let response = gateway
        .anonymous("GET", "/v1/models")
        .header("x-api-key", KEY)
        .header("anthropic-version", "2023-06-01")
        .send();
    assert_eq!(gateway.log_of(&response)["provider"], "anthropic");
    assert!(gateway.sessions().is_empty());
}

#[test]
fn a_background_response_is_billed_once_however_often_it_is_fetched() {
    let gateway = Gateway::start();
    let queued = r#"{"id":"resp_1","model":"gpt-5.4","status":"queued","background":true,"usage":null}"#;
    gateway.provider.will(Reply::json(queued));
    gateway.post("/v1/responses", r#"{"model":"gpt-5.4","background":true,"input":"hi"}"#).send();
    let done = RESPONSE.replacen('{', r#"{"background":true,"#, 1);
    for (fetched, cost) in [(queued, json!(null)), (&done, json!("0.004")), (&done, json!("0.004"))] {
        gateway.provider.will(Reply::json(fetched));
        let fetch = gateway.anonymous("GET", "/v1/responses/resp_1").header("x-wakeline-key", KEY).send();
        assert_eq!(gateway.log_of(&fetch)["usage"], json!(null));
        let session = &gateway.sessions()[0];
        assert_eq!(json!([session["request_count"], session["cost_usd"]]), json!([1, cost]));
    }
    assert_eq!(gateway.sessions()[0]["outcome"], "succeeded");
}

#[test]
fn proxy_variables_are_honoured() {
    let proxy = Provider::start();
    let address = format!("http://user:pass@{}", proxy.address);
    let proxied = Gateway::behind_proxy(PROVIDERS, &[("http_proxy", &address)]);
    proxy.will(Reply::json(MESSAGE));
    assert_eq!(proxied.post("/v1/messages", PROMPT).send().status(), 200);
    let received = proxy.received();
    assert_eq!(received.line, format!("POST {}/v1/messages HTTP/1.1", proxied.provider.url()));
    assert_eq!(received.header("proxy-authorization"), Some("Basic dXNlcjpwYXNz"));

    let direct =
        Gateway::behind_proxy(PROVIDERS, &[("HTTP_PROXY", &address), ("NO_PROXY", "example.com,127.0.0.1")]);
    assert_eq!(direct.turn(&[]).status(), 200);
    assert!(proxy.all_received().is_empty());
}
