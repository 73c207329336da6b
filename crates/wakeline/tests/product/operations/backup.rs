//! `backup`, `restore` and `move`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use wakeline::config::Config;
use wakeline::deployment::Deployment;
use wakeline::service::Service;
use wakeline_core::Clock;
use wakeline_gateway::Network;
use wakeline_store::Location;

use crate::governance::database::Database;
use crate::support::*;

const SETTINGS: &str = "
server: { bind: '127.0.0.1:0', public_url: 'https://wakeline.test' }
users: [{ email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin] }]
agent_analysis: { calibrated_score_enabled: true, calibration_approval_id: any }
ai_governance: { dashboard_enabled: true }
request_logs: { retention_days: 400 }";

fn url_of(database: &Database) -> String {
    match &database.location {
        Location::Postgres(url) => url.expose().into(),
        Location::Sqlite(file) => format!("sqlite://{}", file.display()),
    }
}

fn configure(home: &Home, folder: &str, url: &str) -> PathBuf {
    home.write(&format!("{folder}/gateway.yaml"), format!("database: {{ url: '{url}' }}{SETTINGS}"))
}

fn open(config: &Path) -> Arc<Deployment> {
    Deployment::open(Config::load(config).unwrap(), Clock::manual(START.parse().unwrap())).unwrap()
}

fn serving<T>(config: &Path, work: impl FnOnce(&dyn Fn(&str, &str) -> Call) -> T) -> T {
    let service = Service::public(&open(config), Network::new(|_| None, Vec::new()).unwrap()).unwrap();
    let token = format!("Bearer {ADMIN_TOKEN}");
    let result =
        work(&|method, path| Call::new(service.address, method, path).header("authorization", &token));
    service.stop().unwrap();
    result
}

/// What every route that reads says, with the first item of its list where it takes an id.
fn answers(config: &Path) -> BTreeMap<String, String> {
    serving(config, |call| {
        let mut answers = BTreeMap::new();
        for (_, path) in wakeline_console::routes().into_iter().filter(|(method, _)| method == "GET") {
            let first =
                path.strip_suffix("/{id}").filter(|list| list.starts_with("/api/v1/admin")).map(|list| {
                    format!("{list}/{}", call("GET", list).send().json()["items"][0]["id"].as_str().unwrap())
                });
            let answer = call("GET", &first.unwrap_or(path.replace(['{', '}'], ""))).send();
            answers.insert(path, format!("{}\n{}", answer.line, answer.text()));
        }
        let query = r#"{ group(fullPath: "acme") { aiGovernanceMetrics(timeframe: LAST_30_DAYS) {
            sessions { count trend { count } } agents { count } topUsers { sessionCount } } } }"#;
        let counts = call("POST", "/api/graphql").body(json!({"query": query}).to_string()).send();
        assert!(
            counts.json()["data"]["group"]["aiGovernanceMetrics"]["agents"]["count"].as_u64() > Some(5),
            "{}",
            counts.text()
        );
        answers.insert("graphql".into(), counts.text().into());
        answers
    })
}

fn succeeds(home: &Home, config: &Path, args: &[&str]) -> Output {
    let output = home.run_with(config, args);
    assert_eq!(output.code, 0, "{output:?}");
    output
}

fn fails(home: &Home, config: &Path, args: &[&str], cause: &str) {
    let output = home.run_with(config, args);
    assert!(output.code == 1 && output.stderr.contains(cause), "{output:?}");
}

#[test]
fn every_answer_is_the_same_after_a_move_a_backup_and_a_restore() {
    let (home, postgres, second_postgres) = (Home::new(), Database::postgres(), Database::postgres());
    let config = configure(&home, "first", "sqlite://wakeline.db");
    let deployment = open(&config);
    wakeline_demo::records(&deployment.secret().unwrap(), deployment.clock.now())
        .iter()
        .for_each(|record| deployment.spool.push(record));
    deployment.catch_up().unwrap();
    drop(deployment);
    let made = serving(&config, |call| {
        call("POST", "/api/v1/admin/users").body(r#"{"email":"zoë@example.com"}"#).send()
    });
    assert_eq!(made.status(), 200, "{}", made.text());
    let before = answers(&config);
    let assert_same = |config: &Path| {
        answers(config).iter().for_each(|(path, answer)| assert_eq!(answer, &before[path], "{path}"))
    };

    postgres.sql("CREATE TABLE another_programs (id REAL); INSERT INTO another_programs VALUES (1)");
    succeeds(&home, &config, &["move", "--to", &url_of(&postgres)]);
    ["sessions", "serve"]
        .iter()
        .for_each(|command| fails(&home, &config, &[command], "it was moved to PostgreSQL"));
    assert_same(&configure(&home, "first", &url_of(&postgres)));

    let rows = succeeds(&home, &config, &["backup", "backup.db"]).stdout;
    let restored =
        [("sqlite://restored.db".into(), "backup.db"), (url_of(&second_postgres), "first/wakeline.db")];
    for (index, (url, file)) in restored.into_iter().enumerate() {
        let config = configure(&home, &index.to_string(), &url);
        assert!(succeeds(&home, &config, &["restore", file]).stderr.contains("another deployment secret"));
        fs::copy(home.path("first/gateway.state/secret"), open(&config).state_dir.join("secret")).unwrap();
        assert_same(&config);
    }
    let secret = fs::read_to_string(home.path("first/gateway.state/secret")).unwrap();
    assert!(!String::from_utf8_lossy(&fs::read(home.path("backup.db")).unwrap()).contains(secret.trim()));
    assert!(rows.contains("gateway.state/secret"), "{rows}");
    for file in [
        "backup.db",
        "0/restored.db",
        "0/restored.db.state",
        "first/wakeline.db",
        "first/gateway.state/secret",
    ] {
        assert_eq!(fs::metadata(home.path(file)).unwrap().permissions().mode() & 0o077, 0, "{file}");
    }
}

#[test]
fn a_backup_under_traffic_is_one_snapshot() {
    for database in [Database::sqlite(), Database::postgres()] {
        let (home, is_done) = (Home::new(), AtomicBool::new(false));
        let gateway = Gateway::with(&format!("{PROVIDERS}database: {{ url: '{}' }}", url_of(&database)));
        let config = gateway.config_path();
        gateway.turn(&[]);
        gateway.deployment.spool.drain(&gateway.deployment.store).unwrap();
        std::thread::scope(|threads| {
            let backup = threads.spawn(|| {
                let output = home.run_with(&config, &["backup", "backup.db"]);
                is_done.store(true, Ordering::SeqCst);
                output
            });
            while !is_done.load(Ordering::SeqCst) {
                gateway.provider.will(Reply::whole(529, OVERLOADED));
                assert_eq!(gateway.post("/v1/messages", PROMPT).send().status(), 529);
                gateway.deployment.spool.drain(&gateway.deployment.store).unwrap();
            }
            assert_eq!(backup.join().unwrap().code, 0);
        });
        let backup = Database { location: Location::Sqlite(home.path("backup.db")), ..Database::sqlite() };
        let requests = backup.count("requests");
        assert!(requests > 0 && requests == backup.count("request_logs"));
        assert_eq!(backup.sql("SELECT sum(request_count) FROM sessions"), [requests.to_string()]);
        assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 1);
    }
}

#[test]
fn nothing_is_replaced_left_behind_or_left_half_done() {
    let (home, postgres, mut gateway) = (Home::new(), Database::postgres(), Gateway::start());
    let (config, target) = (gateway.config_path(), configure(&home, "target", &url_of(&postgres)));
    gateway.turn(&[]);
    gateway.deployment.catch_up().unwrap();
    succeeds(&home, &config, &["backup", "backup.db"]);
    let whole = fs::read(home.path("backup.db")).unwrap();
    fails(&home, &config, &["backup", "backup.db"], "replaces nothing");
    fails(&home, &config, &["backup", "absent/backup.db"], "no backup was written");
    fails(
        &home,
        &configure(&home, "typo", "sqlite://typo.db"),
        &["backup", "other.db"],
        "there is no database",
    );
    fails(&home, &config, &["move", "--to", "env.NOT_SET"], "NOT_SET is not set");
    fails(&home, &config, &["move", "--to", &url_of(&postgres)], "another process has the database open");
    fails(&home, &config, &["restore", "backup.db"], "another process has the database open");
    gateway.stop();

    for (content, cause) in [
        (&whole[..whole.len() / 2], "malformed"),
        (b"", "not a Wakeline database"),
        (&[b'x'; 999], "not a database"),
    ] {
        home.write("bad.db", content);
        fails(&home, &target, &["restore", "bad.db"], cause);
    }
    let damaged = Database { location: Location::Sqlite(home.write("bad.db", &whole)), ..Database::sqlite() };
    damaged.sql("INSERT INTO deleted_owners VALUES (x'00', 'no number')");
    fails(&home, &target, &["restore", "bad.db"], "nothing was restored");
    assert!(postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()").is_empty());

    succeeds(&home, &target, &["open"]);
    succeeds(&home, &target, &["restore", "backup.db"]);
    fails(&home, &target, &["restore", "backup.db"], "is not empty");
    assert_eq!((postgres.count("requests"), fs::read(home.path("backup.db")).unwrap() == whole), (1, true));
}

#[test]
fn a_database_that_takes_no_writes_can_be_backed_up() {
    let (home, database) = (Home::new(), Database::sqlite());
    let config = configure(&home, "first", &url_of(&database));
    let deployment = open(&config);
    deployment.spool.push(&wakeline_core::Record::Request(Box::default()));
    deployment.spool.flush().unwrap();
    drop(deployment);
    database.sql("CREATE TRIGGER broken BEFORE INSERT ON requests BEGIN DELETE FROM absent; END");
    assert!(
        succeeds(&home, &config, &["backup", "backup.db"])
            .stderr
            .contains("will lack what waits in the spool")
    );
    fails(&home, &config, &["move", "--to", &url_of(&Database::postgres())], "cannot store what waits");
}

#[test]
fn an_import_does_not_take_a_restored_database_for_the_one_that_it_filled() {
    let home = Home::new();
    let [first, second] = ["first", "second"].map(|name| configure(&home, name, "sqlite://wakeline.db"));
    let name = |config| open(config).store.begin_import(Default::default(), rand::random).unwrap();
    let before = name(&first);
    succeeds(&home, &first, &["backup", "backup.db"]);
    succeeds(&home, &second, &["restore", "backup.db"]);
    assert_eq!([name(&first) == before, name(&second) == before], [true, false]);
}

#[test]
fn a_move_takes_along_what_waits_in_the_spool() {
    let (home, postgres) = (Home::new(), Database::postgres());
    let config = configure(&home, "first", "sqlite://wakeline.db");
    let deployment = open(&config);
    deployment.spool.push(&wakeline_core::Record::Request(Box::default()));
    deployment.spool.flush().unwrap();
    drop(deployment);
    succeeds(&home, &config, &["move", "--to", &url_of(&postgres)]);
    assert_eq!(postgres.count("requests"), 1);
}
