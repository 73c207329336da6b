//! Makes the installation anew. Once the first format is released, that would defeat its purpose.

mod questions;
mod traffic;

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};
use wakeline_core::OwnerId;
use wakeline_store::AuditEntry;

use super::*;
use crate::people::api;

const PASSWORD: &str = "correct-horse-battery";
const CALIBRATION: &str = "observability/calibration";

/// What was handed out, and must go on working.
struct Credentials {
    admin_token: String,
    service_key: String,
    cookie: String,
}

#[test]
#[ignore = "it rewrites testdata/first-format"]
fn regenerate() {
    let site = Home::new();
    site.write("state/secret", SECRET);
    let database = format!(
        "url: 'sqlite://{}', state_dir: '{}'",
        site.path(DATABASE).display(),
        site.path("state").display()
    );
    let office = "  - { id: office, type: anthropic, base_url: '{provider}', api_key: sk-office }";
    let gateway =
        Gateway::with(&format!("{PROVIDERS}{office}{MCP_SERVERS}{SETTINGS}database: {{ {database} }}"));
    let mut gateway = traffic::of_agents(gateway);
    let credentials = add_people(&gateway);
    traffic::of_programs(&gateway, &credentials.service_key);
    calibrate(&gateway);
    traffic::settle_at(&gateway, STOPPED_AT);
    let guess =
        gateway.anonymous("POST", "/admin/sign-in").body(format!("email={KIM}&password=wrong")).send();
    assert_eq!(guess.status(), 401);

    let database = Connection::open(site.path(DATABASE)).unwrap();
    database.execute("VACUUM INTO ?1", [site.path("copy.db").to_str()]).unwrap();
    keep(DATABASE, &fs::read(site.path("copy.db")).unwrap());
    // While the database is locked, records stay in the spool.
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    traffic::of_each_kind_of_record(&gateway);
    gateway.stop();
    let mut segments =
        Vec::from_iter(site.path("state/spool").read_dir().unwrap().map(|file| file.unwrap().path()));
    segments.sort();
    keep(SEGMENT, &Vec::from_iter(segments.iter().flat_map(|path| fs::read(path).unwrap())));

    let home = Home::new();
    home.write(DATABASE, kept(DATABASE));
    install(&home, &format!("sqlite://{DATABASE}"));
    let joined = texts(&database, "SELECT lower(hex(id)) FROM session_redirects");
    let service = serve(&home);
    let exchanges = questions::record(service.address, &credentials, joined);
    service.stop().unwrap();
    keep(ANSWERS, &serde_json::to_vec(&exchanges).unwrap());
}

fn keep(name: &str, bytes: &[u8]) {
    fs::create_dir_all(place_of(name).parent().unwrap()).unwrap();
    fs::write(place_of(name), zstd::encode_all(bytes, 15).unwrap()).unwrap();
}

fn admin(gateway: &Gateway, method: &str, path: &str, body: Value) -> Value {
    let answer = api(gateway, ADMIN_TOKEN, method, &format!("admin/{path}"), body);
    assert_eq!(answer.status(), 200, "{path}: {}", answer.text());
    answer.json()
}

fn add_people(gateway: &Gateway) -> Credentials {
    let add = |path, body| admin(gateway, "POST", path, body);
    add(
        "teams",
        json!({"id": "labs", "name": "Zoë's labs", "groups": ["acme/labs"], "sso_groups": ["labs"]}),
    );
    add("users", json!({"email": KIM, "team": "labs", "role": "owner"}));
    let (kim, ci) =
        (OwnerId::of_user(KIM), add("service-accounts", json!({"name": "ci", "team": "labs"}))["id"].take());
    let secret_of = |key| add("keys", key)["secret"].as_str().unwrap().to_owned();
    let revoked = add("keys", json!({"name": "lost", "owner_id": kim}));
    admin(gateway, "DELETE", &format!("keys/{}", revoked["id"].as_str().unwrap()), json!({}));
    let leaver = add("users", json!({"email": "lee@example.com"}));
    admin(gateway, "DELETE", &format!("users/{}", leaver["id"].as_str().unwrap()), json!({}));

    let (store, at) = (&gateway.deployment.store, gateway.clock.now());
    let entry = AuditEntry {
        at,
        actor: KIM.into(),
        action: "user.linked".into(),
        subject: KIM.into(),
        detail: ISSUER.into(),
    };
    assert!(store.bind_identity(ISSUER, "kim", kim, &entry).unwrap());
    let cookie_of =
        |call: Call| call.send().header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
    let by_link = cookie_of(gateway.anonymous("GET", &wakeline_console::new_link(store, kim, at).unwrap()));
    let set_password = gateway.anonymous("POST", "/admin/account/password").header("cookie", &by_link);
    Credentials {
        cookie: cookie_of(set_password.body(format!("new={PASSWORD}"))),
        admin_token: secret_of(json!({"name": "reports", "kind": "admin_token", "owner_id": kim})),
        service_key: secret_of(json!({"name": "nightly", "owner_id": ci})),
    }
}

fn calibrate(gateway: &Gateway) {
    for number in 0..100 {
        gateway.provider.will(Reply::json(MESSAGE));
        gateway
            .post("/p/office/v1/messages", PROMPT)
            .header("x-wakeline-session-id", &format!("routine-{number}"))
            .send();
    }
    traffic::settle_at(gateway, "2027-01-02T08:50:00Z");
    let post = |path: &str, body| admin(gateway, "POST", &format!("{CALIBRATION}/{path}"), body);
    let sample = gateway.admin("calibration/sample").json();
    let mark = |(index, item): (usize, &Value)| json!({"session_id": item["id"], "verdict": if index == 0 { "wrong" } else { "right" }});
    post(
        "marks",
        json!({"marks": Value::from_iter(sample["items"].as_array().unwrap().iter().enumerate().map(mark))}),
    );
    post("prices", json!({"provider": "office", "from": "2027-01-02", "to": "2027-01-02", "total": "0.21"}));
    let status = post("approval", json!({}));
    assert!(status["approval_id"].is_string(), "{status}");
}
