//! ClickHouse through the configuration and the commands.

use std::net::TcpListener;

use wakeline_store::ClickHouse;

use crate::configuration::check;
use crate::support::*;
use crate::warehouse::Warehouse;

/// The line of configuration for `warehouse`.
pub fn clickhouse(Warehouse { settings }: &Warehouse) -> String {
    let ClickHouse { url, database, user, password, cluster, .. } = settings;
    let (password, cluster) =
        (password.as_ref().map(|it| it.expose()), cluster.as_ref().map(ToString::to_string));
    let keys = serde_json::json!({
        "url": url, "database": database.to_string(), "user": user, "password": password, "cluster": cluster,
        "read_timeout_ms": 60_000,
    });
    format!("clickhouse: {keys}")
}

#[test]
fn faults_in_the_section_are_named_without_its_secrets() {
    for (keys, fault) in [
        ("url: 'localhost:8123'", "clickhouse.url`: expected the HTTP interface"),
        ("url: 'http://me:hunter2@localhost'", "keys of their own"),
        ("url: 'http://localhost/?password=hunter2'", "keys of their own"),
        ("url: 'http://localhost', database: 'a`b'", "clickhouse.database`: expected a name"),
        ("url: 'http://localhost', password: env.NOT_SET", "clickhouse.password`: the variable NOT_SET"),
        ("database: wakeline", "url"),
    ] {
        let message = check(format!("clickhouse: {{ {keys} }}"));
        assert!(
            message.starts_with("FILE, line 1") && message.contains(fault) && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[test]
fn commands_show_the_lag_and_erase_an_owner() {
    let (warehouse, home) = (Warehouse::new(), Home::new());
    // This server has no key `clickhouse`, so its setting has no effect.
    let gateway =
        Gateway::with(&format!("{PROVIDERS}ai_governance: {{ use_clickhouse_for_analytics: true }}"));
    let path = gateway.folder.path().join("with-clickhouse.yaml");
    let run = |args: &[&str]| home.run_with(&path, args);
    let requests = || warehouse.sql("SELECT count() FROM {db}.requests WHERE length(id) = 16");
    std::fs::write(&path, clickhouse(&warehouse)).unwrap();
    assert!(run(&["mirror"]).stdout.contains("not filled yet"));
    assert_eq!(run(&["mirror", "--sync"]).stdout, "ClickHouse is up to date.\n");

    gateway.turn(&[("x-wakeline-session-id", "a")]);
    gateway.deployment.catch_up().unwrap();
    assert_eq!(gateway.deployment.store.spend(&Default::default(), &[]).unwrap()[0].requests, 1);
    assert!(run(&["mirror"]).stdout.contains(" changes and "));
    run(&["mirror", "--sync"]);
    assert_eq!(requests(), ["1"]);
    let deleted = run(&["delete-owner", "ada@example.com", "--yes"]);
    assert_eq!((deleted.code, requests()), (0, vec!["0".into()]), "{deleted:?}");

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    std::fs::write(&path, format!("clickhouse: {{ url: 'http://{closed}' }}")).unwrap();
    let (status, deleted) = (run(&["mirror"]), run(&["delete-owner", "bob@example.com", "--yes"]));
    assert!(status.code == 1 && status.stderr.contains("ClickHouse: Connection refused"), "{status:?}");
    assert!(deleted.code == 1 && deleted.stderr.contains("the copy in ClickHouse stays"), "{deleted:?}");
    assert!(run(&["mirror", "--forget"]).stdout.contains("no longer noted"));
}

#[test]
fn a_server_without_its_clickhouse_answers_and_says_so_once() {
    let (home, closed) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    home.write_config(format!(
        "clickhouse: {{ url: 'http://{closed}', password: hunter2 }}
ai_governance: {{ dashboard_enabled: true, use_clickhouse_for_analytics: true }}
users: [{{ email: ada@example.com, platform_admin: true, admin_tokens: [{ADMIN_TOKEN}] }}]"
    ));
    let mut serving = home.serve();
    for path in ["/admin/governance", "/admin/observability/spend"].repeat(2) {
        let call =
            Call::new(serving.address, "GET", path).header("authorization", &format!("Bearer {ADMIN_TOKEN}"));
        assert_eq!(call.send().status(), 200, "{path}");
    }
    serving.signal("TERM");
    let log = std::io::read_to_string(serving.child.stderr.take().unwrap()).unwrap();
    let times = ["reading from ClickHouse failed", "copying to ClickHouse failed", "hunter2"];
    // A read that comes before the first try to copy fails for another cause.
    assert!(matches!(times.map(|text| log.matches(text).count()), [1 | 2, 1, 0]), "{log}");
}
