//! The figures that GitLab's merge request and its tests pin down.

use super::*;

on_every_engine!(
    twelve_sessions_are_of_eight_agents,
    gitlabs_cases_give_gitlabs_counts,
    a_session_is_in_the_window_and_the_bucket_of_its_start,
    windows_are_whole_buckets_and_the_one_that_is_filling,
);

/// As the merge request gives it.
const QUERY: &str = r#"
  query {
    group(fullPath: "your-group") {
      all:      aiGovernanceMetrics(agentClass: ALL)          { sessions { count } agents { count } }
      internal: aiGovernanceMetrics(agentClass: INTERNAL_DAP)  { sessions { count } agents { count } }
      external: aiGovernanceMetrics(agentClass: EXTERNAL)      { sessions { count } agents { count } }
    }
  }"#;
const KPI: &str = "{ count previousCount comparableCount trend { bucketStart count } }";

fn identity(company: &Company, project: &str, agent_type: &str, machine: &str) -> Value {
    let identity = json!({"project": project, "agent_type": agent_type, "machine_fingerprint": machine});
    let id = accepted(&company.send(KEY, "POST", IDENTITIES, &identity))["id"].clone();
    json!({"project": project, "agent_identity_id": id})
}

fn points(kpi: &Value) -> Vec<u64> {
    kpi["trend"].as_array().unwrap().iter().map(|point| point["count"].as_u64().unwrap()).collect()
}

fn twelve_sessions_are_of_eight_agents(company: &Company) {
    let (api, web) = ("your-group/api", "your-group/sub/web");
    for environment in ["web", "web", "ambient", "ide", "chat"] {
        company.open(json!({"project": api, "environment": environment, "definition": "developer"}));
    }
    company.open(json!({"namespace": "your-group/sub", "environment": "ambient"}));
    company.open(json!({"project": api, "environment": "chat_partial", "definition": "chat"}));
    for machine in ["laptop", "laptop", "runner"] {
        company.open(identity(company, api, "claude-code", machine));
    }
    company.open(identity(company, web, "claude-code", "laptop"));
    company.open(json!({"project": api, "agent_type": "opencode"}));
    let bobs = json!({"project": api, "agent_type": "opencode", "external_id": "0"});
    accepted(&company.send("wl_bob_key", "POST", SESSIONS, &bobs));

    let counts =
        |sessions: u64, agents: u64| json!({"sessions": {"count": sessions}, "agents": {"count": agents}});
    let group = json!({"all": counts(12, 8), "internal": counts(6, 3), "external": counts(6, 5)});
    assert_eq!(company.graphql(ADMIN_TOKEN, QUERY), json!({"data": {"group": group}}));
    assert_eq!(company.counts("project Your-Group/API"), json!([10, 6]));
}

/// Each case has a group of its own, and a session is in that group's `api` unless it says otherwise.
fn gitlabs_cases_give_gitlabs_counts(company: &Company) {
    let all = |field: &str, values: &[&str]| Vec::from_iter(values.iter().map(|value| json!({field: value})));
    let external = |agent_type, environment| json!({"agent_type": agent_type, "environment": environment});
    let machines = ["laptop", "runner"].map(|machine| identity(company, "machines/api", "codex", machine));
    let cases = [
        ("flows", all("definition", &["developer", "developer", "code_review/v1"]), [3, 1]),
        ("chat", all("definition", &["chat", "Chat", "developer"]), [1, 1]),
        ("below", vec![json!({"project": "below/sub/api"}), json!({"namespace": "below/sub"})], [2, 2]),
        (
            "out",
            all("project", &["out/api", "outside/api", "out-side/api", "out.side/api", "out0/api", "out"]),
            [1, 1],
        ),
        ("sub", [vec![json!({})], all("namespace", &["sub/a", "sub/b"])].concat(), [3, 3]),
        ("spellings", all("environment", &["ide", "chat", "web", "ambient"]), [4, 2]),
        ("partial", all("environment", &["chat", "chat_partial"]), [2, 2]),
        (
            "types",
            vec![
                external("pi", "ide"),
                external("pi", "web"),
                external("codex", "ide"),
                external("zed", "ide"),
            ],
            [4, 3],
        ),
        ("machines", [all("agent_type", &["pi", "zed"]), machines.to_vec()].concat(), [4, 4]),
    ];
    for (group, sessions, expected) in cases {
        for mut session in sessions {
            if session.get("project").or(session.get("namespace")).is_none() {
                session["project"] = format!("{group}/api").into();
            }
            company.open(session);
        }
        assert_eq!(company.counts(&format!("group {group}")), json!(expected), "{group}");
    }
    let none =
        company.metrics("group flows", "agentClass: EXTERNAL", &format!("sessions {KPI} agents {KPI}"));
    for kpi in [&none["sessions"], &none["agents"]] {
        assert_eq!((pick(kpi, "count previousCount"), points(kpi)), (json!([0, 0]), vec![0; 8]));
    }
}

fn a_session_is_in_the_window_and_the_bucket_of_its_start(company: &Company) {
    let ask =
        |group: &str| company.metrics(&format!("group {group}"), "", &format!("sessions {KPI} agents {KPI}"));
    let totals = "sessions/count sessions/previousCount agents/count agents/previousCount";
    for (day, definition) in [("07-01", "a"), ("07-01", "a"), ("06-20", "a"), ("07-01", "chat")] {
        company.open(json!({"started_at": format!("2027-{day}T12:00:00Z"), "definition": definition}));
    }
    assert_eq!(pick(&ask("acme"), totals), json!([2, 1, 1, 1]));

    for day in ["2027-06-28", "2027-07-01"] {
        company.open(json!({"project": "twice/api", "started_at": day}));
    }
    let agents = &ask("twice")["agents"];
    assert_eq!((agents["count"].as_u64(), points(agents)), (Some(1), vec![0, 0, 1, 0, 0, 1, 0, 0]));

    for at in
        ["06-18T23:59:59.999", "06-19T00:00:00", "06-25T23:59:59.999", "06-26T00:00:00", "07-03T00:00:00"]
    {
        company.open(json!({"project": "edges/api", "started_at": format!("2027-{at}Z")}));
    }
    assert_eq!(pick(&ask("edges")["sessions"], "count previousCount comparableCount"), json!([2, 2, 1]));
}

fn windows_are_whole_buckets_and_the_one_that_is_filling(company: &Company) {
    for (timeframe, from, previous_from, length) in [
        ("LAST_24_HOURS", "2027-07-02T15:00:00Z", "2027-07-01T15:00:00Z", 25),
        ("LAST_7_DAYS", "2027-06-26T00:00:00Z", "2027-06-19T00:00:00Z", 8),
        ("LAST_30_DAYS", "2027-06-03T00:00:00Z", "2027-05-04T00:00:00Z", 31),
    ] {
        let first: Time = previous_from.parse().unwrap();
        for at in [first - Duration::from_millis(1), first] {
            company.open(json!({"namespace": timeframe, "started_at": at}));
        }
        let arguments = format!("timeframe: {timeframe}");
        let kpi = &company.metrics(&format!("group {timeframe}"), &arguments, &format!("sessions {KPI}"))["sessions"];
        assert_eq!(
            (pick(kpi, "trend/0/bucketStart previousCount"), points(kpi).len()),
            (json!([from, 1]), length)
        );
    }
}
