//! Responses over a WebSocket.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::time::Duration;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;

use crate::support::*;

fn create(lane: Option<&str>) -> String {
    json!({"type": "response.create", "model": "gpt-5.4", "input": [], "stream_id": lane}).to_string()
}

fn created(lane: Option<&str>, id: &str) -> String {
    json!({"type": "response.created", "stream_id": lane, "response": {"id": id}}).to_string()
}

fn ended(how: &str, lane: Option<&str>, id: &str, output: u64) -> String {
    let response = json!({"id": id, "usage": {"input_tokens": 10, "output_tokens": output}});
    json!({"type": format!("response.{how}"), "stream_id": lane, "response": response}).to_string()
}

fn logs(gateway: &Gateway) -> Value {
    let brief =
        |log: &Value| json!([log["response_id"], log["status"], log["outcome"], log["usage"]["output"]]);
    gateway.list("request-logs").iter().map(brief).collect()
}

/// A socket on which response `a` has begun.
fn answering(gateway: &Gateway) -> Link {
    let mut link = gateway.socket();
    link.up(&create(None));
    link.down(&created(None, "a"));
    link
}

/// Gives the exchanges.
pub fn replay_codex(gateway: &Gateway) -> Vec<Value> {
    let capture = crate::captures::recording("captures/codex-ws");
    let exchanges = capture["exchanges"].as_array().unwrap();
    let headers = exchanges[0]["headers"].as_object().unwrap().iter();
    let call = gateway.anonymous("GET", "/v1/responses").header("x-wakeline-key", KEY);
    let call = headers.fold(call, |call, (name, value)| call.header(name, value.as_str().unwrap()));
    let mut link = Link::open(call, &gateway.provider);
    for exchange in exchanges {
        link.up(exchange["body"].as_str().unwrap());
        events_of(exchange["response"].as_str().unwrap()).for_each(|frame| link.down(frame));
        gateway.clock.advance(Duration::from_secs(2));
    }
    exchanges.clone()
}

#[test]
fn codex_is_recorded_as_it_was_served_and_its_warm_up_is_not() {
    let gateway = Gateway::start();
    let exchanges = replay_codex(&gateway);
    let (logs, served) = (gateway.list("request-logs"), &exchanges[1..]);
    assert_eq!(logs.len(), served.len());
    for (log, expected) in logs.iter().zip(served.iter().map(|exchange| &exchange["expected"])) {
        assert_eq!(
            pick(
                log,
                "external_session_id usage/fresh_input usage/cache_read usage/cache_write usage/output"
            ),
            pick(
                expected,
                "wire_session_id usage/fresh usage/cache_read usage/cache_write_unsplit usage/output"
            )
        );
        assert_eq!(log["purpose"] == "compaction", expected["thread"] == "compaction");
    }
    let [session] = &gateway.sessions()[..] else { panic!("one session was expected") };
    assert_eq!(
        pick(
            session,
            "harness activity/0/kind activity/0/failed report/sections/tools/calls report/sections/context/compactions"
        ),
        json!(["codex", "shell", false, 1, 1])
    );
}

#[test]
fn the_handshake_carries_the_providers_key_and_offers_no_compression() {
    let gateway = Gateway::start();
    let call = gateway.anonymous("GET", "/v1/responses").header("authorization", &format!("Bearer {KEY}"));
    let call = call.header("sec-websocket-extensions", "permessage-deflate").header("openai-beta", "x");
    let (sent, answer) = Link::open(call, &gateway.provider).handshake;
    assert_eq!(
        ["authorization", "openai-beta", "upgrade", "sec-websocket-extensions"].map(|name| sent.header(name)),
        [Some("Bearer sk-company"), Some("x"), Some("websocket"), None]
    );
    assert_eq!(answer.header("sec-websocket-accept"), Some("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
}

#[test]
fn a_socket_that_cannot_be_had_sends_the_client_to_http() {
    let routed =
        Gateway::with(&format!("{PROVIDERS}models: [{{ id: m, routes: [{{ provider: openai }}] }}]"));
    let get = |path| routed.anonymous("GET", path).header("x-wakeline-key", KEY);
    assert_eq!(get("/v1/responses").asking_for_websocket().send().status(), 426);
    assert_eq!(get("/v1/realtime").asking_for_websocket().send().status(), 426);
    // A load balancer has dropped the upgrade.
    assert_eq!(get("/p/openai/v1/responses").send().status(), 426);
    routed.provider.will(Reply::whole(403, "no sockets"));
    assert_eq!(get("/p/openai/v1/responses").asking_for_websocket().send().text(), "no sockets");
    assert_eq!(logs(&routed), json!([]));
}

#[test]
fn lanes_are_kept_apart_and_a_steered_response_has_a_successor() {
    let (gateway, x, y) = (Gateway::start(), Some("x"), Some("y"));
    let mut link = gateway.socket();
    link.up(&create(x));
    link.up(&create(y));
    link.down(&created(y, "b"));
    link.down(&created(x, "a"));
    link.up(r#"{"type":"response.steer","stream_id":"x"}"#);
    link.down(&ended("incomplete", x, "a", 1));
    link.down(&created(x, "c"));
    link.down(&ended("completed", y, "b", 2));
    link.down(&ended("completed", x, "c", 3));
    assert_eq!(
        logs(&gateway),
        json!([["a", 200, "succeeded", 1], ["b", 200, "succeeded", 2], ["c", 200, "succeeded", 3]])
    );
    assert_eq!(gateway.sessions().len(), 1);
}

#[test]
fn an_error_frame_refuses_the_request_that_waits_and_not_the_one_that_runs() {
    let gateway = Gateway::start();
    let (mut link, refusal) = (answering(&gateway), r#"{"type":"error","status":400,"error":{"code":"no"}}"#);
    link.up(&create(None));
    link.down(refusal);
    link.up(r#"{"type":"response.steer"}"#);
    link.down(refusal);
    link.down(&ended("completed", None, "a", 1));
    assert_eq!(logs(&gateway), json!([["a", 200, "succeeded", 1], [null, 400, "failed", null]]));
}

#[test]
fn an_error_within_a_response_loses_no_usage_and_does_not_touch_the_next() {
    let gateway = Gateway::start();
    let (mut link, error) = (answering(&gateway), r#"{"type":"error","code":"server_error"}"#);
    link.down(error);
    link.up(&create(None));
    link.down(&ended("failed", None, "a", 1));
    link.down(&created(None, "b"));
    // This time no last event follows.
    link.down(error);
    link.up(&create(None));
    link.down(&created(None, "c"));
    link.down(&ended("completed", None, "c", 3));
    assert_eq!(
        logs(&gateway),
        json!([["a", 200, "failed", 1], ["b", 200, "failed", null], ["c", 200, "succeeded", 3]])
    );
}

#[test]
fn the_last_frames_arrive_though_the_provider_drops_the_connection() {
    let gateway = Gateway::start();
    let (mut link, last) = (answering(&gateway), ended("completed", None, "a", 1));
    // One write, so that the gateway meets the frame and the fault together.
    let frame = [&[0x81, 126, 0, 200], format!("{last:200}").as_bytes(), &[0xff; 16]].concat();
    link.provider.get_mut().write_all(&frame).unwrap();
    link.provider.get_ref().shutdown(Shutdown::Both).unwrap();
    assert_eq!(link.client.read().unwrap().to_text().unwrap().trim_end(), last);
    assert!(link.client.read().is_err());
}

#[test]
fn a_close_passes_with_its_reason_and_the_record_says_who_left() {
    for (client_leaves, limit) in [(true, "client_disconnected"), (false, "response_incomplete")] {
        let gateway = Gateway::start();
        let Link { client, provider, .. } = answering(&gateway);
        let (mut leaving, mut staying) = if client_leaves { (client, provider) } else { (provider, client) };
        let reason = Some(CloseFrame { code: 4001.into(), reason: "bye".into() });
        leaving.close(reason.clone()).unwrap();
        assert_eq!(staying.read().unwrap(), Frame::Close(reason.clone()));
        _ = staying.flush();
        assert_eq!(leaving.read().unwrap(), Frame::Close(reason));
        // The record is made before the connection is dropped.
        _ = staying.get_mut().read_to_end(&mut Vec::new());
        let log = &gateway.list("request-logs")[0];
        assert!(
            log["outcome"] == "unknown" && log["data_limits"].as_array().unwrap().contains(&limit.into()),
            "{log}"
        );
    }
}

#[test]
fn any_message_is_relayed_and_a_ping_is_answered() {
    let gateway = Gateway::start();
    let mut link = answering(&gateway);
    for text in ["", "{\"type\":", "[1]", &"x".repeat(100_000)] {
        link.up(text);
        link.down(text);
    }
    link.client.send(Frame::binary(vec![0, 255])).unwrap();
    assert_eq!(link.provider.read().unwrap(), Frame::binary(vec![0, 255]));
    link.provider.send(Frame::Ping("p".into())).unwrap();
    assert_eq!(
        (link.client.read().unwrap(), link.provider.read().unwrap()),
        (Frame::Ping("p".into()), Frame::Pong("p".into()))
    );
    link.down(&ended("completed", None, "a", 1));
    assert_eq!(logs(&gateway), json!([["a", 200, "succeeded", 1]]));
}

#[test]
fn a_shutdown_closes_an_idle_socket_and_waits_for_a_running_response() {
    let mut gateway = Gateway::start();
    let (mut idle, mut busy) = (gateway.socket(), answering(&gateway));
    let stopping = gateway.start_stopping();
    assert!(idle.client.read().unwrap().is_close());
    busy.down(&ended("completed", None, "a", 1));
    assert!(busy.client.read().unwrap().is_close());
    stopping.join().unwrap();
}
