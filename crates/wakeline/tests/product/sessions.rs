//! How requests become sessions, and what a report says of them.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);
const S1: (&str, &str) = ("x-wakeline-session-id", "s1");

fn counts(gateway: &Gateway) -> Value {
    gateway.list("agent-sessions").iter().map(|session| session["request_count"].clone()).collect()
}

#[test]
fn owner_agent_id_and_tags_each_tell_sessions_apart() {
    let gateway = Gateway::start();
    let variations: [&[(&str, &str)]; 6] = [
        &[S1],
        &[S1, ("x-wakeline-key", "wl_bob_key")],
        &[S1, ("x-wakeline-agent", "Reviewer")],
        &[("x-wakeline-session-id", "s2")],
        &[S1, ("x-wakeline-tags", "ticket=1")],
        &[],
    ];
    for headers in variations.iter().chain(&variations) {
        gateway.turn(headers);
        gateway.clock.advance(MINUTE);
    }
    assert_eq!(counts(&gateway), json!([2, 2, 2, 2, 2, 2]));
    let sessions = gateway.sessions();
    assert_eq!(json!([sessions[2]["harness"], sessions[4]["tags"]]), json!(["reviewer", {"ticket": "1"}]));
    assert_eq!(sessions[5]["report"]["data_limits"][0], json!({"kind": "session_id_missing", "requests": 2}));
}

#[test]
fn a_session_ends_after_more_than_thirty_idle_minutes() {
    let gateway = Gateway::start();
    gateway.turn(&[S1]);
    gateway.clock.advance(30 * MINUTE);
    assert_eq!(gateway.sessions()[0]["state"], "open");
    gateway.turn(&[S1]);
    gateway.clock.advance(30 * MINUTE + Duration::from_millis(1));
    gateway.turn(&[S1]);

    let state = |session: &Value| {
        json!([session["request_count"], session["state"], session["report"]["provisional"]])
    };
    assert_eq!(
        Value::from_iter(gateway.sessions().iter().map(state)),
        json!([[2, "finalized", false], [1, "open", true]])
    );
}

#[test]
fn only_a_session_with_no_id_ends_at_midnight() {
    let gateway = Gateway::start();
    gateway.clock.advance(12 * 60 * MINUTE - MINUTE);
    for _ in 0..2 {
        gateway.turn(&[S1]);
        gateway.clock.advance(Duration::from_secs(1));
        gateway.turn(&[]);
        gateway.clock.advance(2 * MINUTE);
    }
    assert_eq!(counts(&gateway), json!([2, 1, 1]));
}

#[test]
fn ids_that_disagree_count_as_none_unless_the_caller_names_the_session() {
    let gateway = Gateway::start();
    let send = |extra: (&str, &str)| {
        gateway.provider.will(Reply::json(MESSAGE));
        let call =
            gateway.post("/v1/messages", r#"{"metadata":{"user_id":"user_a_account_b_session_in-body"}}"#);
        let log = gateway
            .log_of(&call.header("x-claude-code-session-id", "in-header").header(extra.0, extra.1).send());
        json!([log["external_session_id"], log["data_limits"]])
    };
    assert_eq!(send(("user-agent", "claude-cli/2.0.0")), json!([null, ["session_id_conflict"]]));
    assert_eq!(send(("x-claude-code-session-id", "in-body")), json!(["in-body", []]));
    assert_eq!(send(S1), json!(["s1", []]));
}

#[test]
fn a_report_sums_what_is_known_and_says_what_is_not() {
    let gateway = Gateway::start();
    let request = |prompt: &str, reply: Reply, takes: u64, then_idle: u64| {
        let clock = gateway.clock.clone();
        gateway.provider.will(reply.but_first(move || clock.advance(Duration::from_secs(takes))));
        gateway.post("/v1/messages", PROMPT.replace("hi", prompt)).header(S1.0, S1.1).send();
        gateway.clock.advance(Duration::from_secs(then_idle));
    };
    request("one", Reply::whole(529, OVERLOADED), 1, 1);
    request("one", Reply::json(MESSAGE), 10, 120);
    request("two", Reply::json(&MESSAGE.replace("claude-sonnet-4-6", "claude-unheard-of")), 5, 121);
    request("three", Reply::whole(400, OVERLOADED), 2, 3600);

    let mut session = gateway.sessions().remove(0);
    // 1 + 1 + 10 + 120 + 5 seconds, a gap too long to bridge, and then 2 more.
    assert_eq!(session["active_ms"], 139_000);
    assert_eq!(session["cost_usd"], "0.0021");
    for id in ["activity_set", "analysis_id"] {
        assert_eq!(session["report"]["versions"][id].take().as_str().map(str::len), Some(16));
    }
    insta::assert_json_snapshot!(session["report"].take());
}

#[test]
fn a_section_that_is_switched_off_says_so() {
    let gateway = Gateway::with(&format!(
        "{PROVIDERS}agent_analysis: {{ shadow_diagnostics_enabled: true, metrics: {{ cache: false }} }}"
    ));
    gateway.turn(&[]);
    let sections = &gateway.sessions()[0]["report"]["sections"];
    assert_eq!(
        json!([sections["cache"], sections["tokens"]["state"]]),
        json!([{"state": "disabled"}, "measured"])
    );
}
