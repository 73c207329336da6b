//! Managing people and keys, in the API and in forms.

use serde_json::{Value, json};
use wakeline_core::OwnerId;

use crate::support::*;

pub fn api(gateway: &Gateway, token: &str, method: &str, path: &str, body: Value) -> Message {
    let call = gateway.anonymous(method, &format!("/api/v1/{path}"));
    call.header("authorization", &format!("Bearer {token}")).body(body.to_string()).send()
}

pub fn is_on_disk(gateway: &Gateway, text: &str) -> bool {
    let files = std::fs::read_dir(gateway.folder.path()).unwrap();
    files
        .filter_map(|file| std::fs::read(file.unwrap().path()).ok())
        .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

/// Another server on the same database.
pub fn beside(gateway: &Gateway, yaml: &str) -> Gateway {
    let database = gateway.folder.path().join("wakeline.db");
    let database = format!("database: {{ url: 'sqlite://{0}', state_dir: '{0}.state' }}", database.display());
    Gateway::with(&format!("{PROVIDERS}{yaml}\n{database}"))
}

/// The secret of a key that is made in the console.
pub fn new_key(gateway: &Gateway, email: &str) -> String {
    let key = json!({"name": "k", "owner_id": OwnerId::of_user(email)});
    api(gateway, ADMIN_TOKEN, "POST", "admin/keys", key).json()["secret"].as_str().unwrap().into()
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
fn the_last_platform_admin_stays() {
    let gateway = Gateway::start();
    let admin = |path, body| api(&gateway, ADMIN_TOKEN, "POST", path, body).json();
    let id = admin("admin/users", json!({"email": "kim@example.com", "platform_admin": true}))["id"].clone();
    let token = admin("admin/keys", json!({"name": "k", "kind": "admin_token", "owner_id": id}));

    // The same database, with no admin in the configuration.
    let other = beside(&gateway, "users: []");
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
        ("POST", "teams", json!({"id": "ops", "groups": ["acme/../x"]}), 400),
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
    ["red", "blue"].iter().for_each(|id| {
        drop(admin(
            "POST",
            "teams",
            json!({"id": id, "sso_groups": ["CN=a,OU=b"], "groups": " Acme/Web;; acme "}),
        ))
    });
    assert_eq!(admin("GET", "teams", json!({})).json()["items"][0]["sso_groups"], json!(["CN=a,OU=b"]));
    assert_eq!(admin("GET", "teams", json!({})).json()["items"][0]["groups"], json!(["acme/web", "acme"]));
    let id = admin("POST", "users", json!({"email": "cy@example.com", "team": "red", "role": "owner"}))
        .json()["id"]
        .take();
    let id = id.as_str().unwrap();
    assert_eq!(admin("PATCH", &format!("users/{id}"), json!({"team": "blue"})).json()["role"], "member");
    assert_eq!(admin("DELETE", &format!("service-accounts/{id}"), json!({})).status(), 404);
}

#[test]
fn a_member_of_a_team_that_left_the_configuration_is_not_inspected() {
    let gateway = Gateway::with(&format!("{PROVIDERS}teams: [{{ id: red, payload_policy: headers_only }}]"));
    api(&gateway, ADMIN_TOKEN, "POST", "admin/users", json!({"email": "cy@example.com", "team": "red"}));
    let (key, later) = (new_key(&gateway, "cy@example.com"), beside(&gateway, ""));
    let log = later.log_of(&later.turn(&[("x-wakeline-key", &key)]));
    assert_eq!(log["data_limits"], json!(["payload_not_inspected"]));
}

#[test]
fn stored_keys_work_while_the_database_is_away() {
    let gateway = Gateway::start();
    let key = new_key(&gateway, "bob@example.com");
    let database = rusqlite::Connection::open(gateway.folder.path().join("wakeline.db")).unwrap();
    let rename = |from: &str, to: &str| {
        let statements = ["audit_log", "tokens", "sign_ins", "requests"]
            .map(|table| format!("ALTER TABLE {table}{from} RENAME TO {table}{to};"));
        database.execute_batch(&format!("BEGIN IMMEDIATE; {} COMMIT", statements.concat())).unwrap();
    };
    rename("", "_away");
    // A sign-in reads the database, and so shows that it is away.
    assert_eq!(gateway.anonymous("GET", "/admin/sign-in?token=x").send().status(), 503);
    let answer = gateway.turn(&[("x-wakeline-key", &key)]);
    assert_eq!(answer.status(), 200);
    rename("_away", "");
    assert_eq!(gateway.log_of(&answer)["owner"], "bob@example.com");
}

#[test]
fn a_refused_form_comes_back_with_its_reason_and_what_was_typed() {
    let gateway = Gateway::start();
    api(&gateway, ADMIN_TOKEN, "POST", "admin/teams", json!({"id": "ops"}));
    api(&gateway, ADMIN_TOKEN, "POST", "admin/users", json!({"email": "cy@example.com", "team": "ops"}));
    let key = format!("owner_id={}&name=+&kind=admin_token", OwnerId::of_user("cy@example.com"));
    for (path, fields, status, shown) in [
        (
            "users",
            "name=%22%3Ekim&role=owner",
            400,
            [r#"value="&quot;&gt;kim""#, r#"value="owner" selected"#],
        ),
        ("teams", "id=OPS&name=Mine", 409, [r#"value="Mine""#, "exists already"]),
        ("teams/ops", "groups=a+b", 400, [r#"value="a b""#, "not a full path"]),
        ("teams/ops/delete", "", 409, ["Add team", "still has members"]),
        ("keys", &key, 400, [r#"value="admin_token" selected"#, "cy@example.com"]),
    ] {
        let call = gateway.anonymous("POST", &format!("/admin/{path}"));
        let page = call.header("authorization", &format!("Bearer {ADMIN_TOKEN}")).body(fields).send();
        let counts = [shown[0], r#"role="alert""#].map(|text| page.text().matches(text).count());
        assert_eq!((page.status(), counts, page.text().contains(shown[1])), (status, [1, 1], true), "{path}");
    }
}

#[test]
fn the_account_page_replaces_a_credential_only_where_the_server_holds_one() {
    for (providers, holds_keys) in [(PASS_THROUGH, false), (PROVIDERS, true)] {
        let gateway = Gateway::with(providers);
        let asked = gateway.anonymous("GET", "/admin/account");
        let page = asked.header("authorization", &format!("Bearer {ADMIN_TOKEN}")).send();
        let shown = ["ANTHROPIC_AUTH_TOKEN=YOUR_KEY", "OPENAI_API_KEY=YOUR_KEY", "x-wakeline-key: YOUR_KEY"];
        assert_eq!(shown.map(|line| page.text().contains(line)), [holds_keys, holds_keys, !holds_keys]);
    }
}
