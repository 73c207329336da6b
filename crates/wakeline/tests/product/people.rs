//! Managing people and keys, and signing in by password.

use std::time::Duration;

use serde_json::{Value, json};
use wakeline_core::OwnerId;

use crate::support::*;

fn api(gateway: &Gateway, token: &str, method: &str, path: &str, body: Value) -> Message {
    let call = gateway.anonymous(method, &format!("/api/v1/{path}"));
    call.header("authorization", &format!("Bearer {token}")).body(body.to_string()).send()
}

fn is_on_disk(gateway: &Gateway, text: &str) -> bool {
    let files = std::fs::read_dir(gateway.folder.path()).unwrap();
    files
        .filter_map(|file| std::fs::read(file.unwrap().path()).ok())
        .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[test]
fn a_key_works_until_its_owner_is_deleted_and_never_goes_upstream() {
    let gateway = Gateway::with(PASS_THROUGH);
    let admin = |method, path: &str, body| api(&gateway, ADMIN_TOKEN, method, &format!("admin/{path}"), body);
    let id = admin("POST", "service-accounts", json!({"name": "ci"})).json()["id"].clone();
    let key = admin("POST", "keys", json!({"name": "k", "owner_id": id})).json();
    let (secret, path) =
        (key["secret"].as_str().unwrap(), format!("service-accounts/{}", id.as_str().unwrap()));
    assert_eq!(gateway.log_of(&gateway.turn(&[("x-wakeline-key", secret)]))["owner"], "ci");
    let revoke = format!("account/keys/{}", key["id"].as_str().unwrap());
    assert_eq!(api(&gateway, "wl_bob_admin", "DELETE", &revoke, json!({})).status(), 404);
    assert_eq!(
        api(&gateway, "wl_bob_admin", "POST", "account/keys", json!({"name": "k", "owner_id": id})).status(),
        403
    );

    for (method, body) in [("PATCH", json!({"active": false})), ("DELETE", json!({}))] {
        assert_eq!(admin(method, &path, body).status(), 200);
        assert_eq!(
            gateway.post("/v1/messages", PROMPT).header("x-wakeline-key", secret).send().status(),
            401
        );
    }
    assert!(gateway.list("request-logs").is_empty());
    gateway.turn(&[("x-api-key", secret)]);
    assert!(!format!("{:?}", gateway.provider.all_received()).contains(secret));
    assert_eq!(admin("GET", "audit-log", json!({})).json()["total"], 4);
    assert_eq!(
        admin("DELETE", &format!("users/{}", OwnerId::of_user("bob@example.com")), json!({})).status(),
        409
    );
}

#[test]
fn a_password_signs_in_within_limits_and_is_never_stored() {
    const PASSWORD: &str = "correct-horse-battery";
    let gateway = Gateway::start();
    let link = wakeline_console::new_link(
        &gateway.deployment.store,
        OwnerId::of_user("bob@example.com"),
        gateway.clock.now(),
    );
    let signed_in = gateway.anonymous("GET", &link.unwrap()).send();
    let cookie = signed_in.header("set-cookie").unwrap().split(';').next().unwrap();
    let set = |new| {
        gateway
            .anonymous("POST", "/admin/account/password")
            .header("cookie", cookie)
            .body(format!("new={new}"))
            .send()
            .status()
    };
    assert_eq!(["short", PASSWORD, PASSWORD].map(set), [400, 303, 401]);

    let attempt = |user, password, next| {
        gateway
            .anonymous("POST", "/admin/sign-in")
            .body(format!("email={user}@example.com&password={password}&next={next}"))
            .send()
    };
    assert_eq!(attempt("bob", PASSWORD, "/admin/account").header("location"), Some("/admin/account"));
    assert_eq!(attempt("bob", PASSWORD, "//other.example").header("location"), Some("/admin"));
    for _ in 0..10 {
        assert_eq!(attempt("bob", "wrong", "").text(), attempt("nobody", "wrong", "").text());
    }
    assert_eq!(["bob", "nobody"].map(|user| attempt(user, PASSWORD, "").status()), [429, 429]);
    gateway.clock.advance(Duration::from_mins(15));
    assert_eq!(attempt("bob", PASSWORD, "").status(), 303);
    assert!(!is_on_disk(&gateway, PASSWORD));
}

#[test]
fn the_last_platform_admin_stays() {
    let gateway = Gateway::start();
    let admin = |path, body| api(&gateway, ADMIN_TOKEN, "POST", path, body).json();
    let id = admin("admin/users", json!({"email": "kim@example.com", "platform_admin": true}))["id"].clone();
    let token = admin("admin/keys", json!({"name": "k", "kind": "admin_token", "owner_id": id}));

    // The same database, with no admin in the configuration.
    let database = gateway.folder.path().join("wakeline.db");
    let other = Gateway::with(&format!(
        "{PROVIDERS}users: []\ndatabase: {{ url: 'sqlite://{0}', state_dir: '{0}.state' }}",
        database.display()
    ));
    let (secret, path) = (token["secret"].as_str().unwrap(), format!("admin/users/{}", id.as_str().unwrap()));
    for (method, body) in [
        ("PATCH", json!({"active": false})),
        ("PATCH", json!({"platform_admin": false})),
        ("DELETE", json!({})),
    ] {
        assert!(api(&other, secret, method, &path, body).text().contains("no active platform admin"));
    }
    assert!(!is_on_disk(&gateway, secret));
}

#[test]
fn a_team_goes_only_once_it_is_empty_and_bad_input_is_refused() {
    let gateway = Gateway::start();
    let kim = format!("users/{}", OwnerId::of_user("kim@example.com"));
    for (method, path, body, status) in [
        ("POST", "teams", json!({"id": "a/b"}), 400),
        ("POST", "users", json!({"email": "kim"}), 400),
        ("POST", "users", json!({"email": "kim@example.com", "team": "ops"}), 400),
        ("POST", "users", json!({"email": "ADA@example.com"}), 409),
        ("POST", "service-accounts", json!({"name": "ci", "platform_admin": true}), 400),
        ("POST", "teams", json!({"id": "ops"}), 200),
        ("POST", "teams", json!({"id": "OPS"}), 409),
        ("PUT", "teams/ops", json!({"payload_policy": "headers_only"}), 200),
        ("POST", "users", json!({"email": "kim@example.com", "team": "ops"}), 200),
        ("PATCH", &kim, json!({"role": "owner"}), 200),
        ("DELETE", "teams/ops", json!({}), 409),
        ("PATCH", &kim, json!({"team": null}), 200),
        ("DELETE", "teams/ops", json!({}), 200),
        ("DELETE", "teams/ops", json!({}), 404),
    ] {
        let response = api(&gateway, ADMIN_TOKEN, method, &format!("admin/{path}"), body);
        assert_eq!(response.status(), status, "{method} {path}: {}", response.text());
    }
}

#[test]
fn a_configured_service_account_owns_its_sessions() {
    let accounts = "teams: [{ id: red }]\nservice_accounts: [{ name: ci, team: red, keys: [wl_ci_key] }]";
    let gateway = Gateway::with(&format!("{PROVIDERS}{accounts}"));
    gateway.turn(&[("x-wakeline-key", "wl_ci_key")]);
    let session = &gateway.sessions()[0];
    assert_eq!(
        json!([session["owner"], session["caller"], session["team"]]),
        json!(["ci", "service_account", "red"])
    );
}

#[test]
fn a_change_to_a_user_reaches_their_traffic_their_socket_and_their_browser() {
    let gateway = Gateway::start();
    let admin =
        |method, path: &str, body| api(&gateway, ADMIN_TOKEN, method, &format!("admin/{path}"), body).json();
    let id = admin("POST", "users", json!({"email": "cy@example.com"}))["id"].as_str().unwrap().to_owned();
    let key =
        admin("POST", "keys", json!({"name": "k", "owner_id": id}))["secret"].as_str().unwrap().to_owned();
    let change = |body| admin("PATCH", &format!("users/{id}"), body);
    change(json!({"payload_policy": "headers_only"}));
    assert_eq!(
        gateway.log_of(&gateway.turn(&[("x-wakeline-key", &key)]))["data_limits"],
        json!(["payload_not_inspected"])
    );

    let link =
        wakeline_console::new_link(&gateway.deployment.store, id.parse().unwrap(), gateway.clock.now());
    let signed_in = gateway.anonymous("GET", &link.unwrap()).send();
    let cookie = signed_in.header("set-cookie").unwrap().split(';').next().unwrap();
    let account = || gateway.anonymous("GET", "/admin/account").header("cookie", cookie).send().status();
    let handshake =
        gateway.anonymous("GET", "/v1/responses").header("x-wakeline-key", &key).asking_for_websocket();
    let mut socket = Link::open(handshake, &gateway.provider);
    socket.up("{}");
    assert_eq!(account(), 200);

    change(json!({"active": false}));
    socket.client.send("{}".into()).unwrap();
    assert!(socket.provider.read().is_err());
    change(json!({"active": true}));
    assert_eq!(account(), 401);
}

#[test]
fn a_new_link_ends_every_other_way_in_and_survives_a_preview() {
    let (gateway, bob) = (Gateway::start(), OwnerId::of_user("bob@example.com"));
    let invite = |id: OwnerId| {
        api(&gateway, ADMIN_TOKEN, "POST", &format!("admin/users/{id}/sign-in-link"), json!({}))
    };
    let link =
        || format!("/admin{}", invite(bob).json()["url"].as_str().unwrap().split_once("/admin").unwrap().1);
    let (first, second) = (link(), link());
    let follow = |link: &str| gateway.anonymous("GET", link).send().status();
    let click = |link: &str| follow(link.trim_end_matches("&confirm=1"));
    assert_eq!(
        [click(&first), follow(&second), follow(&second), click(&second), click(&second)],
        [401, 200, 200, 303, 401]
    );

    let own_token =
        api(&gateway, ADMIN_TOKEN, "POST", "account/keys", json!({"name": "k", "kind": "admin_token"}));
    assert_eq!([invite(OwnerId::of_user("ada@example.com")).status(), own_token.status()], [403, 403]);
    assert_ne!(OwnerId::of_user("\u{212a}im@example.com"), OwnerId::of_user("Kim@example.com"));
}

#[test]
fn a_move_to_another_team_brings_no_role_along() {
    let gateway = Gateway::start();
    let admin = |method, path: &str, body| api(&gateway, ADMIN_TOKEN, method, &format!("admin/{path}"), body);
    ["red", "blue"]
        .iter()
        .for_each(|id| drop(admin("POST", "teams", json!({"id": id, "sso_groups": ["CN=a,OU=b"]}))));
    assert_eq!(admin("GET", "teams", json!({})).json()["items"][0]["sso_groups"], json!(["CN=a,OU=b"]));
    let id = admin("POST", "users", json!({"email": "cy@example.com", "team": "red", "role": "owner"}))
        .json()["id"]
        .take();
    let id = id.as_str().unwrap();
    assert_eq!(admin("PATCH", &format!("users/{id}"), json!({"team": "blue"})).json()["role"], "member");
    assert_eq!(admin("DELETE", &format!("service-accounts/{id}"), json!({})).status(), 404);
}
