//! Identities and declared sessions.

use super::*;

on_every_engine!(
    calls_that_repeat_or_race_change_nothing,
    each_refusal_names_its_cause,
    a_declared_session_takes_its_requests_and_counts_once,
    a_revoked_identity_is_refused_and_a_deleted_one_counts_by_product,
    limits_hold_until_identities_expire,
);

fn close(company: &Company, key: &str, session: &Value, status: &str) -> Message {
    company.send(
        key,
        "PATCH",
        &format!("{SESSIONS}/{}", session["id"].as_str().unwrap()),
        &json!({"status": status}),
    )
}

fn detail(company: &Company, session: &Value) -> Value {
    accepted(&company.gateway.admin(&format!("agent-sessions/{}", session["id"].as_str().unwrap())))
}

/// Sends all requests before it reads any answer, and gives the answers that differ.
fn race(company: &Company, path: &str, body: impl Fn(u32) -> Value) -> Vec<Value> {
    let running =
        [1, 2, 3, 1, 2, 3].map(|number| company.gateway.post(path, body(number).to_string()).open());
    let mut answers = running.map(|mut socket| accepted(&read_message(&mut socket).unwrap())).to_vec();
    answers.dedup();
    answers
}

fn calls_that_repeat_or_race_change_nothing(company: &Company) {
    let identity = json!({"project": "acme/api", "agent_type": "Claude-Code", "machine_fingerprint": "AB12"});
    let identity = race(company, IDENTITIES, |_| identity.clone());
    assert_eq!(each(&json!(identity), "id"), json!([[company.register("claude-code", "ab12")]]));
    let answers = race(
        company,
        SESSIONS,
        |day| json!({"project": "acme/api", "external_id": "a", "agent_identity_id": identity[0]["id"], "started_at": format!("2027-07-0{day}")}),
    );
    let [session] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!((company.counts("group acme"), &session["status"]), (json!([1, 1]), &json!("running")));

    assert_eq!(accepted(&close(company, KEY, session, "completed"))["status"], "completed");
    let closed = detail(company, session);
    company.gateway.clock.advance(Duration::from_mins(1));
    accepted(&close(company, KEY, session, "finished"));
    assert_refused(&close(company, KEY, session, "failed"), 409, "closed already, as completed");
    for started_at in [json!("2027-06-30"), Value::Null] {
        let again =
            company.open(json!({"external_id": "a", "agent_type": "claude-code", "started_at": started_at}));
        assert_eq!(
            pick(&again, "id started_at status"),
            json!([session["id"], session["started_at"], "completed"])
        );
    }
    for other in [
        json!({"external_id": "a", "project": "acme/web", "agent_type": "claude-code"}),
        json!({"external_id": "a", "project": "acme/api"}),
    ] {
        assert_refused(&company.send(KEY, "POST", SESSIONS, &other), 409, "used this `external_id`");
    }
    let fields = "started_at ended_at status project agent_type machine sources";
    assert_eq!(pick(&detail(company, session), fields), pick(&closed, fields));
    assert_eq!(
        pick(&closed, "project agent_type sources"),
        json!(["acme/api", "claude-code", ["agent_api"]])
    );

    // It ends in the millisecond in which it began.
    let brief = company.open(json!({"agent_type": "pi"}));
    assert_eq!(
        pick(&accepted(&close(company, KEY, &brief, "failed")), "status project agent_type"),
        json!(["failed", "acme/api", "pi"])
    );
}

fn each_refusal_names_its_cause(company: &Company) {
    let (own, now) = (company.register("codex", "laptop"), company.gateway.clock.now());
    let bobs = json!({"project": "acme/api", "agent_type": "codex", "machine_fingerprint": "laptop"});
    let bobs = accepted(&company.send("wl_bob_key", "POST", IDENTITIES, &bobs))["id"].clone();
    let shown = |id: &str| company.get(KEY, &format!("{IDENTITIES}/{id}"));
    assert_eq!(pick(&accepted(&shown(&own)), "project state"), json!(["acme/api", "active"]));
    assert_refused(&shown(bobs.as_str().unwrap()), 404, "no identity");
    let with = |mut fields: Value, changes: Value| {
        fields.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        fields
    };
    for (changes, status, cause) in [
        (json!({"agent_identity_id": "7"}), 404, "no identity"),
        (json!({"agent_identity_id": bobs}), 404, "no identity"),
        (json!({"agent_identity_id": own, "project": "acme/web"}), 400, "belongs to acme/api"),
        (
            json!({"agent_identity_id": own, "project": null, "namespace": "acme/api"}),
            400,
            "belongs to acme/api",
        ),
        (json!({"agent_identity_id": own, "agent_type": "pi"}), 400, "`agent_type` is codex"),
        (json!({"namespace": "acme"}), 400, "exactly one"),
        (json!({"project": null}), 400, "exactly one"),
        (json!({"project": "https://token@example.com/acme/api"}), 400, "`project` must be a full path"),
        (json!({"external_id": " "}), 400, "`external_id` is blank"),
        (json!({"definition": "fix the login page"}), 400, "`definition` must be a name"),
        (json!({"agent_type": ""}), 400, "`agent_type` must be a name"),
        (json!({"started_at": now + Duration::from_mins(1)}), 400, "in the future"),
        (json!({"started_at": now - 90 * DAY - Duration::from_secs(1)}), 400, "90 days"),
        (json!({"started_at": "yesterday"}), 400, "`started_at` is invalid"),
        (json!({"goal": "secret"}), 400, "`goal` is not a known"),
    ] {
        let session = with(json!({"project": "acme/api", "external_id": "a"}), changes);
        assert_refused(&company.send(KEY, "POST", SESSIONS, &session), status, cause);
    }
    assert_eq!(
        (company.counts("group acme"), company.metrics("project acme/web", "", "agents { count }")),
        (json!([0, 0]), Value::Null)
    );
    let blank = json!({"project": "acme/api", "agent_type": "codex", "machine_fingerprint": ""});
    assert_refused(&company.send(KEY, "POST", IDENTITIES, &blank), 400, "`machine_fingerprint` is blank");
    assert_refused(&company.send(ADMIN_TOKEN, "POST", IDENTITIES, &blank), 401, "Wakeline key");

    let session = company.open(json!({"started_at": now - 90 * DAY}));
    assert_refused(&close(company, "wl_bob_key", &session, "failed"), 404, "no session");
    assert_refused(&close(company, KEY, &json!({"id": "7"}), "failed"), 404, "no session");
    assert_refused(&close(company, KEY, &session, "running"), 400, "`completed` or `failed`");
}

fn a_declared_session_takes_its_requests_and_counts_once(company: &Company) {
    let session = company.open(json!({"external_id": "run", "definition": "triage", "environment": "web"}));
    assert_eq!(
        pick(&detail(company, &session), "request_count cost_usd harness"),
        json!([0, null, "triage"])
    );
    let page = company.get(
        ADMIN_TOKEN,
        &format!("/admin/observability/agent-sessions?session_id={}", session["id"].as_str().unwrap()),
    );
    assert!(
        page.text().contains("x-wakeline-session-id: run") && !page.text().contains("$0"),
        "{}",
        page.text()
    );

    company.gateway.turn(&[("x-wakeline-session-id", "run"), ("user-agent", "claude-cli/2.1.358")]);
    accepted(&close(company, KEY, &session, "completed"));
    assert_eq!(
        pick(&detail(company, &session), "request_count project agent_type status sources"),
        json!([1, "acme/api", null, "completed", ["gateway", "agent_api"]])
    );
    let internal = company.metrics("project acme/api", "agentClass: INTERNAL_DAP", "sessions { count }");
    assert_eq!(
        (company.counts("group acme"), pick(&internal, "sessions/count")),
        (json!([1, 1]), json!([1]))
    );
}

fn a_revoked_identity_is_refused_and_a_deleted_one_counts_by_product(company: &Company) {
    let [laptop, runner] = ["laptop", "runner"].map(|machine| company.register("claude-code", machine));
    let open = |identity: &str| {
        company.send(
            KEY,
            "POST",
            SESSIONS,
            &json!({"project": "acme/api", "external_id": identity, "agent_identity_id": identity}),
        )
    };
    let change = |method, path: &str| {
        company.send(ADMIN_TOKEN, method, &format!("/api/v1/admin/identities/{path}"), &json!({}))
    };
    for identity in [&laptop, &runner] {
        accepted(&open(identity));
    }
    for _ in 0..2 {
        accepted(&change("POST", &format!("{laptop}/revoke")));
    }
    company.gateway.clock.advance(Duration::from_secs(1));
    assert_refused(&open(&laptop), 403, "revoked");
    let again = json!({"project": "acme/api", "agent_type": "claude-code", "machine_fingerprint": "laptop"});
    assert_refused(&company.send(KEY, "POST", IDENTITIES, &again), 403, "revoked");
    company.hook("later", "laptop", &[Event::Started]);
    assert_eq!(company.counts("group acme"), json!([2, 2]));
    let revoked =
        accepted(&company.get(ADMIN_TOKEN, "/api/v1/admin/identities?state=revoked&owner=ADA@example.com"));
    assert_eq!(each(&revoked["items"], "id project"), json!([[laptop, "acme/api"]]));

    for identity in [&laptop, &runner] {
        accepted(&change("DELETE", identity));
    }
    assert_eq!((company.counts("group acme"), change("DELETE", &laptop).status()), (json!([2, 1]), 404));
    assert_refused(&open(&runner), 404, "no identity");
    let log = accepted(&company.get(ADMIN_TOKEN, "/api/v1/admin/audit-log"));
    assert_eq!(
        each(&log["items"], "action"),
        json!([["identity.deleted"], ["identity.deleted"], ["identity.revoked"]])
    );
}

fn limits_hold_until_identities_expire(company: &Company) {
    let first = company.register("codex", "first");
    company.store((1..1000).map(|number| {
        let origin = Origin {
            owner: OwnerId::of_user("ada@example.com"),
            agent: Some("codex".into()),
            is_coding_agent: true,
            external_session: Some(format!("old {number}").as_str().into()),
            project: Some(format!("acme/{number}").as_str().into()),
            machine: Machine::parse("runner"),
            ..Origin::default()
        };
        (Source::Hook, origin, Event::Started)
    }));
    let new = json!({"project": "acme/api", "agent_type": "codex", "machine_fingerprint": "new"});
    assert_refused(&company.send(KEY, "POST", IDENTITIES, &new), 409, "1,000 identities");
    assert_refused(
        &company.send(KEY, "POST", SESSIONS, &json!({"project": "acme/new", "external_id": "a"})),
        409,
        "1,000 projects",
    );
    assert_eq!(company.register("codex", "first"), first);
    accepted(&company.send("wl_bob_key", "POST", IDENTITIES, &new));
    company.open(json!({"namespace": "acme"}));

    company.gateway.clock.advance(30 * DAY);
    company.register("codex", "new");
    company.open(json!({"agent_identity_id": first}));
    let fields = "active: machines(state: ACTIVE) { count } expired: machines(state: EXPIRED) { count } agents { count }";
    let metrics = company.metrics("group acme", "timeframe: LAST_30_DAYS", fields);
    assert_eq!(pick(&metrics, "active/count expired/count agents/count"), json!([2, 1000, 1001]));
}
