//! The binary's commands. A shell script stands in for the agent here; the real ones run in `e2e/`.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::sync::mpsc;

use serde_json::json;

use crate::support::*;

pub const ASK: &str = r#"curl -sS "$ANTHROPIC_BASE_URL/v1/messages" -A claude-cli/2.1.358 -H "x-api-key: sk-own" \
    -H "x-claude-code-session-id: $1" -d '{"model":"claude-sonnet-4-6","messages":[]}' >/dev/null"#;

pub fn home_with_agent(script: &str) -> Home {
    let home = Home::new();
    // A child writes it: a file that this process had open could be inherited by another test's child, and be busy.
    let source = home.write("bin/source", format!("#!/bin/sh\n{script}"));
    assert!(Command::new("cp").arg(source).arg(home.path("bin/claude")).status().unwrap().success());
    fs::set_permissions(home.path("bin/claude"), Permissions::from_mode(0o755)).unwrap();
    home
}

pub fn start_agent(home: &Home, provider: &Provider, session: &str) -> Child {
    home.command(&["run", "--", "claude", session]).env("ANTHROPIC_BASE_URL", provider.url()).spawn().unwrap()
}

#[test]
fn run_prints_the_session_and_exits_with_the_agents_status() {
    let (home, provider) =
        (home_with_agent(&format!("{ASK}\n{ASK}\necho agent output; exit 7")), Provider::start());
    provider.will(Reply::json(MESSAGE));
    provider.will(Reply::json(&MESSAGE.replace("claude-sonnet-4-6", "claude-unheard-of")));
    let output = Output::of(start_agent(&home, &provider, "s1"));

    assert_eq!((output.code, &*output.stdout), (7, "agent output\n"));
    assert_eq!(provider.received().header("x-api-key"), Some("sk-own"));
    for line in [
        "Cost         at least $0.0021, 1 of 2 requests priced",
        "Requests     2 (2 succeeded)",
        "Cache        76% of input read from cache, 0.20 tokens written per token read",
        "Cache read           2,000     $0.0003",
        "No price is known for the model. (1 request)",
    ] {
        assert!(output.stderr.contains(line), "no `{line}` in:\n{}", output.stderr);
    }
    assert!(output.stderr.contains(&home.run(&["sessions", "s1"]).stdout));
}

#[test]
fn several_first_starts_and_a_server_share_one_sqlite_file() {
    let (home, provider) =
        (home_with_agent(&format!("for n in 1 2 3 4 5; do {ASK}; done")), Provider::start());
    (0..30).for_each(|_| provider.will(Reply::json(MESSAGE)));
    let agents: Vec<_> = (0..6).map(|n| start_agent(&home, &provider, &format!("s{n}"))).collect();
    let _server = home.serve();
    for output in agents.into_iter().map(Output::of) {
        assert!(output.code == 0 && output.stderr.contains("Requests     5 (5 succeeded)"), "{output:?}");
    }
    assert_eq!(home.run(&["sessions", "--json"]).json()["total"], 6);
    let mode = |name: &str| fs::metadata(home.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(".local/share/wakeline"), mode(".local/share/wakeline/gateway.key")], [0o700, 0o600]);
}

#[test]
fn run_passes_a_signal_on_and_still_reports() {
    let (home, provider) = (home_with_agent(&format!("{ASK}\necho ready; exec sleep 60")), Provider::start());
    provider.will(Reply::json(MESSAGE));
    let mut run = start_agent(&home, &provider, "s1");
    BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("kill").arg(run.id().to_string()).status().unwrap();
    let output = Output::of(run);
    assert!(output.code == 128 + 15 && output.stderr.contains("$0.0021"), "{output:?}");
}

#[test]
fn run_says_so_when_it_must_leave_an_agent_unchanged() {
    let home = home_with_agent("echo \"$ANTHROPIC_BASE_URL\"; exit 3");
    home.write_config("users: [{ email: a@example.com, platform_admin: true, keys: [wl_mine] }]");
    for (name, value, reason) in [
        ("CLAUDE_CODE_USE_VERTEX", "1", "CLAUDE_CODE_USE_VERTEX"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Wakeline-Key: k", "already goes through"),
        ("ANTHROPIC_AUTH_TOKEN", "wl_mine", "already goes through"),
    ] {
        let mut command = home.command(&["run", "claude"]);
        let output = Output::of(
            command.env("ANTHROPIC_BASE_URL", "http://127.0.0.1:9").env(name, value).spawn().unwrap(),
        );
        assert_eq!((output.code, &*output.stdout), (3, "http://127.0.0.1:9\n"));
        assert!(output.stderr.contains("unchanged") && output.stderr.contains(reason), "{output:?}");
    }
    let unknown = home.run(&["run", "--", "sh", "-c", "exit 4"]);
    assert!(unknown.code == 4 && unknown.stderr.contains("--agent"), "{unknown:?}");
    let missing = home.run(&["run", "--", "codex"]);
    assert!(missing.code == 127 && missing.stderr.contains("cannot start codex"), "{missing:?}");
}

#[test]
fn a_local_command_finalizes_what_is_due_and_prints_what_the_api_gives() {
    let mut gateway = Gateway::start();
    gateway.turn(&[("x-wakeline-session-id", "s1")]);
    let open = gateway.sessions().remove(0);
    assert_eq!(open["state"], "open");

    // The binary runs on the wall clock, for which this session is long over.
    let (home, config) = (Home::new(), gateway.config_path());
    let list = home.run_with(&config, &["sessions", "--json"]).json();
    assert_eq!(
        json!([list["items"][0]["state"], list["items"][0]["outcome"]]),
        json!(["finalized", "succeeded"])
    );
    assert_eq!(list, gateway.admin("agent-sessions").json());
    assert_eq!(
        home.run_with(&config, &["sessions", open["id"].as_str().unwrap(), "--json"]).json(),
        gateway.sessions()[0]
    );
    gateway.stop();
    assert_eq!(
        home.run_with(&config, &["sessions", "nonsense"]).stderr,
        "wakeline: there is no session `nonsense`\n"
    );
}

#[test]
fn serve_finishes_a_running_stream_when_it_is_told_to_stop() {
    let (home, provider, (go_on, signal)) = (Home::new(), Provider::start(), mpsc::channel());
    home.write_config(config_text(PROVIDERS, &provider));
    let mut server = home.serve();
    provider.will(Reply::stream(&MESSAGE_EVENTS[..2]).then_await(signal).then(&MESSAGE_EVENTS[2..]));
    let mut stream =
        Call::new(server.address, "POST", "/v1/messages").header("x-api-key", KEY).body(PROMPT).open();
    provider.received();
    server.signal("TERM");
    BufReader::new(server.child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    go_on.send(()).unwrap();

    assert_eq!(read_message(&mut stream).unwrap().text(), MESSAGE_EVENTS.concat());
    assert!(server.child.wait().unwrap().success());
    assert_eq!(home.run(&["sessions", "last", "--json"]).json()["usage"]["output"], 50);
}

#[test]
fn open_gives_a_fresh_link_to_the_running_server() {
    let home = Home::new();
    let server = home.serve();
    let link = home.run(&["open"]).stdout;
    let path = link.trim().strip_prefix(&format!("http://{}", server.address)).unwrap();
    assert_eq!(Call::new(server.address, "GET", path).send().status(), 303);
}

#[test]
fn another_deployment_secret_is_refused_until_it_is_adopted() {
    let home = home_with_agent("");
    assert_eq!(home.run(&["run", "claude"]).code, 0);
    let with_other = |args: &[&str]| {
        Output::of(home.command(args).env("WAKELINE_SECRET", "x".repeat(32)).spawn().unwrap())
    };
    let refused = with_other(&["serve", "--bind", "127.0.0.1:0"]);
    assert!(refused.code == 1 && refused.stderr.contains("another deployment secret"), "{refused:?}");
    assert_eq!([with_other(&["config", "adopt-secret"]).code, with_other(&["run", "claude"]).code], [0, 0]);
}

#[test]
fn a_new_price_reaches_unpriced_requests_and_only_a_reprice_changes_the_others() {
    let (gateway, home, web) = (Gateway::start(), Home::new(), Provider::start());
    let unheard_of = || {
        gateway.provider.will(Reply::json(&MESSAGE.replace("claude-sonnet-4-6", "claude-unheard-of")));
        gateway.post("/v1/messages", PROMPT).send()
    };
    let (known, unknown) = (gateway.turn(&[]), unheard_of());
    let costs = || {
        json!([
            gateway.log_of(&known)["cost_usd"],
            gateway.log_of(&unknown)["cost_usd"],
            gateway.sessions()[0]["cost_usd"]
        ])
    };
    assert_eq!(costs(), json!(["0.0021", null, "0.0021"]));

    let catalog = r#"{"providers":[{"id":"anthropic","models":[{"id":"any","match":{"starts_with":"claude-"},
        "prices":{"input_mtok":1,"cache_read_mtok":1,"output_mtok":1}}]}]}"#;
    web.will(Reply::whole(302, "").header("location", "/moved.json"));
    web.will(Reply::json(catalog));
    let prices = |args: &[&str]| home.run_with(&gateway.config_path(), &[&["prices"], args].concat());
    assert_eq!(
        prices(&["refresh", &web.url()]).stdout,
        "Loaded 1 model. Priced 1 request that had no price.\n"
    );
    assert_eq!(costs(), json!(["0.0021", "0.00135", "0.00345"]));

    home.write("broken.json", catalog.replace("starts_with", "sounds_like"));
    let refused = prices(&["refresh", "broken.json"]);
    assert!(refused.code == 1 && refused.stderr.contains("providers[0].models[0].match"), "{refused:?}");
    assert_eq!(prices(&["reprice", "--since", "2026-12-29"]).stdout, "Changed the rates of 0 requests.\n");
    assert_eq!(prices(&["reprice"]).stdout, "Changed the rates of 1 request.\n");
    assert_eq!(costs(), json!(["0.00135", "0.00135", "0.0027"]));
    assert_eq!(
        gateway.log_of(&unheard_of())["cost_usd"],
        "0.00135",
        "a running server takes the new catalog up"
    );
}
