//! `agent_analysis`: what its settings show and to whom, its commands, and its worker.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

const SESSIONS: &str = "/api/v1/admin/observability/agent-sessions";
const PAGE: &str = "/admin/observability/agent-sessions";
const CALIBRATED: &str = "calibrated_score_enabled: true, calibration_approval_id: any";
const HOUR: Duration = Duration::from_hours(1);

/// Seven equal sessions that have ended. The last has a score of 70.7.
fn with_a_score(settings: &str) -> Gateway {
    let gateway = Gateway::with(&format!("{PROVIDERS}agent_analysis: {{ {settings} }}"));
    for id in 0..7 {
        gateway.turn(&[("x-wakeline-session-id", &id.to_string())]);
        gateway.clock.advance(Duration::from_secs(60));
    }
    gateway.clock.advance(HOUR);
    gateway
}

fn get(gateway: &Gateway, token: &str, path: &str) -> Message {
    gateway.anonymous("GET", path).header("authorization", &format!("Bearer {token}")).send()
}

#[test]
fn no_page_api_or_command_gives_a_score_until_it_is_calibrated() {
    for (settings, is_shown) in
        [("shadow_diagnostics_enabled: true, calibration_approval_id: any", false), (CALIBRATED, true)]
    {
        let gateway = with_a_score(settings);
        let session = gateway.sessions().remove(6);
        let id = session["id"].as_str().unwrap();
        let status = if is_shown { "scored" } else { "not_shown" };
        assert_eq!(
            json!([
                session["score_status"],
                session["report"]["score"]["status"],
                session["report"]["score"]["parts"]["cost_rank"]
            ]),
            json!([status, status, 0.5])
        );

        let paths =
            [SESSIONS.into(), format!("{SESSIONS}/{id}"), PAGE.into(), format!("{PAGE}?session_id={id}")];
        let pages = paths.map(|path| get(&gateway, ADMIN_TOKEN, &path).text().to_owned());
        assert!(pages[2..].iter().all(|page| page.contains("Score not shown") != is_shown));
        let commands = [&["sessions", "--json"][..], &["sessions", id, "--json"], &["sessions", id]];
        let printed = commands.map(|command| Home::new().run_with(&gateway.config_path(), command).stdout);
        for text in pages.iter().chain(&printed) {
            assert!(text.contains(id) && text.contains("70.7") == is_shown, "{text}");
        }
    }
}

#[test]
fn team_leaders_see_their_own_team_once_both_switches_are_on() {
    let people = "
teams: [{ id: red }, { id: blue }]
users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin], membership: { team: blue } }
  - { email: bob@example.com, keys: [wl_bob_key], admin_tokens: [member], membership: { team: red } }
  - { email: cy@example.com, admin_tokens: [leader], membership: { team: red, role: admin } }";
    let both = format!("{CALIBRATED}, team_admin_enabled: true");
    for (settings, status) in
        [("shadow_diagnostics_enabled: true, team_admin_enabled: true", 403), (CALIBRATED, 403), (&both, 200)]
    {
        let gateway = Gateway::with(&format!("{PROVIDERS}agent_analysis: {{ {settings} }}{people}"));
        let [blue, red] = [KEY, "wl_bob_key"].map(|key| {
            gateway.log_of(&gateway.turn(&[("x-wakeline-key", key)]))["session_id"]
                .as_str()
                .unwrap()
                .to_owned()
        });
        for path in
            [SESSIONS.into(), format!("{SESSIONS}/{red}"), PAGE.into(), format!("{PAGE}?session_id={red}")]
        {
            let answer = get(&gateway, "leader", &path);
            assert_eq!(
                (answer.status(), answer.text().contains(&blue), get(&gateway, "member", &path).status()),
                (status, false, 403)
            );
        }
        for path in [format!("{SESSIONS}/{blue}"), format!("{PAGE}?session_id={blue}")] {
            assert_eq!(get(&gateway, "leader", &path).status(), if status == 200 { 404 } else { 403 });
        }
    }
}

#[test]
fn each_switch_disables_its_own_section() {
    for name in ["tokens", "cache", "context", "tools", "skills", "reliability", "outcomes", "finish_reasons"]
    {
        let gateway = Gateway::with(&format!(
            "{PROVIDERS}agent_analysis: {{ shadow_diagnostics_enabled: true, metrics: {{ {name}: false }} }}"
        ));
        gateway.turn(&[]);
        let sections = gateway.sessions()[0]["report"]["sections"].as_object().unwrap().clone();
        let disabled: Vec<_> = sections
            .iter()
            .filter(|(_, section)| **section == json!({"state": "disabled"}))
            .map(|(name, _)| name)
            .collect();
        assert_eq!(disabled, [name]);
    }
}

#[test]
fn recompute_only_queues_and_a_second_time_queues_nothing() {
    let (mut gateway, home) = (with_a_score("shadow_diagnostics_enabled: true"), Home::new());
    let id = gateway.sessions()[0]["id"].as_str().unwrap().to_owned();
    gateway.stop();
    let kept = "agent_analysis: { context_input_boundary_tokens: 1000, cache_profiles: [{ model: sonnet, minimum_tokens: 9 }] }";
    std::fs::write(gateway.config_path(), kept).unwrap();
    let run = |args: &[&str]| home.run_with(&gateway.config_path(), args);
    let recompute = |args: &[&str]| run(&[&["recompute-agent-analysis"], args].concat());
    assert_eq!(run(&["sessions", "--json"]).json()["items"][6]["report_stale"], true);

    let printed =
        [&["--session-id", &id][..], &["--limit", "3"], &[], &[]].map(|args| recompute(args).stdout);
    assert_eq!(
        printed,
        [(1, 1), (3, 2), (7, 4), (7, 0)]
            .map(|(matched, queued)| format!("matched_count: {matched}\nenqueued_count: {queued}\n"))
    );
    assert_eq!(["0", "1000", "1001"].map(|limit| recompute(&["--limit", limit]).code), [2, 0, 2]);
    let session = run(&["sessions", &id, "--json"]).json();
    let sections = &session["report"]["sections"];
    assert_eq!(
        json!([
            session["report_stale"],
            sections["context"]["peak_use"],
            sections["cache"]["profiles"][0]["minimum_tokens"]
        ]),
        json!([false, 1.3, 9])
    );
    assert_eq!(recompute(&[]).stdout, "matched_count: 0\nenqueued_count: 0\n");
}

#[test]
fn variables_override_the_file_and_a_wrong_one_stops_the_start() {
    let (gateway, home) = (with_a_score("shadow_diagnostics_enabled: true"), Home::new());
    gateway.sessions();
    let run = |variables: &[(&str, &str)]| {
        let mut command = home.command(&["sessions", "--json"]);
        command
            .env("WAKELINE_CONFIG", gateway.config_path())
            .envs(variables.iter().map(|(name, value)| (format!("AGENT_ANALYSIS_{name}"), value)));
        Output::of(command.spawn().unwrap())
    };
    assert_eq!(
        run(&[("CALIBRATED_SCORE_ENABLED", "TRUE"), ("CALIBRATION_APPROVAL_ID", "any"), ("ENABLED", "")])
            .json()["items"][0]["score"],
        70.7
    );
    for (name, value, problem) in [
        ("CALIBRATED_SCORE_ENABLED", "1", "needs a calibration_approval_id"),
        ("ENABLED", "maybe", "must be true or false"),
        ("TEAM_ADMIN_ENABLED", "2", "must be true or false"),
        ("QUEUE_RETENTION_DAYS", "0", "must be a number of days"),
    ] {
        let output = run(&[(name, value)]);
        assert!(
            output.code == 1 && output.stderr.contains(&format!("AGENT_ANALYSIS_{name} {problem}")),
            "{output:?}"
        );
    }
}

#[test]
fn a_server_finalizes_and_purges_by_itself_also_with_analysis_off() {
    let gateway = Gateway::with(&format!(
        "{PROVIDERS}agent_analysis: {{ enabled: false, shadow_diagnostics_enabled: true }}"
    ));
    gateway.turn(&[]);
    let comes_to_show = |path: &str, pointer: &str, wanted: Value| {
        let started = Instant::now();
        while get(&gateway, ADMIN_TOKEN, path).json().pointer(pointer) != Some(&wanted) {
            assert!(started.elapsed() < Duration::from_secs(30), "{pointer} of {path} never became {wanted}");
            std::thread::park_timeout(Duration::from_millis(20));
        }
    };
    comes_to_show(SESSIONS, "/items/0/state", json!("open"));
    gateway.clock.advance(HOUR * 24 * 31);
    comes_to_show("/api/v1/admin/observability/request-logs", "/total", json!(0));
    assert_eq!(gateway.sessions()[0]["outcome"], "succeeded");
}

#[test]
fn an_owner_is_deleted_only_when_that_is_confirmed() {
    let (gateway, home) = (Gateway::start(), Home::new());
    [KEY, "wl_bob_key"].iter().for_each(|key| drop(gateway.turn(&[("x-wakeline-key", key)])));
    let owners = || gateway.list("request-logs").iter().map(|log| log["owner"].clone()).collect::<Value>();
    let delete = |args: &[&str]| home.run_with(&gateway.config_path(), &[&["delete-owner"], args].concat());
    assert_eq!(owners(), json!(["ada@example.com", "bob@example.com"]));
    assert!(delete(&["Bob@example.com"]).stderr.contains("would delete 1 session"));
    assert!(delete(&["bop@example.com", "--yes"]).stderr.contains("nothing is stored of bop@example.com"));
    assert_eq!(gateway.sessions().len(), 2);
    assert_eq!(
        (delete(&["Bob@example.com", "--yes"]).code, owners(), gateway.sessions().len()),
        (0, json!(["ada@example.com"]), 1)
    );
}

#[test]
fn a_detail_lists_activity_up_to_its_limits_and_the_report_counts_all() {
    for (calls, files_each, listed) in [(1001, 1, [1000, 1000]), (11, 200, [11, 2048]), (10, 200, [10, 2000])]
    {
        let gateway = Gateway::start();
        for part in 0..11 {
            let call = |n: u64| {
                let files: Vec<_> = (0..files_each).map(|file| format!("f{n}-{file}")).collect();
                json!({"type": "tool_use", "id": format!("call{n}"), "name": "Bash", "input": {"command": format!("cat {}", files.join(" "))}})
            };
            let content: Value = (0..calls).filter(|n| n % 11 == part).map(call).collect();
            gateway.provider.will(Reply::json(&MESSAGE.replace("[]", &content.to_string())));
            gateway.post("/v1/messages", PROMPT).header("x-wakeline-agent", "claude-code").send();
        }
        let session = gateway.sessions().remove(0);
        let activity = session["activity"].as_array().unwrap();
        assert_eq!(
            [activity.len(), activity.iter().map(|call| call["actions"].as_array().unwrap().len()).sum()],
            listed
        );
        let files = &session["report"]["sections"]["outcomes"]["files_read"];
        assert_eq!(
            json!([session["activity_truncated"], session["tool_call_count"], files]),
            json!([calls != 10, calls, calls * files_each])
        );
    }
}
