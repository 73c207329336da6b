//! Cost, rankings, machines and bypassing, and the way to the explorer.

use super::*;

on_every_engine!(
    cost_is_exact_and_unknown_is_not_zero,
    sessions_are_shared_out_by_user_project_and_type,
    only_work_that_the_gateway_missed_bypasses_it,
);

fn cost_is_exact_and_unknown_is_not_zero(company: &Company) {
    let cost = || {
        company.gateway.deployment.catch_up().unwrap();
        let fields = "payableUsd apiEquivalentUsd complete requests pricedRequests sessionsWithoutRequests";
        let metrics = company.metrics(
            "group acme",
            "",
            &format!("cost {{ current {{ {fields} }} }} tokens {{ count }}"),
        );
        json!([pick(&metrics["cost"]["current"], fields), metrics["tokens"]["count"]])
    };
    assert_eq!(cost(), json!([["0", "0", true, 0, 0, 0], "0"]));
    company.open(json!({"external_id": "a"}));
    assert_eq!(cost(), json!([[null, null, false, 0, 0, 1], null]));
    company.gateway.turn(&[("x-wakeline-session-id", "a")]);
    assert_eq!(cost(), json!([["0.0021", "0", true, 1, 1, 0], "1350"]));

    for (id, model) in [("msg_2", "claude-sonnet-4-6"), ("msg_3", "unlisted")] {
        company
            .gateway
            .provider
            .will(Reply::json(&MESSAGE.replace("msg_1", id).replace("claude-sonnet-4-6", model)));
        let call = company.gateway.post("/p/own/v1/messages", PROMPT.replace("claude-sonnet-4-6", model));
        call.header("authorization", "Bearer sk-ant-oat01-own").header("x-wakeline-session-id", "a").send();
    }
    assert_eq!(cost(), json!([["0.0021", "0.0021", false, 3, 2, 0], "4050"]));
}

fn sessions_are_shared_out_by_user_project_and_type(company: &Company) {
    let identity = company.register("codex", "laptop");
    for _ in 0..3 {
        company.open(json!({"agent_identity_id": identity}));
    }
    company.open(json!({"project": "acme/web"}));
    company.open(json!({"project": "acme/old", "started_at": "2027-06-20"}));
    // With no project, it goes to the first group of Bob's team.
    company.gateway.turn(&[("x-wakeline-key", "wl_bob_key")]);
    company.gateway.deployment.catch_up().unwrap();
    let fields =
        "topUsers { user { name } sessionCount agentCount } topProjects { project { fullPath } sessionCount }
        first: topUsers(limit: 1) { sessionCount } sessionsByAgentType { agentType sessionCount userCount }
        machines { nodes { id user { name } project { name } agentType state lastUsedAt } }";
    let all = company.metrics("group acme", "", fields);
    assert_eq!(
        each(&all["topUsers"], "user/name sessionCount agentCount"),
        json!([["ada@example.com", 4, 2], ["bob@example.com", 1, 1]])
    );
    assert_eq!(each(&all["first"], "sessionCount"), json!([[4]]));
    assert_eq!(
        each(&all["topProjects"], "project/fullPath sessionCount"),
        json!([["acme/api", 3], ["acme/web", 1]])
    );
    assert_eq!(
        each(&all["sessionsByAgentType"], "agentType sessionCount userCount"),
        json!([["codex", 3, 1], [null, 2, 2]])
    );
    assert_eq!(
        each(&all["machines"]["nodes"], "id user/name project/name agentType state lastUsedAt"),
        json!([[identity, "ada@example.com", "api", "codex", "ACTIVE", NOW]])
    );
    let internal = company.metrics("group acme", "agentClass: INTERNAL_DAP", fields);
    assert_eq!(pick(&internal, "machines/nodes topProjects/0/project/fullPath"), json!([[], "acme/web"]));
}

fn only_work_that_the_gateway_missed_bypasses_it(company: &Company) {
    company.hook("opened and closed", "laptop", &[Event::Started, Event::Completed]);
    company.hook("seen", "laptop", &[Event::Started, Event::Active]);
    company.gateway.turn(&[("x-wakeline-session-id", "seen"), ("user-agent", "claude-cli/2.1.358")]);
    company.hook("missed", "desktop", &[Event::Started, Event::Active]);
    let listed = company.gateway.admin("agent-sessions?project=acme/api&bypasses_gateway=true").json();
    assert_eq!(each(&listed["items"], "external_session_id status"), json!([["missed", "running"]]));
    let found = company.metrics("group acme", "", "bypassingAgents { identityId agentType sessionCount }");
    let desktop = company.register("claude-code", "desktop");
    assert_eq!(
        each(&found["bypassingAgents"], "identityId agentType sessionCount"),
        json!([[desktop, "claude-code", 1]])
    );
    assert_eq!(company.counts("group acme"), json!([3, 2]));
}

/// The text of the sessions tile's link, and the total of the list that it leads to.
fn follow_tile(company: &Company, token: &str, query: &str) -> Option<(String, Value)> {
    let page = company.get(token, &format!("/admin/governance?{query}"));
    assert_eq!(page.status(), 200);
    let (query, rest) = page.text().split_once(r#"class="whole""#)?.1.split_once('?')?.1.split_once("\">")?;
    let list = company
        .get(token, &format!("/api/v1/admin/observability/agent-sessions?{}", query.replace("&amp;", "&")));
    Some((rest.split('<').next()?.into(), pick(&accepted(&list), "total total_is_capped")))
}

#[test]
fn the_sessions_tile_leads_to_as_many_as_the_viewer_may_see() {
    let analysis = "agent_analysis: { calibrated_score_enabled: true, calibration_approval_id: any, team_admin_enabled: true }";
    let (company, hidden) = (Company::with(&format!("{ON}\n{analysis}")), Company::sqlite());
    for company in [&company, &hidden] {
        for (key, id, definition) in
            [(KEY, "a", "review"), ("wl_bob_key", "b", "review"), ("wl_bob_key", "c", "chat")]
        {
            let session = json!({"project": "acme/red/api", "external_id": id, "definition": definition});
            accepted(&company.send(key, "POST", SESSIONS, &session));
        }
    }
    let whole = |total: u64| Some(("Open in the explorer".into(), json!([total, false])));
    assert_eq!(follow_tile(&company, ADMIN_TOKEN, "project=acme/red/api&timeframe=24h"), whole(2));
    assert_eq!(
        follow_tile(&company, "owner", ""),
        Some(("Open the 1 that you may see".into(), json!([1, false])))
    );
    assert_eq!(follow_tile(&hidden, "owner", ""), None);

    company.store((0..10_001).map(|number| {
        let external_session = Some(number.to_string().as_str().into());
        (Source::Hook, Origin { external_session, ..Origin::default() }, Event::Started)
    }));
    assert_eq!(follow_tile(&company, ADMIN_TOKEN, "timeframe=30d"), whole(10_003));
}
