//! Sessions from every source.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use serde_json::json;
use wakeline_core::{Fingerprint, OwnerId, Record, Spawning, SubAgent, Time};
use wakeline_import::{Admission, Destination, Entry, Importer, Ledger, Survey, Tally};

use crate::captures::{recording, replay_into};
use crate::import::unpack_with;
use crate::people::api;
use crate::support::*;
use crate::telemetry::captures::export;
use crate::telemetry::{api_request, logs, record, span, traces};

const SESSION: &str = "x-wakeline-session-id";

fn until(gateway: &Gateway, time: &str) -> Duration {
    Duration::from_millis(time.parse::<Time>().unwrap().millis_since(gateway.clock.now()))
}

/// Moves the clock, and does all that is due by then.
pub fn settle_at(gateway: &Gateway, time: &str) {
    gateway.clock.advance(until(gateway, time));
    gateway.deployment.catch_up().unwrap();
    gateway.deployment.watch.check().unwrap();
}

/// The demo's session for each kind of finding, and what real agents sent, exported and wrote down.
pub fn of_agents(gateway: Gateway) -> Gateway {
    let now = "2027-01-02T04:55:54Z";
    let mut records = wakeline_demo::records(&gateway.deployment.secret().unwrap(), now.parse().unwrap());
    let origin = |record: &Record| match record {
        Record::Request(facts) => Some(facts.0.origin.clone()),
        Record::Declaration(declaration) => Some(declaration.origin.clone()),
        Record::McpCall(call) => Some(call.origin.clone()),
        _ => None,
    };
    let origins = records.iter().filter_map(origin);
    let stories =
        origins.filter(|origin| origin.external_session.as_ref().is_some_and(|id| id.starts_with("demo-")));
    let stories: HashSet<_> = stories.map(|origin| origin.conversation()).collect();
    records.retain(|record| match record {
        Record::Blocks { conversation, .. } => stories.contains(conversation),
        _ => origin(record).is_some_and(|origin| stories.contains(&origin.conversation())),
    });
    // At the first of these, the session with a loop is still watched.
    for time in ["2027-01-01T23:20:00Z", now] {
        let due = Vec::from_iter(records.extract_if(.., |record| record.stamp().1 < time.parse().unwrap()));
        gateway.clock.advance(until(&gateway, time));
        gateway.deployment.spool.put(&due).unwrap();
        settle_at(&gateway, time);
    }

    let gateway = replay_into(gateway, "claude-code").gateway;
    for name in ["claude-code", "codex"] {
        export(&gateway, recording(&format!("otlp/{name}")).as_array().unwrap());
    }
    import(&gateway, &["claude-code", "pi"]);
    settle_at(&gateway, "2027-01-02T05:00:00Z");
    gateway
}

struct Collected(Vec<Entry>);

impl Destination for Collected {
    type Error = io::Error;

    fn take(&mut self, entries: Vec<Entry>, _: &mut Tally) -> io::Result<()> {
        self.0.extend(entries);
        Ok(())
    }

    fn progress(&mut self, _: u64, _: u64) {}
}

/// The command would bring in the wall clock, and the id of the machine that it runs on.
fn import(gateway: &Gateway, recordings: &[&str]) {
    let (home, deployment, mut found) = (Home::new(), &gateway.deployment, Collected(Vec::new()));
    recordings.iter().for_each(|name| unpack_with(&home, name, |text| text));
    let people = deployment.directory().unwrap().people();
    let caller = deployment.config.caller(
        &people,
        deployment.local_user(&people, None).unwrap(),
        &deployment.secret().unwrap(),
    );
    let importer = Importer::new(caller.clone(), None, Box::new(|_| Some("acme/calc".into())));
    let mut ledger = Ledger::open(&home.path("ledger"), &caller.key, "");
    importer.run(Survey::of(&[home.path("")]), &mut ledger, &mut found).unwrap();
    let admission = Admission {
        caller: &caller,
        project_roots: None,
        retention: Duration::MAX,
        now: gateway.clock.now(),
    };
    found.0.into_iter().for_each(|entry| deployment.spool.push(&admission.seal(entry.record)));
}

/// Hooks and the agent API, a limit that is reached, a model with no price, a failure, and facts that come late or alone.
pub fn of_programs(gateway: &Gateway, service_key: &str) {
    let declare = |path: &str, body| {
        let answer = api(gateway, service_key, "POST", &format!("agents/{path}"), body);
        assert_eq!(answer.status(), 200, "{}", answer.text());
    };
    let project = "acme/labs/api";
    declare(
        "identities",
        json!({"project": project, "agent_type": "codex", "machine_fingerprint": "runner"}),
    );
    declare(
        "sessions",
        json!({"project": project, "external_id": "run-1", "definition": "triage", "environment": "ambient"}),
    );
    gateway.turn(&[("x-wakeline-key", service_key), (SESSION, "run-1"), ("x-wakeline-tags", "job=triage")]);
    report_hook(gateway, "bypassing");

    gateway.provider.will(Reply::json(&CHAT.replace("gpt-5.4", "acme-coder-32b")));
    gateway.post("/v1/chat/completions", r#"{"model":"acme-coder-32b","messages":[]}"#).send();
    gateway.provider.will(Reply::json(&RESPONSE.replacen('{', r#"{"background":true,"#, 1)));
    gateway.anonymous("GET", "/v1/responses/resp_1").header("x-wakeline-key", KEY).send();
    call_tool(gateway, "run-2");
    gateway.provider.will(Reply::whole(529, OVERLOADED));
    gateway.post("/v1/messages", PROMPT).header(SESSION, "overloaded").send();

    // The last of these joins the sessions of the first two.
    let start = gateway.clock.now();
    settle_at(gateway, "2027-01-02T06:00:00Z");
    for minutes in [1, 51, 26] {
        let at = record(nanos(start + Duration::from_mins(minutes)), api_request("claude-sonnet-4-6"));
        gateway.export(&logs("claude-code", &[at]));
        gateway.deployment.catch_up().unwrap();
    }
    // They are of different traces, and each waits for its other half.
    gateway.deployment.spool.put(&[spawning(gateway, 1, true), spawning(gateway, 2, false)]).unwrap();
}

pub fn of_each_kind_of_record(gateway: &Gateway) {
    let (owner, at) = (OwnerId::of_user("ada@example.com"), gateway.clock.now());
    call_tool(gateway, "waiting");
    report_hook(gateway, "waiting");
    let call =
        json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look", "session.id": "waiting"});
    let mut call = span(1, 0, call);
    (call["startTimeUnixNano"], call["endTimeUnixNano"]) = (nanos(at).into(), nanos(at).into());
    gateway.export(&traces("triage", &[call]));
    let link = SubAgent { owner, agent: None, child: "helper".into(), parent: "waiting".into(), at };
    gateway.deployment.spool.put(&[Record::SubAgent(link.into()), spawning(gateway, 3, true)]).unwrap();
}

fn nanos(time: Time) -> u64 {
    time.millis().unsigned_abs() * 1_000_000
}

fn spawning(gateway: &Gateway, trace: u64, is_call: bool) -> Record {
    let (owner, trace, now) = (OwnerId::of_user("ada@example.com"), Fingerprint(trace), gateway.clock.now());
    Record::Spawning(
        Spawning { owner, agent: None, trace, thread: "t".into(), is_call, from: now, to: now }.into(),
    )
}

fn call_tool(gateway: &Gateway, session: &str) {
    let headers = [(SESSION, session), ("x-wakeline-agent", "triage")];
    gateway.turn(&headers);
    gateway.provider.will(Reply::json(&tool_result(1, json!({"isError": true}))));
    let call = gateway.post("/mcp/tracker", tool_call(1, "get_issue", json!({})).to_string());
    assert_eq!(
        headers.iter().fold(call, |call, (name, value)| call.header(name, value)).send().status(),
        200
    );
}

fn report_hook(gateway: &Gateway, session: &str) {
    let now = gateway.clock.now();
    let event = json!({"agent_type": "codex", "session_id": session, "event": "active", "at": now, "project": "acme/calc"});
    let batch = json!({"sent_at": now, "machine_fingerprint": "laptop", "events": [event]});
    assert_eq!(api(gateway, KEY, "POST", "agents/hooks", batch).json()["accepted"], 1);
}
