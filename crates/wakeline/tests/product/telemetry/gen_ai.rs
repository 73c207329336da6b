//! Spans in the GenAI conventions, and what the recordings do not show of the agents.

use serde_json::{Value, json};

use super::*;

fn chat(input: u64, more: Value) -> Value {
    let mut fields = json!({
        "gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-5.4",
        "gen_ai.conversation.id": "c1", "gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": 100,
    });
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

fn each_log(gateway: &Gateway, fields: &str) -> Value {
    gateway.list("request-logs").iter().map(|log| pick(log, fields)).collect()
}

#[test]
fn current_and_older_names_give_the_same_figures() {
    let gateway = Gateway::start();
    let spellings = [
        json!({
            "gen_ai.operation.name": "chat", "gen_ai.provider.name": "anthropic", "gen_ai.usage.input_tokens": 1300,
            "gen_ai.usage.cache_read.input_tokens": 1000, "gen_ai.usage.cache_write.input_tokens": 200,
            "gen_ai.usage.output_tokens": 50,
        }),
        json!({
            "gen_ai.operation.name": "chat", "gen_ai.system": "anthropic", "gen_ai.usage.input_tokens": "1300",
            "gen_ai.usage.cache_read.input_tokens": "1000.0", "gen_ai.usage.cache_creation.input_tokens": 200,
            "gen_ai.usage.output_tokens": 50,
        }),
        json!({
            "gen_ai.system": "Anthropic", "gen_ai.usage.prompt_tokens": 100, "gen_ai.usage.completion_tokens": 50,
            "gen_ai.usage.cache_read_input_tokens": 1000, "gen_ai.usage.cache_creation_input_tokens": 200,
        }),
    ];
    for (id, mut fields) in (1..).zip(spellings) {
        fields["gen_ai.request.model"] = "claude-sonnet-4-6".into();
        fields["gen_ai.response.finish_reasons"] = json!(["end_turn"]);
        gateway.export(&traces("Triage", &[span(id, 0, fields)]));
    }
    let expected = json!([
        "triage",
        100,
        1000,
        200,
        "0.0021",
        "stop",
        1000,
        ["cache_lifetime_unknown", "telemetry_only"]
    ]);
    let fields = "harness usage/fresh_input usage/cache_read usage/cache_write cost_usd finish duration_ms data_limits";
    assert_eq!(each_log(&gateway, fields), json!([expected, expected, expected]));
    assert_eq!(pick(&gateway.sessions()[0], "agent_type external_session_id"), json!([null, null]));
}

#[test]
fn a_span_that_sums_its_children_does_not_count_again() {
    let tool = json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look", "gen_ai.conversation.id": "c1", "error.type": "Timeout"});
    let spans = [
        span(1, 4, chat(1000, json!({}))),
        span(2, 4, chat(2000, json!({}))),
        span(3, 5, tool),
        span(4, 5, chat(3000, json!({}))),
        span(5, 6, chat(3000, json!({"gen_ai.operation.name": "invoke_agent"}))),
        span(6, 0, json!({"gen_ai.usage.input_tokens": 3000, "gen_ai.usage.output_tokens": 200})),
    ];
    for size in [1, 6] {
        let gateway = Gateway::start();
        spans
            .chunks(size)
            .chain(spans.chunks(2).rev())
            .for_each(|batch| gateway.export(&traces("triage", batch)));
        gateway.export(&logs("triage", &[record(NOW, chat(1000, json!({})))]));
        let [session] = &gateway.sessions()[..] else { panic!("one session was expected") };
        let figures = "external_session_id request_count usage/fresh_input report/sections/tools/calls report/sections/tools/failed";
        assert_eq!(pick(session, figures), json!(["c1", 2, 3000, 1, 1]));
    }
}

#[test]
fn a_span_around_another_counts_once_also_when_it_comes_first() {
    let gateway = Gateway::start();
    let inner =
        chat(1000, json!({"gen_ai.usage.reasoning.output_tokens": 30, "server.address": "api.groq.com"}));
    // The last two are equal requests side by side.
    for one in [
        span(2, 9, chat(1000, json!({}))),
        span(3, 2, inner),
        span(4, 9, chat(500, json!({}))),
        span(5, 9, chat(500, json!({}))),
    ] {
        gateway.export(&traces("triage", &[one]));
        gateway.deployment.catch_up().unwrap();
    }
    let expected = json!([["groq", 1000, 30], ["openai", 500, null], ["openai", 500, null]]);
    assert_eq!(each_log(&gateway, "provider usage/fresh_input usage/reasoning"), expected);
}

#[test]
fn the_host_decides_the_price_and_only_a_refusal_is_free() {
    let gateway = Gateway::start();
    let failure =
        |kind: &str| json!({"gen_ai.operation.name": "chat", "gen_ai.system": "openai", "error.type": kind});
    let embedding = json!({"gen_ai.operation.name": "embeddings", "gen_ai.system": "openai", "gen_ai.request.model": "text-embedding-3-small", "gen_ai.usage.input_tokens": 1000});
    let all = [
        chat(1000, json!({})),
        chat(1000, json!({"server.address": "api.groq.com"})),
        chat(1000, json!({"gen_ai.provider.name": "ollama"})),
        embedding,
        failure("429"),
        failure("openai.RateLimitError"),
        failure("TimeoutError"),
    ];
    gateway
        .export(&traces("triage", &Vec::from_iter((1..).zip(all).map(|(id, fields)| span(id, 0, fields)))));
    let expected = json!([
        ["openai", 200, "0.004"],
        ["groq", 200, null],
        ["ollama", 200, null],
        ["openai", 200, "0.00002"],
        ["openai", 429, "0"],
        ["openai", null, "0"],
        ["openai", null, null],
    ]);
    assert_eq!(each_log(&gateway, "provider status cost_usd"), expected);
}

#[test]
fn a_span_and_the_gateway_join_by_the_response_id() {
    let gateway = Gateway::start();
    gateway.turn(&[]);
    gateway.export(&traces("triage", &[span(1, 0, chat(1300, json!({"gen_ai.response.id": "msg_1"})))]));
    let fields = "sources harness external_session_id cost_usd";
    assert_eq!(each_log(&gateway, fields), json!([[["gateway", "telemetry"], "triage", "c1", "0.0021"]]));
}

#[test]
fn claude_code_is_priced_by_its_host_and_its_last_error_counts() {
    let gateway = Gateway::start();
    let error = json!({"event.name": "api_error", "session.id": "s1", "model": "claude-sonnet-4-6", "status_code": "529"});
    let all =
        [api_request("claude-sonnet-4-6[1m]"), api_request("global.anthropic.claude-sonnet-4-6"), error];
    gateway.export(&logs(
        "claude-code",
        &Vec::from_iter((0..).zip(all).map(|(at, one)| record(NOW + at * 1_000_000, one))),
    ));
    let expected = json!([["anthropic", 200, "0.00135"], ["aws", 200, "0.00135"], ["anthropic", 529, "0"]]);
    assert_eq!(each_log(&gateway, "provider status cost_usd"), expected);
    assert_eq!(gateway.sessions()[0]["outcome"], "partial");
}

#[test]
fn codex_under_a_subscription_with_a_stream_that_fails() {
    let gateway = Gateway::start();
    let event = |at: u64, kind: &str, key: &str, value: &str| {
        let fields = json!({
            "event.name": "codex.sse_event", "event.kind": kind, "conversation.id": "t", "model": "gpt-5.4",
            "auth_mode": "Chatgpt", key: value,
        });
        record(NOW + at * 1_000_000, fields)
    };
    let events = [
        event(0, "response.failed", "error.message", "no"),
        event(1, "response.completed", "error.message", "no"),
        event(2, "response.completed", "duration_ms", "3"),
        event(3, "response.completed", "input_token_count", "1000"),
    ];
    gateway.export(&logs("Codex Desktop", &events));
    let expected = json!([["failed", "subscription", "unpriced"], ["succeeded", "subscription", "partial"]]);
    assert_eq!(each_log(&gateway, "outcome billing pricing"), expected);
}

#[test]
fn spans_with_absurd_usage_count_as_unknown_and_leave_the_totals_right() {
    let gateway = Gateway::start();
    gateway.turn(&[]);
    let absurd =
        chat(1 << 32, json!({"gen_ai.request.model": "o1-pro", "gen_ai.usage.output_tokens": 1_u64 << 32}));
    gateway.export(&traces("triage", &Vec::from_iter((1..=3000).map(|id| span(id, 0, absurd.clone())))));
    let latest = &gateway.admin("request-logs?page_size=1").json()["items"][0];
    assert_eq!(pick(latest, "usage cost_usd"), json!([null, null]));
    assert!(latest["data_limits"].to_string().contains("implausible"), "{latest}");
    let [sum] = &gateway.deployment.store.spend(&Default::default(), &[]).unwrap()[..] else { panic!() };
    assert_eq!(
        (sum.requests, sum.spend.priced_requests, sum.spend.total()),
        (3001, 1, "0.0021".parse().ok())
    );
}
