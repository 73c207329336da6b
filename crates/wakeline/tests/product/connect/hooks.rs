//! From an agent's hook to its session.

use std::net::TcpListener;
use std::time::Duration;

use wakeline_core::Time;

use super::*;

const SAVED: &str = ".local/share/wakeline/connections/claude/connection.json";
const QUEUE: &str = ".local/share/wakeline/connections/claude/queue";

fn connected(gateway: &Gateway) -> Home {
    let home = Home::new();
    clone(&home, "work", "git@git.example.com:Acme/Platform/calc.git");
    connect(&home, &["claude", "--server", &gateway.url()]);
    home
}

fn point_at(home: &Home, url: &str) {
    edit(home, SAVED, |saved| saved["target"]["server"]["url"] = url.into());
}

/// `doctor` returns once all that waited is delivered.
fn deliver(home: &Home) {
    let output = home.run(&["doctor"]);
    assert!(output.stdout.contains("all hook events are delivered"), "{output:?}");
}

fn send(gateway: &Gateway, sent_at: Time, events: &[(&str, Time)]) -> Message {
    let event = |(id, at): &(&str, Time)| json!({"agent_type": "codex", "session_id": id, "event": "started", "at": at});
    let batch = json!({"sent_at": sent_at, "events": events.iter().map(event).collect::<Vec<_>>()});
    gateway.post("/api/v1/agents/hooks", batch.to_string()).send()
}

#[test]
fn a_session_gets_its_status_and_machine_and_only_a_teams_project() {
    let gateway = Gateway::with(VENDORS);
    let home = connected(&gateway);
    clone(&home, "hobby", "https://git.example.com/ada/diary.git");
    for (event, session, folder) in
        [("SessionStart", "a", "work"), ("SessionEnd", "a", "work"), ("Stop", "b", "hobby")]
    {
        fire(&home, hook_input(&home, event, session, folder));
        deliver(&home);
        gateway.clock.advance(Duration::from_mins(1));
    }

    let sessions = gateway.list("agent-sessions");
    let facts = |session| pick(session, "external_session_id harness project status sources owner");
    assert_eq!(
        Value::from_iter(sessions.iter().map(facts)),
        json!([
            ["a", "claude-code", "acme/platform/calc", "completed", ["hook"], "ada@example.com"],
            ["b", "claude-code", null, "running", ["hook"], "ada@example.com"],
        ])
    );
    assert!(sessions[0]["machine"].is_string() && sessions[0]["machine"] == sessions[1]["machine"]);
}

#[test]
fn no_path_prompt_credential_or_machine_id_leaves_the_machine() {
    let (gateway, listener) = (Gateway::with(VENDORS), Provider::start());
    let home = connected(&gateway);
    clone(&home, "MARKER", "https://MARKER:MARKER@MARKER.example.com/acme/calc.git");
    point_at(&home, &listener.url());
    let me = gateway.anonymous("GET", "/api/v1/agents/me").header("x-api-key", KEY).send();
    listener.will(Reply::json(me.text()));
    listener.will(Reply::json(r#"{"accepted": 1, "ignored": 0}"#));
    let mut input = hook_input(&home, "Stop", "s1", "MARKER");
    for field in ["prompt", "last_assistant_message", "model", "source", "transcript_path"] {
        input[field] = "/MARKER".into();
    }
    fire(&home, input);

    let [asked, batch] = [listener.received(), listener.received()];
    assert_eq!(
        pick(&batch.json()["events"][0], "session_id project event"),
        json!(["s1", "acme/calc", "active"])
    );
    let sent = format!("{:?}{:?}{}", asked, batch.headers, batch.text()).to_lowercase();
    let id = fs::read_to_string("/etc/machine-id").ok().filter(|id| !id.trim().is_empty());
    let id = id.or_else(|| fs::read_to_string(home.path(".local/share/wakeline/machine-id")).ok());
    for private in ["marker", "home é"].into_iter().chain(id.as_deref().map(str::trim)) {
        assert!(!sent.contains(private), "{private} is in {sent}");
    }
}

#[test]
fn events_wait_for_a_server_that_hangs_and_outlive_their_folder() {
    let (gateway, hanging) = (Gateway::with(VENDORS), TcpListener::bind("127.0.0.1:0").unwrap());
    let home = connected(&gateway);
    point_at(&home, &format!("http://{}", hanging.local_addr().unwrap()));
    let mut input = hook_input(&home, "Stop", "s1", "work");
    input["transcript_path"] = "/work/s1.jsonl".into();
    fire(&home, input);
    let held = hanging.accept().unwrap();
    let waiting =
        fs::read_dir(home.path(QUEUE)).unwrap().flat_map(|file| fs::read_to_string(file.unwrap().path()));
    let waiting = String::from_iter(waiting);
    assert!(waiting.contains("acme/platform/calc") && !waiting.contains("/work"), "{waiting}");
    fs::remove_dir_all(home.path("work")).unwrap();
    fire(&home, hook_input(&home, "SessionEnd", "s1", "work"));
    drop((held, hanging));
    let away = home.run(&["doctor"]);
    assert!(away.code == 1 && away.stdout.contains("wait for it: 2"), "{away:?}");

    point_at(&home, &gateway.url());
    deliver(&home);
    assert_eq!(pick(&gateway.sessions()[0], "project status"), json!(["acme/platform/calc", "completed"]));
}

#[test]
fn the_queue_keeps_the_newest_events_and_drops_what_is_damaged() {
    let (gateway, listener) = (Gateway::with(VENDORS), Provider::start());
    let home = connected(&gateway);
    point_at(&home, &listener.url());
    let event =
        json!({"session": "s", "event": "active", "at": START, "place": {"project": null}}).to_string();
    (0..5003).for_each(|index| drop(home.write(&format!("{QUEUE}/{index:013}.event"), &event)));
    home.write(&format!("{QUEUE}/0000000000100.event"), "{");
    listener.will(Reply::whole(503, ""));
    fire(&home, hook_input(&home, "Stop", "s", "work"));
    listener.received();

    let is_kept = |index: u32| home.path(&format!("{QUEUE}/{index:013}.event")).exists();
    assert_eq!([3, 4, 100, 5002].map(is_kept), [false, true, false, true]);
}

#[test]
fn whatever_it_is_given_the_hook_is_silent_and_succeeds() {
    let gateway = Gateway::with(VENDORS);
    let home = connected(&gateway);
    let prose = hook_input(&home, "Stop", "not an id", "work");
    for input in ["", "{", "[]", "null", &prose.to_string(), &"[".repeat(100_000)] {
        fire(&home, input);
    }
    for args in
        [&["hook"][..], &["hook", "emacs"], &["hook", "--nonsense"], &["hook", "claude", "/dev/null/x", "y"]]
    {
        let output = with_input(home.command(args).env("WAKELINE_CONFIG", ""), b"\xff");
        assert_eq!((output.code, &*output.stdout, &*output.stderr), (0, "", ""));
    }
    let mut stalled = home.command(&["hook", "claude"]).stdin(Stdio::piped()).spawn().unwrap();
    let _open = stalled.stdin.take();
    assert!(stalled.wait().unwrap().success());
    deliver(&home);
    assert!(gateway.sessions().is_empty());

    fire(&home, format!("\u{feff}{:#}", hook_input(&home, "Stop", "s1", "work")).replace('\n', "\r\n"));
    deliver(&home);
    assert_eq!(gateway.sessions().len(), 1);
}

#[test]
fn with_no_server_it_records_into_the_local_database_until_it_is_undone() {
    let home = Home::new();
    clone(&home, "hobby", "https://git.example.com/ada/diary.git");
    connect(&home, &["claude"]);
    fire(&home, hook_input(&home, "SessionStart", "s1", "hobby"));
    let still_loaded = text(&home, CLAUDE);
    connect(&home, &["claude", "--undo"]);
    home.write(CLAUDE, still_loaded);
    fire(&home, hook_input(&home, "SessionStart", "s2", "hobby"));

    assert!(!home.path(QUEUE).exists());
    let listed = home.run(&["sessions", "--json"]).json();
    assert_eq!(
        pick(&listed, "total items/0/external_session_id items/0/project"),
        json!([1, "s1", "ada/diary"])
    );
}

#[test]
fn times_move_to_the_servers_clock_and_are_never_in_the_future() {
    let gateway = Gateway::with(VENDORS);
    let (now, hour) = (gateway.clock.now(), Duration::from_hours(1));
    let (ahead, behind, in_step) = (now + hour * 5, now - hour * 9000, now - Duration::from_millis(300));
    send(&gateway, behind, &[("behind", behind - hour * 3)]);
    send(&gateway, ahead, &[("ahead", ahead - hour * 2)]);
    send(&gateway, in_step, &[("in-step", now - hour)]);
    let answer = send(
        &gateway,
        now + Duration::from_secs(1),
        &[("future", now + hour), ("old", now - hour * 24 * 91), ("a b", now)],
    );
    assert_eq!(answer.json(), json!({"accepted": 1, "ignored": 2}));

    let starts = gateway
        .list("agent-sessions")
        .into_iter()
        .map(|session| pick(&session, "external_session_id started_at"));
    assert_eq!(
        Value::from_iter(starts),
        json!([
            ["behind", now - hour * 3],
            ["ahead", now - hour * 2],
            ["in-step", now - hour],
            ["future", now]
        ])
    );
    assert!(send(&gateway, now, &[("s", now); 1001]).text().contains("1000 events at most"));
}
