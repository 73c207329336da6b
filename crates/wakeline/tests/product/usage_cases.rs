//! `testdata/usage-cases.jsonl`: responses that other tools have got wrong, each through a real gateway.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::*;

fn cases() -> Vec<Value> {
    include_str!("../../../../testdata/usage-cases.jsonl").lines().map(|line| line.parse().unwrap()).collect()
}

fn path_of(case: &Value) -> String {
    let [protocol, dialect, model, content_type] =
        ["protocol", "dialect", "model", "content_type"].map(|key| case[key].as_str().unwrap());
    let either = |whole, streamed| if case["stream"] == true { streamed } else { whole };
    match (protocol, dialect) {
        (_, "bedrock_invoke") => {
            format!("/model/{model}/{}", either("invoke", "invoke-with-response-stream"))
        }
        ("bedrock_converse", _) => format!("/model/{model}/{}", either("converse", "converse-stream")),
        ("gemini", _) => {
            let root = if dialect == "vertex" {
                "/v1/projects/p/locations/global/publishers/google"
            } else {
                "/v1beta"
            };
            let query = if content_type == "text/event-stream" { "?alt=sse" } else { "" };
            format!("{root}/models/{model}:{}{query}", either("generateContent", "streamGenerateContent"))
        }
        ("anthropic_messages", _) => "/v1/messages".into(),
        ("openai_chat", "openrouter" | "azure") => format!("/p/{dialect}/v1/chat/completions"),
        ("openai_chat", _) => "/v1/chat/completions".into(),
        ("openai_responses", _) if case["name"] == "responses_compact" => "/v1/responses/compact".into(),
        ("openai_responses", _) => "/v1/responses".into(),
        other => panic!("no path for {other:?}"),
    }
}

fn relay(gateway: &Gateway, case: &Value) -> Value {
    let (request, text) = (&case["request"], case["response"].as_str().unwrap());
    let served = if case["response_encoding"] == "base64" {
        BASE64_STANDARD.decode(text).unwrap()
    } else {
        text.into()
    };
    let own =
        json!({"model": case["model"], "stream": case["stream"], "stream_options": {"include_usage": true}});
    let mut body = request["body"].as_str().map_or_else(|| own.to_string(), String::from).into_bytes();
    if let Some(encoding) = request["headers"]["content-encoding"].as_str() {
        body = compress(encoding, &body);
    }
    let mut call = gateway.post(request["path"].as_str().unwrap_or(&path_of(case)), &body);
    let headers = request["headers"].as_object().cloned().unwrap_or_default();
    for (name, value) in &headers {
        call = call.header(name, value.as_str().unwrap());
    }
    let status = case["status"].as_u64().unwrap() as u16;
    gateway
        .provider
        .will(Reply::whole(status, &served).header("content-type", case["content_type"].as_str().unwrap()));

    let (response, received) = (call.send(), gateway.provider.received());
    assert_eq!((response.status(), &response.body), (status, &served));
    assert_eq!(received.body, body);
    headers.iter().for_each(|(name, value)| assert_eq!(received.header(name), value.as_str()));
    gateway.log_of(&response)
}

fn relay_over_socket(gateway: &Gateway, case: &Value) -> Value {
    let mut link = gateway.socket();
    link.up(&json!({"type": "response.create", "model": case["model"], "stream_id": "lane-1"}).to_string());
    case["response"].as_str().unwrap().lines().for_each(|frame| link.down(frame));
    gateway.list("request-logs").pop().unwrap()
}

/// The log in the cases' own terms.
fn observed(gateway: &Gateway, log: &Value) -> Value {
    let session = gateway.admin(&format!("agent-sessions/{}", log["session_id"].as_str().unwrap())).json();
    let (usage, parts) = (&log["usage"], log["parts"].as_array().unwrap());
    let lifetime = |name: &str| {
        let tokens = parts.iter().map(|part| part["cache_writes_by_lifetime"][name].as_u64());
        tokens.sum::<Option<u64>>().filter(|_| !parts.is_empty())
    };
    // The cases call Anthropic's lifetimes unreported when all writes are split between OpenAI's.
    let anthropic_lifetime = |name: &str| {
        lifetime(name).filter(|_| lifetime("thirty_minutes").max(lifetime("twelve_hours")) == Some(0))
    };
    let visible = usage["output"]
        .as_u64()
        .zip(usage["reasoning"].as_u64())
        .and_then(|(all, hidden)| all.checked_sub(hidden));
    let by_model = parts.iter().map(|part| {
        let usage = json!({"input": part["usage"]["fresh_input"], "output": part["usage"]["output"]});
        (part["model"].as_str().unwrap().to_owned(), usage)
    });
    json!({
        "fresh_input": usage["fresh_input"], "cache_read": usage["cache_read"], "cache_write": usage["cache_write"],
        "output": usage["output"], "reasoning": usage["reasoning"], "visible_output": visible,
        "cache_write_5m": anthropic_lifetime("five_minutes"), "cache_write_30m": lifetime("thirty_minutes"),
        "cache_write_1h": anthropic_lifetime("one_hour"), "cache_write_12h": lifetime("twelve_hours"),
        "finish": log["finish"], "outcome": log["outcome"].as_str().unwrap().replace("succeeded", "success"),
        "context_tokens": log["context_tokens"], "total_input": log["context_tokens"],
        "web_searches": log["web_searches"], "served_model": log["model"], "by_model": Value::from_iter(by_model),
        "billed": log["cost_usd"] != "0", "session_id": log["external_session_id"],
        "reported_cost_usd": log["reported_cost_usd"], "price": log["cost_usd"],
        "threshold_miss": session["report"]["sections"]["cache"]["threshold_misses"] == 1,
        "inconsistent": log["data_limits"].as_array().unwrap().contains(&"usage_inconsistent".into()),
    })
}

#[test]
fn every_case_is_relayed_unchanged_and_read_rightly() {
    let gateway = Gateway::with(&format!(
        "{PROVIDERS}{GEMINI}{BEDROCK}  - {{ id: azure, type: azure, base_url: '{{provider}}', api_key: sk-azure }}
  - {{ id: openrouter, type: openai, base_url: '{{provider}}/v1', catalog: openrouter }}"
    ));
    let (cases, mut wrong) = (cases(), Vec::new());
    for case in &cases {
        let send = if case["content_type"] == "websocket" { relay_over_socket } else { relay };
        let observed = observed(&gateway, &send(&gateway, case));
        let expectations =
            ["expected", "extra"].into_iter().filter_map(|part| case[part].as_object()).flatten();
        for (name, expected) in expectations {
            let expected = if name == "price" { &expected["usd"] } else { expected };
            if observed.get(name) != Some(expected) {
                wrong.push(format!("{}: {name} is {}, not {expected}", case["name"], observed[name]));
            }
        }
        gateway.clock.advance(std::time::Duration::from_secs(1));
    }
    assert_eq!(wrong, [""; 0]);
    assert_eq!(cases.len(), 42);
}
