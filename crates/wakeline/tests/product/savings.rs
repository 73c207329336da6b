//! Savings, versions and scores, from traffic through the gateway.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

const PEOPLE: &str = "
teams: [{ id: red }, { id: blue }]
users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin], membership: { team: blue } }
  - { email: bob@example.com, keys: [wl_bob_key], admin_tokens: [member], membership: { team: red } }
  - { email: cy@example.com, keys: [wl_cy_key], admin_tokens: [leader], membership: { team: red, role: owner } }";
const OPEN: &str = "calibrated_score_enabled: true, calibration_approval_id: any, team_admin_enabled: true, self_access_enabled: true";

fn company(settings: &str) -> Gateway {
    Gateway::with(&format!("{PROVIDERS}agent_analysis: {{ {settings} }}{PEOPLE}"))
}

/// A session of one request, for $0.0021. If it is cut off, its output of $0.00075 was avoidable.
fn session(gateway: &Gateway, key: &str, headers: &[(&str, &str)], edits: &[(&str, &str)]) {
    gateway
        .provider
        .will(Reply::json(&edits.iter().fold(MESSAGE.into(), |text: String, (a, b)| text.replace(a, b))));
    let call = gateway.post("/v1/messages", PROMPT).header("x-wakeline-key", key);
    let call = call.header("x-wakeline-session-id", &gateway.clock.now().millis().to_string());
    headers.iter().fold(call, |call, (name, value)| call.header(name, value)).send();
    gateway.clock.advance(Duration::from_secs(1));
}

const CUT_OFF: (&str, &str) = ("end_turn", "max_tokens");

fn wait(gateway: &Gateway, hours: u64) {
    gateway.admin("prices");
    gateway.clock.advance(Duration::from_hours(hours));
    gateway.deployment.catch_up().unwrap();
}

fn ask(gateway: &Gateway, token: &str, path: &str) -> Message {
    gateway.anonymous("GET", path).header("authorization", &format!("Bearer {token}")).send()
}

fn api(gateway: &Gateway, token: &str, path: &str) -> Value {
    ask(gateway, token, &format!("/api/v1/admin/observability/{path}")).json()
}

fn rows(list: &Value, names: &str) -> Value {
    list["items"].as_array().unwrap().iter().map(|item| pick(item, names)).collect()
}

#[test]
fn findings_are_ranked_filtered_and_lead_to_their_sessions() {
    let (gateway, calc) =
        (company(OPEN), [("x-wakeline-project", "acme/calc"), ("x-wakeline-agent", "<b>&")]);
    assert!(ask(&gateway, ADMIN_TOKEN, "/admin/observability/savings").text().contains("wakeline run"));
    assert_eq!(
        pick(&gateway.admin("savings").json(), "sum/cost_usd sum/share total"),
        json!([null, null, 0])
    );
    session(&gateway, KEY, &calc, &[CUT_OFF]);
    session(&gateway, "wl_bob_key", &calc, &[CUT_OFF, (":50", ":500")]);
    session(&gateway, "wl_bob_key", &[], &[CUT_OFF, ("claude-sonnet-4-6", "unlisted")]);
    session(&gateway, "wl_cy_key", &[], &[]);
    wait(&gateway, 1);

    let ranked = |query: &str| {
        rows(&gateway.admin(&format!("savings?{query}")).json(), "name findings cost_usd of/cost_usd")
    };
    assert_eq!(ranked(""), json!([[null, 3, "0.00825", "0.01305"]]));
    assert_eq!(ranked("by=team"), json!([["red", 2, "0.0075", "0.01095"], ["blue", 1, "0.00075", "0.0021"]]));
    assert_eq!(
        ranked("by=project&team=red"),
        json!([["acme/calc", 1, "0.0075", "0.00885"], [null, 1, null, "0.0021"]])
    );
    assert_eq!(ranked("by=team&project=(none)&kind=length_limit"), json!([["red", 1, null, "0.0021"]]));
    assert_eq!(
        ranked("by=team&project=Acme/Calc&page=2&page_size=1"),
        json!([["blue", 1, "0.00075", "0.0021"]])
    );
    assert_eq!(pick(&gateway.admin("savings?kind=loop").json(), "sum/cost_usd total"), json!(["0", 0]));
    assert_eq!(gateway.admin("savings?cause=rain").status(), 400);

    let sessions =
        |token| rows(&api(&gateway, token, "savings/sessions?cause=output_cut_off"), "session/team cost_usd");
    assert_eq!(sessions(ADMIN_TOKEN), json!([["red", "0.0075"], ["blue", "0.00075"], ["red", null]]));
    assert_eq!(sessions("leader"), json!([["red", "0.0075"], ["red", null]]));
    assert_eq!(rows(&api(&gateway, "leader", "savings?by=team"), "name"), json!([["red"]]));
    assert_eq!(api(&gateway, "leader", "savings?team=blue")["sum"]["of"]["sessions"], 0);
    let page = ask(&gateway, ADMIN_TOKEN, "/admin/observability/savings?by=agent");
    assert!(page.text().contains("&lt;b&gt;&amp;") && !page.text().contains("<b>"));
}

#[test]
fn savings_show_from_the_start_and_links_only_with_the_sessions() {
    for (settings, has_links) in [("", false), ("self_access_enabled: true", false), (OPEN, true)] {
        let gateway = company(settings);
        session(&gateway, "wl_bob_key", &[], &[CUT_OFF]);
        wait(&gateway, 1);
        for token in [ADMIN_TOKEN, "leader"] {
            let page = ask(&gateway, token, "/admin/observability/savings?cause=output_cut_off");
            assert!(page.text().contains("Raise the output limit"));
            assert_eq!(page.text().contains("savings/sessions"), has_links);
        }
    }
}

#[test]
fn a_lifetime_is_advised_only_where_it_pays_over_all_sessions() {
    let gateway = company("");
    let turn = |key: &str, id: &str, [read, written]: [u64; 2]| {
        let usage = json!({
            "input_tokens": 0, "output_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": written,
            "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": written},
        });
        let answer =
            json!({"model": "claude-sonnet-4-6", "content": [], "stop_reason": "end_turn", "usage": usage});
        gateway.provider.will(Reply::json(&answer.to_string()));
        let call = gateway.post("/v1/messages", PROMPT).header("x-wakeline-key", key);
        gateway.log_of(&call.header("x-wakeline-session-id", id).send());
        gateway.clock.advance(Duration::from_mins(10));
    };
    // The hour costs 10,000 × $2.25 for nothing here, and saves 100,000 × ($3.45 − $2.25) there.
    turn(KEY, "brief", [0, 10_000]);
    turn("wl_bob_key", "paused", [0, 100_000]);
    turn("wl_bob_key", "paused", [100_000, 0]);
    wait(&gateway, 1);
    let line =
        |query: &str| rows(&gateway.admin(&format!("savings?{query}")).json(), "cost_usd offset_usd advice");
    let keep = "Keep the longer cache as the default: the shorter one would cost other sessions $0.1200 more";
    assert_eq!(line(""), json!([["0.0225", "0.12", keep]]));
    assert_eq!(
        line("team=blue"),
        json!([["0.0225", "0", "Ask for the shorter cache where pauses are rare"]])
    );
    for query in ["", "by=cause", "by=team&cause=lifetime_too_long"] {
        let page = ask(&gateway, ADMIN_TOKEN, &format!("/admin/observability/savings?{query}"));
        assert!(page.text().contains(keep) && !page.text().contains("Ask for"), "{query}");
    }
}

#[test]
fn a_fix_shows_as_a_falling_share() {
    let gateway = company("");
    (0..10).for_each(|_| session(&gateway, KEY, &[], &[CUT_OFF]));
    wait(&gateway, 72);
    session(&gateway, KEY, &[], &[]);
    wait(&gateway, 1);
    let item = &gateway.admin("savings?days=4").json()["items"][0];
    assert_eq!(
        pick(item, "daily_cost_usd daily_spend_usd trend/recent_share trend/direction"),
        json!([["0.0075", null, null, "0"], ["0.021", null, null, "0.0021"], 0.0, "falling"])
    );
}

#[test]
fn a_version_that_loses_the_cache_is_flagged_and_scores_keep_to_their_scope() {
    let gateway = company(OPEN);
    let uncached = [("\"input_tokens\":100", "\"input_tokens\":1100"), (":1000,", ":0,")];
    for _ in 0..15 {
        session(&gateway, KEY, &[("user-agent", "claude-cli/2.1.99")], &[]);
        session(&gateway, "wl_bob_key", &[("user-agent", "claude-cli/2.1.100")], &uncached);
    }
    session(&gateway, "wl_cy_key", &[("user-agent", "claude-cli/2.1.100")], &uncached);
    wait(&gateway, 1);
    let versions = |token| {
        let items = &api(&gateway, token, "agent-versions")["items"][0]["versions"];
        rows(&json!({"items": items}), "version sessions cost_per_request_usd is_regression")
    };
    assert_eq!(
        versions(ADMIN_TOKEN),
        json!([["2.1.100", 16, "0.0048", true], ["2.1.99", 15, "0.0021", false]])
    );
    assert_eq!(versions("leader"), json!([["2.1.100", 16, "0.0048", false]]));
    let page = ask(&gateway, ADMIN_TOKEN, "/admin/observability/agent-versions");
    assert!(page.text().contains("77 points lower than in 2.1.99, and a request costs 129% more"));

    // The first six have no peers.
    let counts = |token| pick(&api(&gateway, token, "scores"), "all/scored all/unscored");
    assert_eq!(
        [ADMIN_TOKEN, "leader", "member"].map(counts),
        [json!([25, 6]), json!([13, 3]), json!([12, 3])]
    );
    assert_eq!(api(&gateway, "member", "scores?team=blue")["all"]["mean"], Value::Null);
}

#[test]
fn a_kind_that_is_switched_off_does_not_pass_for_one_that_cost_nothing() {
    let gateway = company("metrics: { finish_reasons: false }");
    session(&gateway, KEY, &[], &[CUT_OFF]);
    wait(&gateway, 1);
    assert_eq!(pick(&api(&gateway, ADMIN_TOKEN, "savings"), "total disabled"), json!([0, ["length_limit"]]));
    let page = ask(&gateway, ADMIN_TOKEN, "/admin/observability/savings");
    assert!(page.text().contains("Disabled, and so left out: length limit."));
}
