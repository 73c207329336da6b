//! Who sees which group.

use super::*;

on_every_engine!(each_role_sees_its_groups_and_learns_nothing_of_others);

fn ask(company: &Company, token: &str, kind: &str, path: &str) -> Value {
    let query = format!(
        r#"{{ found: {kind}(fullPath: "{path}") {{ aiGovernanceMetrics {{ sessions {{ count }} }} }} }}"#
    );
    let answer = company.graphql(token, &query);
    assert_eq!(answer.get("errors"), None);
    match &answer["data"]["found"] {
        Value::Null => "absent".into(),
        found => found["aiGovernanceMetrics"]["sessions"]["count"].clone(),
    }
}

fn each_role_sees_its_groups_and_learns_nothing_of_others(company: &Company) {
    for project in ["acme/red/sub/api", "acme/reddish/api"] {
        company.open(json!({"project": project}));
    }
    let scopes = [
        ("group", "acme"),
        ("group", "acme/red"),
        ("project", "acme/red/sub/api"),
        ("group", "acme/red/none"),
        ("group", "labs"),
        ("group", "acme/reddish"),
        ("group", "acme/blue"),
        ("group", "none"),
    ];
    let (leader, nothing) = (json!([null, 1, 1, "absent", 0, null, null, null]), json!(vec![Value::Null; 8]));
    for (token, expected) in [
        (ADMIN_TOKEN, &json!([2, 1, 1, "absent", 0, 1, 0, "absent"])),
        ("owner", &leader),
        ("admin", &leader),
        ("other", &json!([null, null, null, null, null, null, 0, null])),
        ("member", &nothing),
        (KEY, &nothing),
        ("", &nothing),
    ] {
        let seen = scopes.map(|(kind, path)| ask(company, token, kind, path));
        assert_eq!(&json!(seen), expected, "{token}");
        for ((kind, path), seen) in scopes.iter().zip(seen) {
            let status = company.get(token, &format!("/admin/governance?{kind}={path}")).status();
            let is_right = match seen {
                Value::Null => [401, 403].contains(&status),
                Value::String(_) => status == 404,
                _ => status == 200,
            };
            assert!(is_right, "{token} got {status} for {path}");
        }
    }
    let found =
        |token| company.get(token, "/admin/governance?group=acme/red&find=RED").text().contains("reddish");
    assert_eq!([ADMIN_TOKEN, "owner"].map(found), [true, false]);
}

#[test]
fn with_the_dashboard_off_sessions_are_taken_and_nobody_sees_figures() {
    let company = Company::with("");
    company.open(json!({"project": "acme/red/api"}));
    assert_eq!(
        [ADMIN_TOKEN, "owner"].map(|token| ask(&company, token, "group", "acme/red")),
        [Value::Null, Value::Null]
    );
    assert_refused(&company.get(ADMIN_TOKEN, "/admin/governance"), 403, "dashboard_enabled");
    assert_eq!(
        [ADMIN_TOKEN, "owner"].map(|token| company.get(token, "/admin/machines").status()),
        [200, 403]
    );
}

#[test]
fn a_browsers_cookie_opens_graphql() {
    let Company { gateway, .. } = &Company::sqlite();
    let link = wakeline_console::new_link(
        &gateway.deployment.store,
        OwnerId::of_user("cy@example.com"),
        gateway.clock.now(),
    );
    let signed_in = gateway.anonymous("GET", &link.unwrap()).send();
    let cookie = signed_in.header("set-cookie").unwrap().split(';').next().unwrap();
    let query =
        json!({"query": r#"{ group(fullPath: "labs") { aiGovernanceMetrics { agents { count } } } }"#});
    let answer =
        gateway.anonymous("POST", "/api/graphql").header("cookie", cookie).body(query.to_string()).send();
    assert_eq!(pick(&answer.json(), "data/group/aiGovernanceMetrics/agents/count"), json!([0]));
}

#[test]
fn a_teams_admins_revoke_only_within_its_groups_and_delete_nothing() {
    let company = Company::sqlite();
    let outside = company.register("codex", "laptop");
    let inside = json!({"project": "labs/api", "agent_type": "codex", "machine_fingerprint": "laptop"});
    let inside = accepted(&company.send(KEY, "POST", IDENTITIES, &inside))["id"].as_str().unwrap().to_owned();
    let path = "/api/v1/admin/identities";
    assert_eq!(each(&accepted(&company.get("admin", path))["items"], "id"), json!([[inside]]));
    let calls = [
        ("POST", format!("{path}/{inside}/revoke")),
        ("POST", format!("{path}/{outside}/revoke")),
        ("DELETE", format!("{path}/{inside}")),
        ("GET", format!("{path}?group=acme")),
    ];
    assert_eq!(
        calls.map(|(method, path)| company.send("admin", method, &path, &json!({})).status()),
        [200, 404, 403, 403]
    );
}
