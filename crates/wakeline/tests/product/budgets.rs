//! Hard limits, through the gateway. A turn costs $0.0021.

mod alerts;
mod configuration;

use std::time::Duration;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message as Frame;

use crate::support::*;

const PEOPLE: &str = "
teams: [{ id: red }, { id: blue }]
service_accounts: [{ name: ci, team: blue, keys: [ci_key] }]
users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin] }
  - { email: bob@example.com, keys: [bob_key], admin_tokens: [member], membership: { team: red } }
  - { email: cy@example.com, keys: [cy_key], admin_tokens: [leader], membership: { team: red, role: owner } }";
const ONE_TURN_A_DAY: &str = "users: { default: { day: { limit: 0.0021 } } }";
const SESSION: &str = "x-wakeline-session-id";

fn with_budgets(budgets: &str) -> Gateway {
    Gateway::with(&format!("{PROVIDERS}{GEMINI}{BEDROCK}budgets: {{ {budgets} }}{PEOPLE}"))
}

/// Does what the next seconds would.
fn settle(gateway: &Gateway) {
    gateway.deployment.catch_up().unwrap();
    gateway.deployment.watch.check().unwrap();
}

/// A turn of `key`'s owner in `session`. Gives the refusal, if there is one.
fn turn(gateway: &Gateway, key: &str, session: &str) -> Option<String> {
    let answer = gateway.turn(&[("x-wakeline-key", key), (SESSION, session)]);
    settle(gateway);
    (answer.status() != 200).then(|| answer.json()["error"]["message"].as_str().unwrap().to_owned())
}

/// How many turns are answered before one is refused, up to 5.
fn turns_allowed(gateway: &Gateway, key: &str) -> usize {
    (0..5).take_while(|_| turn(gateway, key, "s").is_none()).count()
}

#[test]
fn every_protocol_is_refused_in_its_own_shape() {
    let gateway = with_budgets(ONE_TURN_A_DAY);
    turn(&gateway, KEY, "s");
    let message = "Wakeline usage limit: your account has reached the daily limit of $0.0021, having spent $0.0021. \
                   It resets at 2026-12-29 00:00 UTC. Your Wakeline admin can raise it.";
    let openai = json!({"error": {"message": message, "type": "invalid_request_error", "param": null, "code": "wakeline_limit_reached"}});
    let shapes = [
        ("/v1/messages", json!({"type": "error", "error": {"type": "billing_error", "message": message}})),
        ("/v1/chat/completions", openai.clone()),
        ("/v1/responses", openai.clone()),
        ("/v1/responses/compact", openai),
        (
            "/v1beta/models/m:streamGenerateContent",
            json!({"error": {"code": 400, "message": message, "status": "FAILED_PRECONDITION"}}),
        ),
        ("/model/m/converse", json!({"__type": "ValidationException", "message": message})),
        ("/model/m/invoke", json!({"__type": "ValidationException", "message": message})),
    ];
    for (path, shape) in shapes {
        let answer = gateway.post(path, PROMPT).send();
        assert_eq!(
            (answer.status(), answer.header("x-should-retry"), answer.json()),
            (400, Some("false"), shape)
        );
    }
    assert_eq!(gateway.provider.all_received().len(), 1);
    gateway.provider.will(Reply::json("{}"));
    assert_eq!(gateway.post("/v1/messages/count_tokens", PROMPT).send().status(), 200);
}

#[test]
fn an_open_socket_is_refused_request_by_request() {
    let gateway = with_budgets(ONE_TURN_A_DAY);
    let mut link = gateway.socket();
    turn(&gateway, KEY, "s");
    let create = |input| {
        json!({"type": "response.create", "model": "gpt-5.4", "input": input, "stream_id": "a"}).to_string()
    };
    link.client.send(Frame::text(create("refused"))).unwrap();
    let event: Value = serde_json::from_str(link.client.read().unwrap().to_text().unwrap()).unwrap();
    assert_eq!(
        pick(&event, "type status stream_id error/code"),
        json!(["error", 400, "a", "wakeline_limit_reached"])
    );

    gateway.clock.advance(Duration::from_hours(12));
    link.up(&create("let through"));
    link.down(r#"{"type":"response.completed","stream_id":"a","response":{"id":"r"}}"#);
    assert_eq!(gateway.list("request-logs").len(), 2);
}

#[test]
fn defaults_apply_by_kind_and_overrides_by_period() {
    let gateway = with_budgets(
        "users: { default: { day: { limit: 0.002 }, month: { limit: 0.006 } },
                  overrides: [{ name: Ada@Example.com, day: {} }] },
         service_accounts: { default: { day: { limit: 0.004 } } }",
    );
    assert_eq!([KEY, "bob_key", "ci_key"].map(|key| turns_allowed(&gateway, key)), [3, 1, 2]);
    gateway.clock.advance(Duration::from_hours(24));
    assert_eq!([KEY, "bob_key", "ci_key"].map(|key| turns_allowed(&gateway, key)), [0, 1, 2]);
    assert!(
        turn(&gateway, KEY, "s")
            .unwrap()
            .contains("monthly limit of $0.0060, having spent $0.0063. It resets at 2027-01-01")
    );
}

#[test]
fn a_team_shares_its_budget() {
    let gateway = with_budgets("teams: { overrides: [{ name: RED, month: { limit: 0.004 } }] }");
    assert_eq!(["bob_key", "cy_key", "ci_key"].map(|key| turns_allowed(&gateway, key)), [2, 0, 5]);
}

#[test]
fn a_limit_holds_by_itself_and_lifts_on_time_with_the_database_broken() {
    let gateway = with_budgets(ONE_TURN_A_DAY);
    crate::operations::eventually(|| gateway.turn(&[]).status() == 400);
    let database = rusqlite::Connection::open(gateway.folder.path().join("wakeline.db")).unwrap();
    database.execute_batch("ALTER TABLE budget_uses RENAME TO away").unwrap();
    assert!(gateway.deployment.watch.refresh().is_err());
    gateway.clock.advance(Duration::from_hours(12) - Duration::from_millis(1));
    assert_eq!(gateway.turn(&[]).status(), 400);
    gateway.clock.advance(Duration::from_millis(1));
    assert_eq!(gateway.turn(&[]).status(), 200);
    database.execute_batch("ALTER TABLE away RENAME TO budget_uses").unwrap();
}

#[test]
fn a_refused_session_holds_up_no_other_and_ends_like_any() {
    let gateway = with_budgets("session: { spend: { limit: 0.004 } }");
    assert_eq!(turns_allowed(&gateway, KEY), 2);
    assert_eq!(
        [turn(&gateway, KEY, "other"), turn(&gateway, KEY, ""), turn(&gateway, "bob_key", "s")],
        [None, None, None]
    );
    gateway.clock.advance(Duration::from_mins(30));
    assert!(
        turn(&gateway, KEY, "s").unwrap().ends_with("2026-12-28 12:31 UTC. A new session can start now.")
    );
    gateway.clock.advance(Duration::from_millis(1));
    assert_eq!(turns_allowed(&gateway, KEY), 2);
}

#[test]
fn a_subscription_neither_counts_nor_is_refused() {
    let budgets = format!("{ONE_TURN_A_DAY}, session: {{ spend: {{ limit: 0.002 }} }}");
    let gateway = Gateway::with(&format!("{PASS_THROUGH}budgets: {{ {budgets} }}"));
    let (covered, metered) = (("authorization", "Bearer sk-ant-oat01-x"), ("x-api-key", "sk-ant-api"));
    let statuses = [covered, covered, metered, metered, covered].map(|credential| {
        settle(&gateway);
        gateway.turn(&[credential]).status()
    });
    assert_eq!(statuses, [200, 200, 200, 400, 200]);
    assert_eq!(gateway.list("budgets").last().unwrap()["used_usd"], "0.0021");
}

#[test]
fn a_running_loop_is_stopped_at_the_count_that_its_finding_gives() {
    let gateway = with_budgets("session: { repeats: { alert: 3, limit: 5 } }");
    let refusal_of = |session: &str, command: fn(usize) -> String| {
        let mut messages = vec![json!({"role": "user", "content": "go"})];
        (0..8).find_map(|number| {
            let id = format!("{session}{number}");
            let call = json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command(number)}}]);
            gateway.provider.will(Reply::json(&json!({"content": call, "stop_reason": "tool_use"}).to_string()));
            let body = json!({"model": "claude-sonnet-4-6", "messages": messages}).to_string();
            let answer = gateway.post("/v1/messages", body).header(SESSION, session).send();
            messages.push(json!({"role": "assistant", "content": call}));
            messages.push(json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": "same"}]}));
            gateway.clock.advance(Duration::from_secs(1));
            settle(&gateway);
            (answer.status() == 400).then(|| (number, answer.text().to_owned()))
        })
    };
    assert_eq!(refusal_of("working", |number| format!("cat {number}")), None);
    let (answered, refusal) = refusal_of("looping", |_| "cat a".into()).unwrap();
    assert!(
        answered == 6 && refusal.contains("loop limit of 5, having made the same tool call 5 times"),
        "{refusal}"
    );
    assert_eq!(gateway.sessions()[1]["report"]["findings"][0]["repeats"], 5);
    let alerts: Vec<_> =
        gateway.list("alerts").iter().map(|alert| pick(alert, "kind level repeats")).collect();
    assert_eq!(alerts, [json!(["session_loop", "alert", 3]), json!(["session_loop", "limit", 5])]);
}

#[test]
fn each_role_sees_its_share_and_unpriced_use_is_unknown() {
    let gateway = with_budgets(
        "users: { default: { day: { alert: 0.001 } }, overrides: [{ name: nobody@example.com }] },
         teams: { default: { month: { limit: 10 } } }, session: { spend: { alert: 0.001 } }",
    );
    gateway.provider.will(Reply::json(&MESSAGE.replace("claude-sonnet-4-6", "local")));
    gateway
        .post("/v1/messages", PROMPT.replace("claude-sonnet-4-6", "local"))
        .header("x-wakeline-key", "cy_key")
        .send();
    [KEY, "bob_key"].iter().for_each(|key| drop(turn(&gateway, key, "s")));
    let ask = |token: &str, path: &str| {
        gateway.anonymous("GET", path).header("authorization", &format!("Bearer {token}")).send()
    };
    let rows = |token, what: &str, fields| -> Value {
        let page = ask(token, &format!("/api/v1/admin/observability/{what}")).json();
        page["items"].as_array().unwrap().iter().map(|item| pick(item, fields)).collect()
    };
    assert_eq!(
        rows("leader", "budgets", "name used_usd unpriced_requests reached"),
        json!([
            ["bob@example.com", "0.0021", 0, "alert"],
            ["red", "0.0021", 1, null],
            ["cy@example.com", null, 1, null]
        ])
    );
    assert_eq!(rows("leader", "alerts", "name delivery"), json!([["bob@example.com", "no_webhook"]]));
    assert_eq!(["budgets", "alerts"].map(|what| gateway.list(what).len()), [5, 4]);
    let page = |token| ask(token, "/admin/observability/budgets");
    let names_others =
        |token| ["ada@example.com has", "nobody@example.com"].map(|name| page(token).text().contains(name));
    assert_eq!([ADMIN_TOKEN, "leader"].map(names_others), [[true; 2], [false; 2]]);
    assert_eq!(page("member").status(), 403);
}
