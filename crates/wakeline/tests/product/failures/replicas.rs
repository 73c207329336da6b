//! Requests that take three replicas in turn must give what one process does.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use wakeline_simulator::traffic::{Answer, Session};

use super::databases::schema_url;
use crate::captures::recording;
use crate::support::*;
use crate::telemetry::captures::{cut_up, export};

struct Cluster {
    replicas: Vec<Gateway>,
    sent: usize,
    _state: TempDir,
}

impl Cluster {
    fn of(count: usize) -> Self {
        let (url, state) = (schema_url(), TempDir::new().unwrap());
        let replica = |index: usize| {
            let folder = state.path().join(index.to_string());
            std::fs::create_dir(&folder).unwrap();
            std::fs::write(folder.join("secret"), "s".repeat(32)).unwrap();
            Gateway::with(&format!(
                "{PROVIDERS}{GEMINI}database: {{ url: '{url}', state_dir: '{}' }}",
                folder.display()
            ))
        };
        Self { replicas: (0..count).map(replica).collect(), sent: 0, _state: state }
    }

    fn next(&mut self) -> &Gateway {
        self.sent += 1;
        &self.replicas[self.sent % self.replicas.len()]
    }

    fn advance(&self, seconds: u64) {
        self.replicas.iter().for_each(|replica| replica.clock.advance(Duration::from_secs(seconds)));
    }

    /// One replica stores at once, so its requests overtake the others'.
    fn send<'a>(
        &mut self,
        path: &str,
        headers: impl Iterator<Item = (&'a str, &'a str)>,
        body: &str,
        reply: Reply,
    ) {
        let replica = self.next();
        replica.provider.will(reply);
        let call = headers.fold(replica.post(path, body), |call, (name, value)| call.header(name, value));
        // The gateway closes the connection only once it has recorded the request.
        let mut connection = call.header("connection", "close").open();
        while read_message(&mut connection).is_some() {}
        if self.sent % 6 == 2 {
            let deployment = &self.replicas.last().unwrap().deployment;
            deployment.spool.drain(&deployment.store).unwrap();
        }
    }

    fn drain(&self) {
        self.replicas.iter().rev().for_each(|it| it.deployment.spool.drain(&it.deployment.store).unwrap());
    }

    /// The sessions, once they are over.
    fn finish(&self) -> Vec<Value> {
        self.drain();
        self.advance(3600);
        let mut sessions = Vec::new();
        super::eventually(|| {
            sessions = self.replicas[0].sessions();
            sessions.iter().all(|session| session["report"]["provisional"] == false)
        });
        sessions
    }
}

/// Numbers the ids, which are random, and leaves out their hashes and when a report was made.
fn plain(value: &mut Value, ids: &mut HashMap<String, usize>) {
    match value {
        Value::Object(members) => {
            members.retain(|name, _| {
                !["computed_at", "analysis_id", "activity_set", "comparison_snapshot", "snapshot_id"]
                    .contains(&name.as_str())
            });
            members.values_mut().for_each(|member| plain(member, ids));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| plain(item, ids)),
        Value::String(text) if text.parse::<wakeline_core::RequestId>().is_ok() => {
            let next = ids.len();
            *value = json!(ids.entry(text.clone()).or_insert(next));
        }
        _ => {}
    }
}

/// Gives the sessions.
fn assert_same(play: impl Fn(&mut Cluster)) -> Vec<Value> {
    let outcome = |count| {
        let mut cluster = Cluster::of(count);
        play(&mut cluster);
        let mut all = cluster.finish();
        all.push(cluster.replicas[0].admin("harness-usage").json());
        let mut ids = HashMap::new();
        all.iter_mut().for_each(|value| plain(value, &mut ids));
        all
    };
    let (one, three) = (outcome(1), outcome(3));
    assert_eq!(one.len(), three.len());
    one.iter().zip(&three).for_each(|(alone, spread)| assert_eq!(alone, spread));
    one[..one.len() - 1].into()
}

#[test]
fn real_agents_with_retries_forks_and_sub_agents() {
    let sessions = assert_same(|cluster| {
        for name in ["claude-code", "claude-code-faults", "codex", "gemini-cli"] {
            let capture = recording(&format!("captures/{name}"));
            for exchange in
                capture["exchanges"].as_array().unwrap().iter().filter(|it| !it["expected"].is_null())
            {
                let text = |key: &str| exchange[key].as_str().unwrap();
                let headers = exchange["headers"].as_object().unwrap().iter();
                let reply = Reply::whole(exchange["status"].as_u64().unwrap() as u16, text("response"));
                cluster.send(
                    text("path"),
                    headers.map(|(name, value)| (&**name, value.as_str().unwrap())),
                    text("body"),
                    reply,
                );
                cluster.advance(2);
            }
        }
    });
    assert_eq!(
        Value::from_iter(sessions.iter().map(|it| it["request_count"].clone())),
        json!([25, 1, 7, 27, 1, 27])
    );
}

#[test]
fn simulated_sessions_with_findings() {
    let sessions = assert_same(|cluster| {
        let mut lag = 0;
        for session in (0..9).map(|seed| Session::generate(seed, false)) {
            let mut now = 0;
            for exchange in &session.exchanges {
                let pause = (exchange.at - now).clamp(1, 400);
                cluster.advance(pause);
                now = exchange.at;
                let reply = match &exchange.answer {
                    Answer::Whole(answer) => Reply::json(&answer.to_string()),
                    _ => Reply::whole(529, OVERLOADED),
                };
                let headers = exchange.headers.iter().map(|(name, value)| (*name, &**value));
                cluster.send(session.client.path(), headers, &exchange.body, reply);
                // Real time stands still, so no replica may lag by a whole idle gap.
                lag += pause;
                if lag > 900 {
                    lag = 0;
                    cluster.drain();
                }
            }
        }
    });
    assert!(sessions.iter().filter(|session| session["report"]["findings"] != json!([])).count() >= 3);
}

#[test]
fn a_chain_of_responses_and_a_background_one_that_is_fetched_elsewhere() {
    let sessions = assert_same(|cluster| {
        let session = || [("x-wakeline-session-id", "s")].into_iter();
        for turn in 0..4 {
            let previous = (turn > 0).then(|| format!("resp_{}", turn + 9));
            let body = json!({"model": "gpt-5.4", "input": format!("turn {turn}"), "previous_response_id": previous});
            let reply = Reply::json(&RESPONSE.replace("resp_1", &format!("resp_{}", turn + 10)));
            cluster.send("/v1/responses", session(), &body.to_string(), reply);
            cluster.advance(1);
        }
        let queued = r#"{"id":"resp_1","model":"gpt-5.4","status":"queued","background":true,"usage":null}"#;
        cluster.send(
            "/v1/responses",
            session(),
            r#"{"model":"gpt-5.4","background":true}"#,
            Reply::json(queued),
        );
        let replica = cluster.next();
        replica.provider.will(Reply::json(&RESPONSE.replacen('{', r#"{"background":true,"#, 1)));
        replica
            .log_of(&replica.anonymous("GET", "/v1/responses/resp_1").header("x-wakeline-key", KEY).send());
    });
    assert_eq!(pick(&sessions[0], "request_count cost_usd"), json!([5, "0.02"]));
}

#[test]
fn codex_sub_agents_are_found_when_each_record_goes_to_another_replica() {
    let batches =
        recording("otlp/codex-classic").to_string().replace(r#""key":"output""#, r#""key":"withheld""#);
    let cluster = Cluster::of(2);
    cluster.advance(5 * 24 * 3600);
    for single in batches.parse::<Value>().unwrap().as_array().unwrap().iter().flat_map(cut_up) {
        let is_start = single.to_string().contains("codex.conversation_starts");
        export(&cluster.replicas[usize::from(is_start)], &[single]);
    }
    assert_eq!(
        Value::from_iter(cluster.finish().iter().map(|it| it["request_count"].clone())),
        json!([25, 1])
    );
}
