//! A model's routes.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

fn two_routes(first_key: &str, second_key: &str) -> (Gateway, Provider) {
    let backup = Provider::start();
    let gateway = Gateway::with(&format!(
        "providers:
  - {{ id: main, type: anthropic, base_url: '{{provider}}', api_key: {first_key} }}
  - {{ id: backup, type: anthropic, base_url: '{}', api_key: {second_key} }}
models:
  - id: claude-sonnet-4-6
    routes: [{{ provider: main }}, {{ provider: backup, upstream_model: other }}]",
        backup.url()
    ));
    (gateway, backup)
}

fn attempts(log: &Value) -> Value {
    log["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|a| json!([a["provider"], a["model"], a["status"]]))
        .collect()
}

#[test]
fn the_next_route_is_tried_after_a_retryable_status_or_no_answer() {
    for (reply, status) in
        [(Reply::whole(529, OVERLOADED), json!(529)), (Reply::default().then_close(), json!(null))]
    {
        let (gateway, backup) = two_routes("sk-1", "sk-2");
        gateway.provider.will(reply);
        backup.will(Reply::json(MESSAGE));
        let response = gateway.post("/v1/messages", PROMPT).send();

        let received = backup.received();
        assert_eq!(
            (received.text(), received.header("x-api-key")),
            (&*PROMPT.replace("claude-sonnet-4-6", "other"), Some("sk-2"))
        );
        assert_eq!(response.text(), MESSAGE);
        assert_eq!(
            attempts(&gateway.log_of(&response)),
            json!([["main", "claude-sonnet-4-6", status], ["backup", "other", 200]])
        );
    }
}

#[test]
fn no_other_route_is_tried_after_a_final_status_or_a_first_byte() {
    let (gateway, backup) = two_routes("sk-1", "sk-2");
    let finals = [
        (400, Reply::whole(400, OVERLOADED)),
        (500, Reply::whole(500, OVERLOADED).header("x-should-retry", "false")),
        (200, Reply::stream(&MESSAGE_EVENTS[..1]).then_close()),
    ];
    for (status, reply) in finals {
        gateway.provider.will(reply);
        assert_eq!(gateway.post("/v1/messages", PROMPT).send().status(), status);
    }
    assert_eq!(backup.connections(), 0);
}

#[test]
fn the_clients_own_credential_never_fails_over_to_another_host() {
    for first_key in ["null", "sk-1"] {
        let (gateway, backup) = two_routes(first_key, "null");
        gateway.provider.will(Reply::whole(529, OVERLOADED));
        let response = gateway.post("/v1/messages", PROMPT).header("x-api-key", "sk-own").send();
        assert_eq!((response.status(), response.text(), backup.connections()), (529, OVERLOADED, 0));
    }
}

#[test]
fn a_conversation_stays_where_its_cache_is_while_that_route_is_healthy() {
    let (gateway, backup) = two_routes("sk-1", "sk-2");
    let served_by = |session: &str, script: Vec<(&Provider, u16)>| {
        script.into_iter().for_each(|(provider, status)| provider.will(Reply::whole(status, MESSAGE)));
        let log = gateway
            .log_of(&gateway.post("/v1/messages", PROMPT).header("x-wakeline-session-id", session).send());
        attempts(&log)
            .as_array()
            .unwrap()
            .iter()
            .map(|attempt| attempt[0].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let main = &gateway.provider;
    assert_eq!(served_by("a", vec![(main, 503), (&backup, 200)]), ["main", "backup"]);
    assert_eq!(served_by("a", vec![(&backup, 200)]), ["backup"]);
    assert_eq!(served_by("b", vec![(main, 200)]), ["main"]);
    assert_eq!(served_by("a", vec![(&backup, 503), (main, 200)]), ["backup", "main"]);
    assert_eq!(served_by("a", vec![(main, 503), (&backup, 200)]), ["main", "backup"]);
    gateway.clock.advance(Duration::from_secs(2 * 3600));
    assert_eq!(served_by("a", vec![(main, 200)]), ["main"]);
}

#[test]
fn a_path_prefix_selects_a_provider() {
    let (gateway, backup) = two_routes("sk-1", "sk-2");
    backup.will(Reply::json(MESSAGE));
    assert_eq!(gateway.log_of(&gateway.post("/p/backup/v1/messages", PROMPT).send())["provider"], "backup");
    assert_eq!(backup.received().line, "POST /v1/messages HTTP/1.1");
}
