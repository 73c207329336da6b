use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::mpsc;

use serde_json::json;
use wakeline_store::Location;

use super::{PATIENCE, eventually};
use crate::governance::database::Database;
use crate::support::*;

/// Each series by its name and labels, without the prefix.
pub fn scrape(call: Call) -> BTreeMap<String, f64> {
    let page = call.send();
    assert_eq!(page.status(), 200, "{}", page.text());
    let samples = page.text().lines().filter_map(|line| line.strip_prefix("wakeline_")?.rsplit_once(' '));
    samples.map(|(series, value)| (series.replace('"', ""), value.parse().unwrap())).collect()
}

pub fn figures(gateway: &Gateway) -> BTreeMap<String, f64> {
    scrape(gateway.anonymous("GET", "/metrics"))
}

#[test]
fn traffic_is_counted_under_labels_that_no_request_chooses() {
    let gateway = Gateway::with(&format!("{PROVIDERS}{MCP_SERVERS}"));
    gateway.turn(&[("x-wakeline-tags", "private=private"), ("x-wakeline-session-id", "private")]);
    gateway.provider.will(Reply::whole(529, OVERLOADED));
    gateway.post("/v1/messages", PROMPT).send();
    gateway.post("/p/private/v1/messages", PROMPT).send();
    gateway.provider.will(Reply::json(&tool_result(1, json!({}))));
    gateway.post("/mcp/wiki", tool_call(1, "private", json!({})).to_string()).send();
    let mut link = gateway.socket();
    link.up(r#"{"type":"response.create","model":"private"}"#);
    link.down(&format!(r#"{{"type":"response.completed","response":{RESPONSE}}}"#));
    let (noticed, hang_up) = mpsc::channel();
    gateway.provider.will(Reply::stream(&CHAT_EVENTS[..1]).then_notice_hang_up(noticed));
    let mut stream = gateway.post("/v1/chat/completions", PROMPT).open();
    stream.read_line(&mut String::new()).unwrap();
    let open = |name| figures(&gateway)[name];
    assert_eq!(["open_streams", "open_websockets"].map(open), [1.0, 1.0]);
    drop((stream, link));
    hang_up.recv_timeout(PATIENCE).unwrap();
    eventually(|| ["open_streams", "open_websockets", "open_connections"].map(open) == [0.0, 0.0, 1.0]);

    let figures = figures(&gateway);
    let counted = figures.iter().filter(|(series, value)| series.contains("_total") && **value > 0.0);
    assert_eq!(
        Vec::from_iter(counted.map(|(series, value)| format!("{series} {value}"))),
        [
            "mcp_calls_total{server=wiki,outcome=succeeded} 1",
            "refusals_total{reason=unknown_provider} 1",
            "requests_total{protocol=chat,provider=openai,outcome=unknown} 1",
            "requests_total{protocol=messages,provider=anthropic,outcome=failed} 1",
            "requests_total{protocol=messages,provider=anthropic,outcome=succeeded} 1",
            "requests_total{protocol=responses,provider=openai,outcome=succeeded} 1",
        ]
    );
    assert_eq!([figures["overhead_seconds_count"], figures["overhead_seconds_bucket{le=+Inf}"]], [3.0, 3.0]);
    assert!(figures["overhead_seconds_sum"] > 0.0 && figures["panics_total"] == 0.0);
    assert!(figures.keys().all(|series| !series.contains("private") && !series.contains("ada")));
}

#[test]
fn without_a_token_only_this_machine_may_read_them() {
    for (server, unproxied) in
        [("", 200), ("public_url: 'https://wakeline.test'", 401), ("metrics_token: scraper", 401)]
    {
        let gateway = Gateway::with(&format!("server: {{ bind: '127.0.0.1:0', {server} }}"));
        let get = || gateway.anonymous("GET", "/metrics");
        assert_eq!(get().send().status(), unproxied);
        let proxied = |token: &str| {
            get()
                .header("x-forwarded-for", "192.0.2.1")
                .header("authorization", &format!("Bearer {token}"))
                .send()
                .status()
        };
        assert_eq!(
            ["", KEY, "wl_bob_admin", "wl_eve_admin", ADMIN_TOKEN].map(proxied),
            [401, 401, 401, 401, 200]
        );
        assert_eq!(proxied("scraper") == 200, server.contains("scraper"));
    }
}

#[test]
fn a_database_that_hangs_holds_up_no_probe_and_no_traffic() {
    let database = Database::postgres();
    let Location::Postgres(url) = &database.location else { unreachable!() };
    let gateway = Gateway::with(&format!("{PROVIDERS}database: {{ url: '{}' }}", url.expose()));
    database.sql("INSERT INTO analysis_jobs VALUES ('a', 0, 'queued', 0, 9e15, 0), ('b', 0, 'queued', 0, 9e15, 0), ('c', 0, 'failed', 5, 9e15, 0)");
    let read = |names: [&str; 4]| {
        let figures = figures(&gateway);
        names.map(|name| figures.get(name).copied())
    };
    let names = ["database_up", "analysis_queued", "analysis_failed", "ready"];
    assert_eq!(read(names), [1.0, 2.0, 1.0, 1.0].map(Some));

    std::thread::scope(|threads| {
        // It keeps the tables locked until its session is ended.
        let hold = "LOCK analysis_jobs, sessions; SELECT pg_sleep(30)";
        let holder = "FROM pg_stat_activity WHERE application_name = current_setting('application_name') AND wait_event = 'PgSleep'";
        let held = threads.spawn(|| database.sql(hold));
        eventually(|| !database.sql(&format!("SELECT pid {holder}")).is_empty());
        let list = || gateway.anonymous("GET", "/api/v1/admin/observability/agent-sessions");
        let _stuck: Vec<_> = (0..24)
            .map(|_| list().header("authorization", &format!("Bearer {ADMIN_TOKEN}")).open())
            .collect();

        assert_eq!(read(names), [Some(0.0), None, None, Some(1.0)]);
        gateway.provider.will(Reply::json(MESSAGE));
        let compressed = gateway
            .post("/v1/messages", compress("gzip", PROMPT.as_bytes()))
            .header("content-encoding", "gzip");
        assert_eq!(
            [compressed, gateway.anonymous("GET", "/readyz")].map(|call| call.send().status()),
            [200, 200]
        );
        database.sql(&format!("SELECT pg_terminate_backend(pid) {holder}"));
        assert!(held.join().is_err());
    });
    eventually(|| read(names)[0] == Some(1.0));
}

#[test]
fn only_a_full_spool_that_refuses_takes_a_server_out_of_service() {
    for (when_full, status) in [("refuse", 503), ("drop", 200)] {
        let gateway = Gateway::with(&format!("spool: {{ max_size: 1 MiB, when_full: {when_full} }}"));
        let ready = || gateway.anonymous("GET", "/readyz").send().status();
        let folder = gateway.deployment.state_dir.join("spool/set-aside");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("rejected.v1-sealed"), vec![0; 2 << 20]).unwrap();
        eventually(|| figures(&gateway)["spool_full"] == 1.0);
        assert_eq!((ready(), figures(&gateway)["spool_max_bytes"]), (status, f64::from(1 << 20)));
        std::fs::remove_dir_all(folder).unwrap();
        eventually(|| ready() == 200);
    }
}

#[test]
fn a_mirror_that_cannot_be_reached_shows_it() {
    let server = Provider::start();
    let gateway = Gateway::with(&format!("{PROVIDERS}clickhouse: {{ url: '{}' }}", server.url()));
    server.received();
    let figures = figures(&gateway);
    assert_eq!(["mirror_up", "mirror_filling", "ready"].map(|name| figures[name]), [0.0, 1.0, 1.0]);
    assert!(!figures.contains_key("mirror_lag_seconds"), "an empty mirror is not 0 seconds behind");
}
