//! Running a server: probes, logs, stopping, and the files under `deploy/`.

mod backup;
mod metrics;
mod stalls;
pub mod tls;

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::configuration::check;
use crate::support::*;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// For what another thread or process does in its own time.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came to be");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn home_with(server: &str, provider: &Provider) -> Home {
    let home = Home::new();
    home.write_config(config_text(&format!("{PROVIDERS}server: {{ {server} }}"), provider));
    home
}

fn turn(server: &Serving) -> Call {
    Call::new(server.address, "POST", "/v1/messages").header("x-api-key", KEY).body(PROMPT)
}

#[test]
fn a_server_that_is_told_to_stop_is_not_ready_but_still_serves() {
    let provider = Provider::start();
    let home = home_with("timeouts: { notice: 1h }", &provider);
    let mut server = home.serve();
    let status = |path| Call::new(server.address, "GET", path).send().status();
    assert_eq!(["/healthz", "/readyz"].map(status), [200, 200]);
    server.signal("TERM");
    eventually(|| status("/readyz") == 503);
    provider.will(Reply::json(MESSAGE));
    let answer = turn(&server).send();
    assert_eq!((status("/healthz"), answer.status(), answer.header("connection")), (200, 200, Some("close")));

    server.signal("TERM");
    assert!(server.child.wait().unwrap().success());
    assert_eq!(home.run(&["sessions", "last", "--json"]).json()["request_count"], 1);
}

#[test]
fn a_stream_that_outlasts_the_drain_is_cut_and_keeps_its_usage() {
    let (provider, (noticed, hang_up)) = (Provider::start(), mpsc::channel());
    let home = home_with("timeouts: { drain: 100ms }", &provider);
    let mut server = home.serve();
    provider.will(Reply::stream(&MESSAGE_EVENTS[..2]).then_notice_hang_up(noticed));
    let mut lines = turn(&server).open().lines();
    assert!(lines.any(|line| line.unwrap().contains("\"ping\"")));
    server.signal("TERM");

    hang_up.recv_timeout(PATIENCE).unwrap();
    assert!(server.child.wait().unwrap().success());
    let request = &home.run(&["sessions", "last", "--json"]).json()["requests"][0];
    assert_eq!(pick(request, "outcome usage/cache_read"), json!(["unknown", 1000]));
}

#[test]
fn a_json_log_is_all_the_output_and_holds_nothing_private() {
    let provider = Provider::start();
    let home = home_with("bind: '127.0.0.1:0'", &provider);
    let mut command = home.command(&["serve", "--log-format", "json"]);
    let mut child = command.env("WAKELINE_LOG_LEVEL", "DEBUG").spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let address = log.next().unwrap()["address"].as_str().unwrap().parse().unwrap();
    let mut server = Serving { address, greeting: BufReader::new(child.stdout.take().unwrap()), child };
    let prompt = r#"{"model":"private","messages":[{"role":"user","content":"private"}]}"#;
    for (reply, key) in
        [(Reply::json(MESSAGE), KEY), (Reply::default().then_close(), KEY), (Reply::default(), "private")]
    {
        provider.will(reply);
        let call = Call::new(address, "POST", "/v1/messages?private").header("x-private", "private");
        call.header("x-api-key", key).body(prompt).send();
    }
    server.signal("TERM");

    let lines: Vec<_> = log.collect();
    assert_eq!(
        pick(&lines[0], "level protocol provider status outcome"),
        json!(["DEBUG", "messages", "anthropic", 200, "succeeded"])
    );
    assert_eq!(pick(&lines[1], "level upstream"), json!(["WARN", "anthropic"]));
    assert_eq!(lines[3]["reason"], "wrong_key");
    let text = json!(lines).to_string();
    assert!(["private", "/v1", KEY, "sk-company"].iter().all(|word| !text.contains(word)), "{text}");
    assert_eq!(server.greeting.read(&mut [0]).unwrap(), 0);

    let failed = home.run(&["--log-format", "json", "--config", "absent.yaml", "serve"]);
    assert_eq!(serde_json::from_str::<Value>(&failed.stderr).unwrap()["level"], "ERROR");
}

#[test]
fn a_log_that_nobody_reads_stops_no_traffic() {
    let home = home_with("", &Provider::start());
    let mut server = home.serve_with(&[("WAKELINE_LOG_LEVEL", "debug")]);
    let mut client = Call::new(server.address, "GET", "/healthz").open();
    read_message(&mut client).unwrap();
    for _ in 0..60 {
        client.get_mut().write_all(&b"GET /v1/models HTTP/1.1\r\nhost: x\r\n\r\n".repeat(100)).unwrap();
        (0..100).for_each(|_| assert_eq!(read_message(&mut client).unwrap().status(), 401));
    }
    assert!(metrics::scrape(Call::new(server.address, "GET", "/metrics"))["log_lines_dropped_total"] > 0.0);
    server.signal("TERM");
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn connections_beyond_the_limit_on_files_wait_their_turn() {
    let home = home_with("bind: '127.0.0.1:0'", &Provider::start());
    let mut command = Command::new("/bin/sh");
    command.args([
        "-c",
        "ulimit -Sn 64 && ulimit -Hn 400 && exec \"$0\" serve",
        env!("CARGO_BIN_EXE_wakeline"),
    ]);
    let mut child = command
        .env_clear()
        .env("HOME", home.path(""))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut greeting, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    greeting.read_line(&mut line).unwrap();
    let server =
        Serving { address: line.trim().rsplit('/').next().unwrap().parse().unwrap(), child, greeting };
    let get = |path| Call::new(server.address, "GET", path);
    assert_eq!(metrics::scrape(get("/metrics"))["max_connections"], 100.0);

    let clients: Vec<_> = (0..450).map(|_| get("/healthz").open()).collect();
    clients.into_iter().for_each(|mut client| assert_eq!(read_message(&mut client).unwrap().status(), 200));
}

#[test]
fn a_time_needs_its_unit() {
    let with = |value: &str| check(format!("server:\n  timeouts:\n    {value}"));
    for good in ["drain: 0", "notice: 0s", "client: 1m 30s", "provider: 2 Hours", "idle: 1.5h"] {
        assert!(with(good).contains("is valid"), "{}", with(good));
    }
    for bad in ["drain: 30", "drain: -1s", "drain: 25h", "drain: soon"] {
        assert!(
            with(bad).contains("at `server.timeouts.drain`: expected a time with its unit"),
            "{}",
            with(bad)
        );
    }
    assert!(with("client: 0s").ends_with("at `server.timeouts.client`: it must be above zero"));
}

#[test]
fn the_configuration_for_compose_is_valid() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/gateway.yaml");
    let home = Home::new();
    let mut command = home.command(&["config", "check", "--config", file.to_str().unwrap()]);
    command.envs([("DATABASE_URL", "postgres://wakeline@postgres/wakeline"), ("CLICKHOUSE_PASSWORD", "any")]);
    let checked = Output::of(command.spawn().unwrap());
    assert!(checked.stdout.ends_with("is valid: 3 providers, 1 user, 0 keys.\n"), "{checked:?}");
}
