//! The admin API and the pages: who may see them, and how they answer bad questions.

use std::time::Duration;

use serde_json::json;
use wakeline_core::OwnerId;

use crate::support::*;

const PAGE: &str = "/admin/observability/agent-sessions";

fn link_for(gateway: &Gateway, email: &str) -> String {
    wakeline_console::new_link(&gateway.deployment.store, OwnerId::of_user(email), gateway.clock.now())
        .unwrap()
}

fn cookie_of(response: &Message) -> String {
    response.header("set-cookie").unwrap().split(';').next().unwrap().into()
}

#[test]
fn by_default_facts_are_collected_and_sessions_are_hidden() {
    let gateway = Gateway::with(&format!("{PROVIDERS}agent_analysis:"));
    assert!(gateway.log_of(&gateway.turn(&[]))["session_id"].is_string());
    let response = gateway.admin("agent-sessions");
    assert_eq!(response.status(), 403);
    assert!(response.text().contains("shadow_diagnostics_enabled"));
}

#[test]
fn a_link_signs_in_once_and_signing_out_ends_the_session() {
    let gateway = Gateway::start();
    let link = link_for(&gateway, "ada@example.com");
    let signed_in = gateway.anonymous("GET", &link).send();
    assert_eq!((signed_in.status(), signed_in.header("location")), (303, Some("/admin")));
    assert!(signed_in.header("set-cookie").unwrap().contains("HttpOnly; SameSite=Lax"));
    assert_eq!(gateway.anonymous("GET", &link).send().status(), 401);

    let cookie = format!("other=1; {}", cookie_of(&signed_in));
    let status = |method, path| gateway.anonymous(method, path).header("cookie", &cookie).send().status();
    assert_eq!(
        [status("GET", PAGE), status("POST", "/admin/sign-out"), status("GET", PAGE)],
        [200, 303, 401]
    );
}

#[test]
fn links_and_browser_sessions_expire_and_cannot_stand_in_for_each_other() {
    let gateway = Gateway::start();
    let [used, unused] = [(); 2].map(|()| link_for(&gateway, "ada@example.com"));
    let cookie = cookie_of(&gateway.anonymous("GET", &used).send());
    let page_with = |cookie: &str| gateway.anonymous("GET", PAGE).header("cookie", cookie).send().status();
    assert_eq!(page_with(&format!("wakeline_session={}", unused.split_once('=').unwrap().1)), 401);
    gateway.clock.advance(Duration::from_secs(15 * 60));
    assert_eq!((gateway.anonymous("GET", &unused).send().status(), page_with(&cookie)), (401, 200));
    gateway.clock.advance(Duration::from_secs(14 * 24 * 3600));
    assert_eq!(page_with(&cookie), 401);
}

#[test]
fn lists_are_paged_and_filtered() {
    let gateway = Gateway::start();
    for (id, agent) in [("a", "one"), ("b", "two"), ("c", "one")] {
        gateway.turn(&[("x-wakeline-session-id", id), ("x-wakeline-agent", agent)]);
        gateway.clock.advance(Duration::from_secs(20 * 60));
    }
    let found = |path: &str| {
        let page = gateway.admin(path).json();
        let ids: String = page["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|i| i["external_session_id"].as_str().unwrap())
            .collect();
        json!([ids, page["total"]])
    };
    assert_eq!(found("agent-sessions?page=2&page_size=2"), json!(["a", 3]));
    assert_eq!(found("agent-sessions?harness=one&state="), json!(["ca", 2]));
    assert_eq!(found("agent-sessions?state=open&owner=ADA@example.com"), json!(["c", 1]));
    assert_eq!(
        found("agent-sessions?started_from=2026-12-28T13:10:00%2B01:00&started_before=2026-12-29"),
        json!(["cb", 2])
    );
    assert_eq!(found("agent-sessions?external_session_id=%27%20OR%201=1--"), json!(["", 0]));
    assert_eq!(found("request-logs?harness=two&outcome=succeeded&model=claude-sonnet-4-6"), json!(["b", 1]));
    assert_eq!(
        found(&format!("request-logs?session_id={}", gateway.sessions()[0]["id"].as_str().unwrap())),
        json!(["a", 1])
    );
}

#[test]
fn a_bad_parameter_is_named() {
    let gateway = Gateway::start();
    for (query, name) in [
        ("page=0", "page"),
        ("page_size=201", "page_size"),
        ("state=shut", "state"),
        ("harnes=x", "harnes"),
        ("started_from=1/2/2027", "started_from"),
        ("min_coverage=101", "min_coverage"),
        ("page=two", "page"),
        ("sort=score", "sort"),
        ("owner=a&owner=b", "owner"),
    ] {
        let response = gateway.admin(&format!("agent-sessions?{query}"));
        assert_eq!((response.status(), &response.json()["error"]["code"]), (400, &json!("bad_request")));
        assert!(response.text().contains(&format!("`{name}`")), "{}", response.text());
    }
    assert_eq!(gateway.admin("agent-sessions/nonsense").status(), 404);

    let page = gateway.anonymous("GET", &format!("{PAGE}?owner=%22%3E&min_coverage=101"));
    let page = page.header("authorization", &format!("Bearer {ADMIN_TOKEN}")).send();
    assert_eq!(page.status(), 400);
    for part in ["<code>min_coverage</code>", r#"name="owner" value="&quot;&gt;""#, r#"value="101""#] {
        assert!(page.text().contains(part), "{part}");
    }
}
