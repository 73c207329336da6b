//! `wakeline demo`, through the binary.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

const SESSIONS: &str = "/api/v1/admin/observability/agent-sessions";

struct Demo {
    serving: Serving,
    greeting: Vec<String>,
}

impl Demo {
    fn start(command: &mut Command) -> Self {
        let mut child = command.args(["--bind", "127.0.0.1:0"]).spawn().unwrap();
        let mut out = BufReader::new(child.stdout.take().unwrap());
        let greeting: Vec<_> =
            (&mut out).lines().map(Result::unwrap).take_while(|line| !line.starts_with("Ctrl-C")).collect();
        let Some(first) = greeting.first() else { panic!("{:?}", Output::of(child)) };
        let address = first.rsplit_once("http://").unwrap().1.parse().unwrap();
        Self { serving: Serving { address, child, greeting: out }, greeting }
    }

    fn link(&self, label: &str) -> &str {
        let line = self.greeting.iter().find(|line| line.trim().starts_with(label)).unwrap();
        &line[line.find("/admin").unwrap()..]
    }

    fn sign_in(&self, role: &str) -> impl Fn(&str) -> Message + use<> {
        let address = self.serving.address;
        let response = Call::new(address, "GET", self.link(role)).send();
        let cookie = response.header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
        move |path| Call::new(address, "GET", path).header("cookie", &cookie).send()
    }
}

fn pick(value: &Value, pointers: &[&str]) -> Value {
    pointers.iter().map(|pointer| value.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn the_demo_serves_a_scored_month_and_leaves_nothing_behind() {
    let (home, temporary) = (Home::new(), Home::new());
    let mut command = home.command(&["demo"]);
    let mut demo =
        Demo::start(command.env("TMPDIR", temporary.path("")).env("WAKELINE_CONFIG", "absent.yaml"));
    let get = demo.sign_in("Platform admin");
    let [jira, repository] = ["Jira release", "Repository"].map(|title| {
        assert_eq!(get(demo.link(title)).status(), 200);
        get(&format!("{SESSIONS}/{}", demo.link(title).rsplit_once('=').unwrap().1)).json()
    });
    let counts = ["/request_count", "/tool_call_count", "/direct_mcp_call_count"];
    assert_eq!(pick(&jira, &counts), json!([10, 9, 2]));
    assert_eq!(pick(&repository, &counts), json!([10, 9, 0]));
    let file_calls = |session: &Value| {
        session["activity"].as_array().unwrap().iter().filter(|call| call["kind"] == "file").count()
    };
    assert_eq!([file_calls(&jira), file_calls(&repository)], [5, 8]);
    let servers = jira["report"]["sections"]["tools"]["servers"].as_array().unwrap();
    let server = servers.iter().find(|server| server["name"] == "jira").unwrap();
    assert_eq!(pick(server, &["/tools_offered", "/calls"]), json!([6, 2]));
    assert!(jira["score"].is_number() && repository["score"].is_number());

    let list = get(&format!("{SESSIONS}?page_size=200")).json();
    let count = |test: fn(&Value) -> bool| {
        list["items"].as_array().unwrap().iter().filter(|session| test(session)).count()
    };
    assert!(count(|session| session["score"].is_number()) > 100);
    assert!(count(|session| session["caller"] == "service_account") > 10);
    assert_eq!(count(|session| session["state"] == "open"), 2);
    assert_eq!(count(|session| session["harness"].is_null() || session["owner"].is_null()), 0);

    let (mut kinds, mut healthy) = (BTreeSet::new(), 0);
    for session in list["items"].as_array().unwrap().iter().take(100) {
        let detail = get(&format!("{SESSIONS}/{}", session["id"].as_str().unwrap())).json();
        let findings = detail["report"]["findings"].as_array().unwrap();
        healthy += u64::from(findings.is_empty());
        kinds.extend(findings.iter().map(|finding| finding["kind"].to_string()));
        assert!(findings.iter().all(|finding| finding["cause"] != "unexplained"), "{findings:?}");
    }
    assert!(kinds.len() == 8 && healthy > 30, "{healthy} {kinds:?}");

    let blamed = get("/api/v1/admin/observability/savings?by=agent&days=90&cause=system_changed").json();
    assert_eq!(pick(&blamed, &["/total", "/items/0/name"]), json!([1, "claude-code"]));

    demo.serving.signal("TERM");
    assert!(demo.serving.child.wait().unwrap().success());
    for folder in [home, temporary] {
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
    }
}

#[test]
fn a_kept_folder_is_seeded_once_and_shows_each_capability_state() {
    let home = Home::new();
    let seed = |more: &[&str]| home.run(&[&["demo", "--dir", "kept", "--seed-only"], more].concat());
    assert_eq!(seed(&[]).code, 0);
    let start = |access, scores| {
        let mut command = home.command(&["demo", "--dir", "kept", "--access", access]);
        Demo::start(command.env("AGENT_ANALYSIS_CALIBRATED_SCORE_ENABLED", scores))
    };
    let mut links = Vec::new();
    for (access, scores, statuses, scored) in [
        ("hidden", "", [403, 403, 403], false),
        ("calibration", "", [200, 403, 403], false),
        ("scores", "", [200, 403, 403], true),
        ("team-admins", "", [200, 200, 403], true),
        ("team-admins", "false", [200, 403, 403], false),
        ("self", "", [200, 200, 200], true),
    ] {
        let demo = start(access, scores);
        let path = format!("{SESSIONS}?external_session_id=demo-repository");
        let lists = ["Platform admin", "Team admin", "Member"].map(|role| demo.sign_in(role)(&path));
        assert_eq!(lists.each_ref().map(Message::status), statuses, "{access}");
        assert_eq!(lists[0].json()["items"][0]["score"].is_number(), scored, "{access}");
        assert!(seed(&["--reset"]).stderr.contains("another demo is using"));
        links.push(demo.link("Repository").to_owned());
    }
    links.dedup();
    assert_eq!(links.len(), 1);

    let settings = || fs::read_to_string(home.path("kept/gateway.yaml")).unwrap();
    let before = settings();
    assert_eq!((seed(&[]).code, settings()), (0, before), "seeding changes no access setting");
    let mut hidden = home.command(&["demo", "--dir", "kept"]);
    let hidden = Demo::start(hidden.env("AGENT_ANALYSIS_SHADOW_DIAGNOSTICS_ENABLED", "false"));
    assert_eq!(hidden.sign_in("Platform admin")(SESSIONS).status(), 403);
    drop(hidden);

    let notes = home.write("kept/notes.txt", "mine");
    assert_eq!(seed(&["--reset"]).code, 0);
    assert!(notes.exists());
    let store = wakeline_store::Location::Sqlite(home.path("kept/wakeline.db"));
    let store = wakeline_store::Store::open(store, Default::default()).unwrap();
    let paging = wakeline_store::Paging { page: 1, page_size: 1000 };
    let sessions = store.sessions(&Default::default(), paging).unwrap().items;
    assert!(sessions.len() > 100);
    assert!(
        sessions
            .iter()
            .all(|stored| stored.summary.is_none() && !links[0].ends_with(&stored.session.id.to_string()))
    );
}

#[test]
fn a_folder_that_the_demo_did_not_make_is_refused() {
    let home = Home::new();
    home.write("mine/wakeline.db", "precious");
    let refused = home.run(&["demo", "--dir", "mine", "--seed-only", "--reset"]);
    assert!(refused.code == 1 && refused.stderr.contains("did not make"), "{refused:?}");
    assert_eq!(home.all_bytes("none"), b"precious");
    assert_eq!(home.run(&["demo", "--seed-only"]).code, 2);
}
