use std::sync::mpsc;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message as Frame;

use super::{configure, eventually, terminate, turn};
use crate::configuration::check;
use crate::support::*;

fn with_small_spool(when_full: &str) -> Gateway {
    Gateway::with(&format!(
        "{PROVIDERS}{GEMINI}{BEDROCK}spool: {{ max_size: 10 KB, when_full: {when_full} }}"
    ))
}

fn rename(gateway: &Gateway, from: &str, to: &str) {
    let database = rusqlite::Connection::open(gateway.folder.path().join("wakeline.db")).unwrap();
    database.execute_batch(&format!("BEGIN IMMEDIATE; ALTER TABLE {from} RENAME TO {to}; COMMIT")).unwrap();
}

/// Gives how many turns that took.
fn fill(gateway: &Gateway) -> usize {
    rename(gateway, "request_logs", "away");
    let turns = (0..200).take_while(|_| !gateway.deployment.spool.is_full());
    turns.filter(|_| gateway.turn(&[]).status() == 200).count()
}

fn assert_senders_that_retry_are_refused(gateway: &Gateway) {
    let hooks = gateway.post("/api/v1/agents/hooks", json!({"sent_at": START, "events": []}).to_string());
    for call in
        [gateway.otlp("logs", "{}"), hooks, gateway.post("/api/v1/agents/uploads", r#"{"entries":[]}"#)]
    {
        let answer = call.send();
        assert_eq!((answer.status(), answer.header("retry-after")), (503, Some("5")));
        assert!(answer.text().contains("spool is full"), "{}", answer.text());
    }
}

#[test]
fn it_refuses_in_each_protocols_shape_and_records_what_was_running() {
    let (gateway, (go_on, signal)) = (with_small_spool("refuse"), mpsc::channel());
    gateway.provider.will(Reply::stream(&MESSAGE_EVENTS[..2]).then_await(signal).then(&MESSAGE_EVENTS[2..]));
    let mut running = gateway.post("/v1/messages", PROMPT).open();
    gateway.provider.received();
    let (mut link, turns) = (gateway.socket(), fill(&gateway));
    gateway.provider.all_received();
    for (path, field, value) in [
        ("/v1/messages", "error/type", "api_error"),
        ("/v1/responses", "error/code", "wakeline_spool_full"),
        ("/v1beta/models/m:generateContent", "error/status", "UNAVAILABLE"),
        ("/model/m/converse", "__type", "ServiceUnavailableException"),
    ] {
        let answer = gateway.post(path, PROMPT).send();
        assert_eq!(
            (answer.status(), answer.header("retry-after"), pick(&answer.json(), field)),
            (503, Some("5"), json!([value]))
        );
    }
    link.client.send(Frame::text(r#"{"type":"response.create","model":"gpt-5.4","input":"hi"}"#)).unwrap();
    let event: Value = serde_json::from_str(link.client.read().unwrap().to_text().unwrap()).unwrap();
    assert_eq!(pick(&event, "status error/code"), json!([503, "wakeline_spool_full"]));
    assert_senders_that_retry_are_refused(&gateway);
    assert!(gateway.provider.all_received().is_empty());

    go_on.send(()).unwrap();
    assert_eq!(read_message(&mut running).unwrap().text(), MESSAGE_EVENTS.concat());
    rename(&gateway, "away", "request_logs");
    assert_eq!((gateway.list("request-logs").len(), gateway.turn(&[]).status()), (turns + 1, 200));
}

#[test]
fn it_drops_and_counts_and_later_requests_are_whole() {
    let gateway = with_small_spool("drop");
    let spool = &gateway.deployment.spool;
    let turns = fill(&gateway);
    let with_tool = PROMPT.replacen('{', r#"{"tools":[{"name":"look","input_schema":{}}],"#, 1);
    let ask = || {
        gateway.provider.will(Reply::json(MESSAGE));
        gateway.post("/v1/messages", &with_tool).header("x-wakeline-session-id", "s").send().status()
    };
    // The request, and its blocks.
    assert_eq!((ask(), spool.status().dropped), (200, 2));
    assert_senders_that_retry_are_refused(&gateway);
    rename(&gateway, "away", "request_logs");
    assert_eq!(gateway.list("request-logs").len(), turns);
    eventually(|| {
        ask() == 200 && gateway.sessions().iter().any(|it| it["report"]["sections"]["tools"]["offered"] == 1)
    });
}

#[test]
fn the_log_says_so_either_way() {
    for (when_full, status, said) in
        [("refuse", 503, "so requests are refused"), ("drop", 200, "so facts are lost")]
    {
        let (home, provider) = (Home::new(), Provider::start());
        configure(
            &home,
            &provider,
            "sqlite://wakeline.db",
            &format!("spool: {{ max_size: 10kb, when_full: {when_full} }}"),
        );
        home.write(&format!("{}/spool/set-aside/old.v1-sealed", super::STATE), [0; 10_000]);
        let server = home.serve();
        assert_eq!(turn(&server, &provider, KEY), status);
        let log = terminate(server);
        assert!(log.contains(said) && (status == 503 || log.contains("2 records were dropped")), "{log}");
    }
}

#[test]
fn a_size_needs_its_unit() {
    let is_valid = |size| check(format!("spool: {{ max_size: '{size}' }}")).contains("is valid");
    assert_eq!(
        ["500MB", " 1.5 gib", "500", "1,5 GB", "1 KB", "inf GB"].map(is_valid),
        [true, true, false, false, false, false]
    );
    assert!(check("spool: { max_size: 500 }").contains("`spool.max_size`: expected a size"));
}
