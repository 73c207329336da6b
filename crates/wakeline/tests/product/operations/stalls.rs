//! Slow and vanished clients, and providers that stall.

use std::io::{BufRead, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::json;
use tokio_tungstenite::tungstenite::Message as Frame;

use super::metrics::figures;
use super::{PATIENCE, eventually};
use crate::support::*;

const CREATE: &str = r#"{"type":"response.create","model":"gpt-5.4"}"#;
const CREATED: &str = r#"{"type":"response.created","response":{"id":"a"}}"#;

fn with_timeouts(timeouts: &str) -> Gateway {
    Gateway::with(&format!(
        "{PROVIDERS}{MCP_SERVERS}server: {{ bind: '127.0.0.1:0', timeouts: {{ {timeouts} }} }}"
    ))
}

/// A model request and an MCP call.
fn calls(gateway: &Gateway) -> [Call; 2] {
    [
        gateway.post("/v1/messages", PROMPT),
        gateway.post("/mcp/wiki", tool_call(1, "find", json!({})).to_string()),
    ]
}

/// Keeps writing until the gateway hangs up, and says whether it did.
fn trickle(mut socket: TcpStream, bytes: &[u8]) -> bool {
    (0..1000).any(|_| {
        thread::sleep(Duration::from_millis(20));
        socket.write_all(bytes).is_err()
    })
}

#[test]
fn headers_that_never_end_and_a_silent_connection_are_dropped() {
    let gateway = with_timeouts("idle: 200ms");
    let connect = || TcpStream::connect(gateway.url().strip_prefix("http://").unwrap()).unwrap();
    let (mut silent, mut slow) = (connect(), connect());
    slow.write_all(b"POST /v1/messages HTTP/1.1\r\nx-slow: ").unwrap();
    assert!(trickle(slow, b"a"));
    silent.set_read_timeout(Some(PATIENCE)).unwrap();
    silent.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn a_body_that_stops_or_trickles_is_refused() {
    let gateway = with_timeouts("client: 200ms");
    for (path, status) in
        [("/v1/messages", 408), ("/mcp/wiki", 408), ("/otlp/v1/logs", 503), ("/admin/sign-in", 400)]
    {
        let call = || {
            gateway
                .post(path, "{")
                .header("content-length", "100000")
                .header("content-type", "application/json")
        };
        let mut clients = [call().open(), call().open()];
        let trickling = clients[1].get_ref().try_clone().unwrap();
        thread::spawn(move || trickle(trickling, b" "));
        assert_eq!(
            clients.each_mut().map(|client| read_message(client).unwrap().status()),
            [status; 2],
            "{path}"
        );
    }
    assert_eq!(gateway.provider.connections(), 0);
}

#[test]
fn large_bodies_that_stall_hold_up_no_ordinary_request() {
    let gateway = Gateway::start();
    let stall =
        |_| gateway.post("/v1/messages", "{").header("content-length", &(64 << 20).to_string()).open();
    let _stalled: Vec<_> = (0..12).map(stall).collect();
    assert_eq!([0, 1].map(|_| gateway.turn(&[]).status()), [200, 200]);
}

#[test]
fn a_client_that_never_reads_is_dropped_and_so_is_its_provider() {
    let gateway = with_timeouts("client: 200ms");
    let megabyte = vec![b':'; 1 << 20];
    for call in calls(&gateway) {
        let (finished, ended) = mpsc::channel();
        gateway.provider.will(Reply::stream([&megabyte; 48]).then_notice_hang_up(finished));
        let _unread = call.open();
        // The script is dropped halfway, so the gateway did not take in all that the provider had.
        assert_eq!(ended.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
    }
    let mut link = gateway.socket();
    link.up(CREATE);
    link.provider.get_ref().set_write_timeout(Some(PATIENCE)).unwrap();
    assert!((0..48).any(|_| link.provider.send(Frame::binary(megabyte.clone())).is_err()));
    eventually(|| ["open_streams", "open_websockets"].map(|name| figures(&gateway)[name]) == [0.0; 2]);
    assert_eq!([gateway.list("request-logs").len(), gateway.list("mcp-calls").len()], [2, 1]);
}

#[test]
fn a_hang_up_before_the_providers_headers_cancels_its_request() {
    let gateway = with_timeouts("");
    let handshake = gateway.anonymous("GET", "/v1/responses").header("x-api-key", KEY).asking_for_websocket();
    for call in calls(&gateway).into_iter().chain([handshake]) {
        let (noticed, hang_up) = mpsc::channel();
        gateway.provider.will(Reply::default().then_notice_hang_up(noticed));
        let client = call.open();
        gateway.provider.received();
        drop(client);
        hang_up.recv_timeout(PATIENCE).unwrap();
    }
    assert_eq!(pick(&gateway.list("request-logs")[0], "status outcome"), json!([null, "unknown"]));
}

#[test]
fn a_provider_that_sends_no_headers_is_given_up() {
    let gateway = with_timeouts("provider: 200ms");
    for call in calls(&gateway) {
        let (noticed, hang_up) = mpsc::channel();
        gateway.provider.will(Reply::default().then_notice_hang_up(noticed));
        let answer = call.send();
        assert!(answer.status() == 502 && answer.text().contains("silent"), "{}", answer.text());
        hang_up.recv_timeout(PATIENCE).unwrap();
    }
    assert_eq!(pick(&gateway.list("request-logs")[0], "outcome cost_usd"), json!(["failed", null]));
}

#[test]
fn silence_within_a_response_breaks_it_off_and_keeps_its_usage() {
    let gateway = with_timeouts("provider: 500ms");
    for call in calls(&gateway) {
        let (noticed, hang_up) = mpsc::channel();
        gateway.provider.will(Reply::stream(&MESSAGE_EVENTS[..2]).then_notice_hang_up(noticed));
        let answer = call.send();
        assert_eq!((answer.text(), answer.cut), (&*MESSAGE_EVENTS[..2].concat(), true));
        hang_up.recv_timeout(PATIENCE).unwrap();
    }
    assert_eq!(pick(&gateway.list("request-logs")[0], "outcome usage/cache_read"), json!(["unknown", 1000]));

    let mut link = gateway.socket();
    link.up(CREATE);
    link.down(CREATED);
    assert!(link.client.read().unwrap().is_close() && link.provider.read().unwrap().is_close());
    assert_eq!(pick(&gateway.list("request-logs")[1], "response_id outcome"), json!(["a", "unknown"]));
}

#[test]
fn a_request_that_keeps_moving_may_outlast_every_limit() {
    let (gateway, (go_on, signal)) = (with_timeouts("client: 1s, provider: 1s, idle: 1s"), mpsc::channel());
    let (mut reply, mut pings) = (Reply::stream(&MESSAGE_EVENTS[..1]), Vec::new());
    for _ in 0..15 {
        let (ping, signal) = mpsc::channel();
        reply = reply.then_await(signal).then([MESSAGE_EVENTS[1]]);
        pings.push(ping);
    }
    let mut link = gateway.socket();
    link.up(CREATE);
    gateway.provider.will(reply.then_await(signal).then(&MESSAGE_EVENTS[2..]));
    let mut stream = gateway.post("/v1/messages", PROMPT).open();
    stream.fill_buf().unwrap();
    let mut upload = gateway.post("/v1/messages", "").header("content-length", "60000").open();
    gateway.provider.will(Reply::json(MESSAGE));
    for ping in pings {
        thread::sleep(Duration::from_millis(100));
        ping.send(()).unwrap();
        link.down(r#"{"type":"response.in_progress"}"#);
        upload.get_mut().write_all(&[b' '; 4000]).unwrap();
    }
    go_on.send(()).unwrap();
    for client in [&mut stream, &mut upload] {
        let answer = read_message(client).unwrap();
        assert_eq!((answer.status(), answer.cut), (200, false));
    }
}

#[test]
fn an_event_above_the_limit_is_relayed_unread_and_such_a_message_ends_its_socket() {
    let gateway = with_timeouts("");
    let megabyte = vec![b'x'; 1 << 20];
    for call in calls(&gateway) {
        gateway.provider.will(Reply::stream([MESSAGE_EVENTS[0], "data: "]).then([&megabyte; 65]));
        let answer = call.send();
        assert!(!answer.cut && answer.body.len() > 65 << 20);
    }
    assert_eq!(gateway.list("request-logs")[0]["data_limits"][0], "response_unreadable");

    let mut link = gateway.socket();
    link.up(CREATE);
    let header = [&[0x81, 127][..], &(65_u64 << 20).to_be_bytes()].concat();
    link.provider.get_mut().write_all(&header).unwrap();
    assert_eq!(link.client.get_mut().read(&mut [0]).unwrap(), 0);
}
