//! Every route, as each role and as nobody.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::*;

const PEOPLE: &str = "
teams: [{ id: red }, { id: blue }]
users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin], membership: { team: blue } }
  - { email: bob@example.com, keys: [wl_bob_key], admin_tokens: [member], membership: { team: red } }
  - { email: cy@example.com, keys: [wl_cy_key], admin_tokens: [leader], membership: { team: red, role: owner } }
  - { email: eve@example.com, platform_admin: true, active: false, admin_tokens: [inactive] }";
const SCORES: &str = "calibrated_score_enabled: true, calibration_approval_id: any";
const API: &str = "/api/v1/admin/observability";

fn with_settings(settings: &str) -> Gateway {
    let gateway = Gateway::with(&format!("{PROVIDERS}agent_analysis: {{ {settings} }}{PEOPLE}"));
    for key in [KEY, "wl_bob_key", "wl_cy_key"] {
        gateway.turn(&[("x-wakeline-key", key)]);
    }
    gateway.deployment.catch_up().unwrap();
    gateway
}

fn ask(gateway: &Gateway, token: &str, method: &str, path: &str) -> Message {
    gateway.anonymous(method, path).header("authorization", &format!("Bearer {token}")).send()
}

/// A new route changes the snapshot, which shows who can reach it.
#[test]
fn every_route_is_open_only_to_its_roles() {
    let states = [
        String::new(),
        "shadow_diagnostics_enabled: true".into(),
        format!("{SCORES}, team_admin_enabled: true"),
        "self_access_enabled: true".into(),
    ];
    let gateways = states.map(|settings| with_settings(&settings));
    let mut table = format!("{:<66}{:<22}{:<22}{:<22}own sessions\n", "", "hidden", "calibrating", "scores");
    for (method, path) in wakeline_console::routes() {
        write!(table, "{method:<7}{path:<59}").unwrap();
        let filled: Vec<_> =
            path.split('/').map(|part| if part.starts_with('{') { "0" } else { part }).collect();
        for gateway in &gateways {
            let is_let_in = |token: &str| match ask(gateway, token, &method, &filled.join("/")).status() {
                status @ 500.. => panic!("{method} {path} gave {status}"),
                status => !matches!(status, 401 | 403),
            };
            let roles = [("admin", ADMIN_TOKEN), ("leader", "leader"), ("member", "member"), ("key", KEY)];
            let let_in: Vec<_> =
                roles.iter().filter(|(_, token)| is_let_in(token)).map(|(role, _)| *role).collect();
            let is_public = is_let_in("");
            assert_eq!(is_let_in("inactive"), is_public, "{method} {path}");
            write!(
                table,
                "{:<22}",
                if is_public {
                    "ANYONE".into()
                } else if let_in.is_empty() {
                    "-".into()
                } else {
                    let_in.join(" ")
                }
            )
            .unwrap();
        }
        table = format!("{}\n", table.trim_end());
    }
    insta::assert_snapshot!(table);
}

#[test]
fn each_role_sees_its_own_share_of_sessions_and_spend() {
    let gateway = with_settings(&format!("{SCORES}, team_admin_enabled: true, self_access_enabled: true"));
    let all = gateway.sessions();
    for (token, sessions, spend) in
        [(ADMIN_TOKEN, "abc", Some("abc")), ("leader", "bc", Some("bc")), ("member", "b", None)]
    {
        let initials = |path: &str, field: &str| {
            let mut names: Vec<_> = ask(&gateway, token, "GET", path).json()["items"]
                .as_array()?
                .iter()
                .map(|item| item[field].as_str().unwrap()[..1].to_owned())
                .collect();
            names.sort();
            Some(names.concat())
        };
        assert_eq!(initials(&format!("{API}/agent-sessions"), "owner").as_deref(), Some(sessions));
        assert_eq!(initials(&format!("{API}/spend?by=user"), "name").as_deref(), spend);
        let export = ask(&gateway, token, "GET", &format!("{API}/agent-sessions.csv"));
        for session in &all {
            let (id, may_see) = (
                session["id"].as_str().unwrap(),
                sessions.contains(&session["owner"].as_str().unwrap()[..1]),
            );
            let found =
                ask(&gateway, token, "GET", &format!("{API}/agent-sessions?id={id}")).json()["total"] == 1;
            let detail = ask(&gateway, token, "GET", &format!("{API}/agent-sessions/{id}")).status() == 200;
            assert_eq!([found, detail, export.text().contains(id)], [may_see; 3]);
        }
    }
    assert_eq!(ask(&gateway, "leader", "GET", &format!("{API}/spend?team=blue")).json()["total"], 0);
}

#[test]
fn navigation_follows_the_capabilities_that_the_session_response_lists() {
    let gateway = with_settings("self_access_enabled: true");
    let capabilities =
        |token| ask(&gateway, token, "GET", "/api/v1/auth/session").json()["capabilities"].clone();
    assert_eq!(
        ["member", "leader"].map(capabilities),
        [json!(["account", "own_sessions"]), json!(["account", "own_sessions", "team_spend"])]
    );
    let links_to_spend = |token| {
        ask(&gateway, token, "GET", "/admin/observability/agent-sessions")
            .text()
            .contains("/observability/spend")
    };
    assert_eq!(["member", "leader"].map(links_to_spend), [false, true]);
}

#[test]
fn until_scores_are_shown_only_platform_admins_see_ranks() {
    let gateway = with_settings("shadow_diagnostics_enabled: true, self_access_enabled: true");
    for id in 0..7 {
        gateway.turn(&[("x-wakeline-key", "wl_bob_key"), ("x-wakeline-session-id", &id.to_string())]);
        gateway.clock.advance(std::time::Duration::from_hours(1));
    }
    let path = format!("{API}/agent-sessions/{}", gateway.sessions().last().unwrap()["id"].as_str().unwrap());
    let rank =
        |token| ask(&gateway, token, "GET", &path).json()["report"]["score"]["parts"]["cost_rank"].clone();
    assert_eq!([ADMIN_TOKEN, "member"].map(rank), [json!(0.5), Value::Null]);
}

#[test]
fn no_change_is_taken_from_another_site() {
    let gateway = with_settings("");
    for (method, path) in wakeline_console::routes().into_iter().filter(|(method, _)| method != "GET") {
        for (name, value) in
            [("sec-fetch-site", "same-site"), ("origin", "http://other.example"), ("origin", "null")]
        {
            let call = gateway
                .anonymous(&method, &path.replace(['{', '}'], ""))
                .header("authorization", &format!("Bearer {ADMIN_TOKEN}"));
            assert!(call.header(name, value).send().text().contains("another site"), "{method} {path}");
        }
    }
}
