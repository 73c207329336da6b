//! The database away, the spool full and processes killed. The servers here are real processes.

mod crashes;
mod databases;
mod full_spool;
mod replicas;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};
use wakeline_core::OwnerId;

use self::databases::{Cable, Line, schema_url, sql};
use crate::commands::{ASK, home_with_agent, start_agent};
use crate::operations::eventually;
use crate::people::{beside, new_key};
use crate::support::*;

const STATE: &str = ".local/share/wakeline/state";
const DATABASE: &str = ".local/share/wakeline/wakeline.db";
const LIMIT: &str = "budgets: { users: { overrides: [{ name: bob@example.com, month: { limit: 0.004 } }] } }";

fn configure(home: &Home, provider: &Provider, url: &str, more: &str) {
    configure_timeout(home, provider, url, 20, more);
}

/// A short timeout is only for steps that may fail or try again, since a busy machine can outlast it.
fn configure_timeout(home: &Home, provider: &Provider, url: &str, seconds: u8, more: &str) {
    let database = format!("database: {{ url: '{url}', state_dir: state, timeout_seconds: {seconds} }}");
    home.write_config(config_text(&format!("{PROVIDERS}{database}\n{more}"), provider));
}

fn call(server: &Serving, token: &str, method: &str, path: &str, body: Value) -> Message {
    Call::new(server.address, method, path)
        .header("authorization", &format!("Bearer {token}"))
        .body(body.to_string())
        .send()
}

fn admin(server: &Serving, method: &str, path: &str, body: Value) -> Message {
    call(server, ADMIN_TOKEN, method, &format!("/api/v1/admin/{path}"), body)
}

fn turn(server: &Serving, provider: &Provider, key: &str) -> u16 {
    provider.drop_script();
    provider.will(Reply::json(MESSAGE));
    call(server, key, "POST", "/v1/messages", PROMPT.parse().unwrap()).status()
}

/// `None` while the database is away.
fn stored(server: &Serving) -> Option<u64> {
    admin(server, "GET", "observability/request-logs", json!({})).json()["total"].as_u64()
}

/// Gives the log.
fn terminate(mut server: Serving) -> String {
    server.signal("TERM");
    let log = std::io::read_to_string(server.child.stderr.take().unwrap()).unwrap();
    assert!(server.child.wait().unwrap().success(), "{log}");
    log
}

/// `set_away` takes the database away, and brings it back.
fn rides_out(home: &Home, url: &str, mut set_away: impl FnMut(bool)) {
    let provider = Provider::start();
    configure(home, &provider, url, LIMIT);
    let server = home.serve();
    let [kept, revoked] =
        ["kept", "revoked"].map(|name| admin(&server, "POST", "keys", json!({"name": name})).json());
    let [key, old_key] = [&kept, &revoked].map(|key| key["secret"].as_str().unwrap());
    assert_eq!(["wl_bob_key"; 2].map(|key| turn(&server, &provider, key)), [200; 2]);
    eventually(|| fs::read_to_string(home.path(STATE).join("limits")).is_ok_and(|limits| limits != "[]"));
    assert_eq!(
        admin(&server, "DELETE", &format!("keys/{}", revoked["id"].as_str().unwrap()), json!({})).status(),
        200
    );

    set_away(true);
    let statuses =
        |server: &Serving| [KEY, key, old_key, "wl_bob_key"].map(|key| turn(server, &provider, key));
    assert_eq!(statuses(&server), [200, 200, 401, 400]);
    terminate(server);
    configure_timeout(home, &provider, url, 1, LIMIT);
    let server = home.serve();
    assert_eq!(statuses(&server), [200, 200, 401, 400]);
    let refused = admin(&server, "POST", "keys", json!({"name": "new"}));
    assert_eq!((refused.status(), refused.header("retry-after")), (503, Some("5")));
    let hook = json!({"agent_type": "pi", "session_id": "hooked", "event": "started", "at": START});
    assert_eq!(
        call(&server, key, "POST", "/api/v1/agents/hooks", json!({"sent_at": START, "events": [hook]}))
            .status(),
        200
    );
    let copy = home.path(STATE).join("people");
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!String::from_utf8_lossy(&fs::read(copy).unwrap()).contains(key));

    // Raising a limit needs no database, and Kim's arrival is start-up work that has to wait for it.
    terminate(server);
    let users = "users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin] }
  - { email: bob@example.com, keys: [wl_bob_key] }
  - { email: kim@example.com, keys: [wl_kim_key] }";
    configure_timeout(home, &provider, url, 2, &format!("{}\n{users}", LIMIT.replace("0.004", "1")));
    let server = home.serve();
    assert_eq!(["wl_bob_key", "wl_kim_key"].map(|key| turn(&server, &provider, key)), [200; 2]);

    set_away(false);
    eventually(|| stored(&server) == Some(8));
    let list = |what: &str| admin(&server, "GET", &format!("observability/{what}"), json!({})).json();
    eventually(|| list("request-logs")["items"][0]["owner"] == "kim@example.com");
    eventually(|| list("agent-sessions").to_string().contains("hooked"));
    let log = terminate(server);
    assert!(log.contains("starting without the database"), "{log}");
    assert_eq!(fs::read_dir(home.path(STATE).join("spool")).unwrap().count(), 0);
}

#[test]
fn postgres_is_down() {
    let cable = Cable::to(&schema_url());
    rides_out(&Home::new(), &cable.url, |is_away| cable.set(if is_away { Line::Cut } else { Line::Good }));
}

#[test]
fn postgres_hangs() {
    let cable = Cable::to(&schema_url());
    rides_out(&Home::new(), &cable.url, |is_away| cable.set(if is_away { Line::Silent } else { Line::Good }));
}

#[test]
fn sqlite_is_locked() {
    let (home, mut holder) = (Home::new(), None);
    rides_out(&home, "sqlite://wakeline.db", |is_away| {
        let locked = || {
            let connection = rusqlite::Connection::open(home.path(DATABASE)).unwrap();
            connection.execute_batch("BEGIN IMMEDIATE").map(|()| connection).unwrap()
        };
        drop(std::mem::replace(&mut holder, is_away.then(locked)));
    });
}

#[test]
fn a_database_that_comes_back_slow_and_empty_is_migrated_and_filled() {
    let (home, provider, url) = (Home::new(), Provider::start(), schema_url());
    let cable = Cable::to(&url);
    configure(&home, &provider, &cable.url, "");
    terminate(home.serve());
    cable.set(Line::Cut);
    let schema = &sql(&url, "SELECT current_schema()")[0];
    sql(&url, &format!("DROP SCHEMA {schema} CASCADE; CREATE SCHEMA {schema}"));
    let server = home.serve();
    cable.set(Line::Slow);
    assert_eq!([KEY; 3].map(|key| turn(&server, &provider, key)), [200; 3]);
    eventually(|| stored(&server) == Some(3));
}

#[test]
fn a_url_that_has_never_worked_is_an_error() {
    let (home, provider, cable) = (Home::new(), Provider::start(), Cable::to(&schema_url()));
    let fails_with = |url: &str, secret: &[(&str, &str)], cause: &str| {
        configure_timeout(&home, &provider, url, if cause == "gave no answer" { 1 } else { 20 }, "");
        let mut command = home.command(&["serve"]);
        let output = Output::of(command.envs(secret.iter().copied()).spawn().unwrap());
        assert!(
            output.code == 1 && output.stderr.contains(cause) && !output.stderr.contains("hunter2"),
            "{output:?}"
        );
    };
    for mistyped in ["postgres://u:x@127.0.0.1?hunter2=x@127.0.0.1:1/d", "postgres:/u:hunter2=@127.0.0.1:1"] {
        fails_with(mistyped, &[], "written as %40");
    }
    cable.set(Line::Silent);
    fails_with(&cable.url, &[], "gave no answer");
    cable.set(Line::Good);
    configure(&home, &provider, &cable.url, "");
    drop(home.serve());
    fails_with(&cable.url.replacen("//", "//nobody:hunter2@", 1).replace("postgres@", ""), &[], "nobody");
    cable.set(Line::Cut);
    fails_with(&cable.url, &[("WAKELINE_SECRET", &"x".repeat(32))], "cannot open the database");
}

#[test]
fn nothing_is_stored_in_a_database_that_comes_back_with_another_secret() {
    let (home, provider, url) = (Home::new(), Provider::start(), schema_url());
    let cable = Cable::to(&url);
    configure(&home, &provider, &cable.url, "");
    drop(home.serve());
    let other = Home::new();
    configure(&other, &provider, &url, "");
    assert_eq!(other.run(&["config", "adopt-secret"]).code, 0);

    cable.set(Line::Cut);
    let mut server = home.serve();
    assert_eq!(turn(&server, &provider, KEY), 200);
    cable.set(Line::Good);
    let mut log = std::io::BufRead::lines(std::io::BufReader::new(server.child.stderr.as_mut().unwrap()));
    assert!(log.any(|line| line.unwrap().contains("another deployment secret")));
    assert_eq!((turn(&server, &provider, KEY), stored(&server)), (200, None));
    terminate(server);
    assert_eq!(other.run(&["sessions", "--json"]).json()["total"], 0);
}

#[test]
fn run_starts_its_agent_without_the_database() {
    let (home, provider, cable) =
        (home_with_agent(&format!("{ASK}\nexit 7")), Provider::start(), Cable::to(&schema_url()));
    for (line, said) in
        [(Line::Good, "$0.0021"), (Line::Cut, "wait in the spool"), (Line::Silent, "wait in the spool")]
    {
        cable.set(line);
        configure_timeout(&home, &provider, &cable.url, if line == Line::Good { 20 } else { 1 }, "");
        provider.will(Reply::json(MESSAGE));
        let output = Output::of(start_agent(&home, &provider, "s"));
        assert!(output.code == 7 && output.stderr.contains(said), "{output:?}");
    }
    cable.set(Line::Good);
    configure(&home, &provider, &cable.url, "");
    assert_eq!(home.run(&["sessions", "s", "--json"]).json()["request_count"], 3);
}

#[test]
fn a_copy_of_the_keys_is_not_trusted_after_a_deletion_or_a_long_stop() {
    let (home, provider) = (Home::new(), Provider::start());
    configure(&home, &provider, "sqlite://wakeline.db", "");
    let server = home.serve();
    let keys = ["ada@example.com", "bob@example.com"].map(|email| {
        admin(&server, "POST", "keys", json!({"name": "k", "owner_id": OwnerId::of_user(email)})).json()["secret"].take()
    });
    terminate(server);
    assert_eq!(home.run(&["delete-owner", "bob@example.com", "--yes"]).code, 0);
    fs::write(home.path(DATABASE), "damaged".repeat(1000)).unwrap();
    let statuses = || {
        let server = home.serve();
        [KEY, keys[0].as_str().unwrap(), keys[1].as_str().unwrap()].map(|key| turn(&server, &provider, key))
    };
    assert_eq!(statuses(), [200, 200, 401]);
    let copy = fs::File::open(home.path(STATE).join("people")).unwrap();
    copy.set_modified(copy.metadata().unwrap().modified().unwrap() - Duration::from_mins(61)).unwrap();
    assert_eq!([statuses(), statuses()], [[200, 401, 401]; 2]);
}

#[test]
fn a_key_from_one_replica_reaches_the_other() {
    let gateway = Gateway::start();
    let other = beside(&gateway, "");
    let key = new_key(&gateway, "bob@example.com");
    eventually(|| other.turn(&[("x-wakeline-key", &key)]).status() == 200);
}
