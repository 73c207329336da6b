//! Recordings by all three sources, and by sources whose clocks disagree.

use super::captures::{assert_activity, relay, sum};
use super::*;
use crate::telemetry::captures::export;

/// The gateway's clock is at `time` on the day of the recordings, until it is moved to their start.
fn bench_at(time: &str, name: &str) -> Bench {
    let bench = Bench::new();
    advance_to(&bench.gateway, format!("2027-01-02T{time}:00Z").parse().unwrap());
    unpack(&bench.home, name);
    bench
}

/// `sources` has a letter for each of the gateway, the transcripts and OTLP.
fn hear(mut bench: Bench, name: &str, sources: &str) -> Bench {
    for source in sources.chars() {
        match source {
            'g' => bench.gateway = relay(bench.gateway, name).gateway,
            't' => drop(bench.import(&[])),
            _ => export(&bench.gateway, recording(&format!("otlp/{name}")).as_array().unwrap()),
        }
        bench.gateway.deployment.catch_up().unwrap();
    }
    bench
}

fn assert_as_served(bench: &Bench, name: &str, session_count: usize, compactions: u64) -> Vec<Value> {
    let (sessions, expected) =
        (bench.gateway.sessions(), &recording(&format!("captures/{name}"))["expected"]);
    let found = ["request_count", "report/outcome/wasted_attempts", "usage/output", "usage/reasoning"];
    assert_eq!(
        json!(found.map(|path| sum(&sessions, &format!("/{path}")))),
        pick(expected, "model_requests failed_requests tokens/output tokens/reasoning"),
        "{name}"
    );
    let outcomes: Vec<_> = sessions.iter().map(|session| &session["outcome"]).collect();
    assert_eq!(outcomes, vec!["succeeded"; session_count], "{name}");
    assert_activity(name, &sessions, compactions);
    sessions
}

#[test]
fn transcripts_and_telemetry_fill_each_others_gaps_and_the_gateway_adds_no_count() {
    for (name, session_count, compactions) in
        [("claude-code", 2, 2), ("codex", 2, 1), ("gemini-cli", 1, 1), ("opencode", 4, 1)]
    {
        let without_gateway = hear(bench_at("04:50", name), name, "to");
        assert_as_served(&without_gateway, name, session_count, compactions);
        let [first, second] = [hear(without_gateway, name, "g"), hear(bench_at("04:50", name), name, "ogt")]
            .map(|bench| {
                let figures = |session: &Value| {
                    pick(session, "sources external_session_id request_count usage cost_usd")
                };
                Vec::from_iter(assert_as_served(&bench, name, session_count, compactions).iter().map(figures))
            });
        assert_eq!(first, second, "{name}");
        assert_eq!(first[0][0], json!(["gateway", "transcript", "telemetry"]), "{name}");
    }
}

#[test]
fn where_responses_have_ids_a_wrong_clock_adds_no_session_and_hides_no_failure() {
    for (name, sources, session_count, compactions) in [
        ("claude-code", "tog", 2, 2),
        ("claude-code-faults", "go", 1, 0),
        ("opencode", "og", 4, 1),
        ("codex", "gt", 2, 1),
    ] {
        assert_as_served(&hear(bench_at("09:00", name), name, sources), name, session_count, compactions);
    }
}
