//! `testdata/usage-cases.jsonl`: responses that other tools have got wrong, each through a real gateway.

use serde_json::{Value, json};

use crate::support::{Gateway, Reply, compress};

fn cases() -> Vec<Value> {
    include_str!("../../../../testdata/usage-cases.jsonl").lines().map(|line| line.parse().unwrap()).collect()
}

/// The path of the case's protocol; `None` if the gateway does not relay it.
fn path_of(case: &Value) -> Option<&'static str> {
    match (case["protocol"].as_str()?, case["dialect"].as_str()?, case["content_type"].as_str()?) {
        (_, "bedrock_invoke", _) | (_, _, "websocket") => None,
        ("anthropic_messages", ..) => Some("/v1/messages"),
        ("openai_chat", ..) => Some("/v1/chat/completions"),
        ("openai_responses", ..) if case["name"] == "responses_compact" => Some("/v1/responses/compact"),
        ("openai_responses", ..) => Some("/v1/responses"),
        _ => None,
    }
}

fn relay(gateway: &Gateway, case: &Value, path: &str) -> Value {
    let (request, served) = (&case["request"], case["response"].as_str().unwrap());
    let own =
        json!({"model": case["model"], "stream": case["stream"], "stream_options": {"include_usage": true}});
    let mut body = request["body"].as_str().map_or_else(|| own.to_string(), String::from).into_bytes();
    if let Some(encoding) = request["headers"]["content-encoding"].as_str() {
        body = compress(encoding, &body);
    }
    let prefix = if case["dialect"] == "openrouter" { "/p/openrouter" } else { "" };
    let mut call = gateway.post(&format!("{prefix}{}", request["path"].as_str().unwrap_or(path)), &body);
    let headers = request["headers"].as_object().cloned().unwrap_or_default();
    for (name, value) in &headers {
        call = call.header(name, value.as_str().unwrap());
    }
    let status = case["status"].as_u64().unwrap() as u16;
    gateway
        .provider
        .will(Reply::whole(status, served).header("content-type", case["content_type"].as_str().unwrap()));

    let (response, received) = (call.send(), gateway.provider.received());
    assert_eq!((response.status(), response.text()), (status, served));
    assert_eq!(received.body, body);
    headers.iter().for_each(|(name, value)| assert_eq!(received.header(name), value.as_str()));
    gateway.log_of(&response)
}

/// The log in the cases' own terms.
fn observed(log: &Value) -> Value {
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
        "inconsistent": log["data_limits"].as_array().unwrap().contains(&"usage_inconsistent".into()),
    })
}

#[test]
fn every_case_is_relayed_unchanged_and_read_rightly() {
    let gateway = Gateway::with(&format!(
        "{}  - {{ id: openrouter, type: openai, base_url: '{{provider}}/v1', catalog: openrouter }}",
        crate::support::PROVIDERS
    ));
    let (mut checked, mut wrong) = (0, Vec::new());
    for case in cases() {
        let Some(path) = path_of(&case) else { continue };
        let observed = observed(&relay(&gateway, &case, path));
        let expectations =
            ["expected", "extra"].into_iter().filter_map(|part| case[part].as_object()).flatten();
        for (name, expected) in expectations.filter(|(name, _)| *name != "threshold_miss") {
            let expected = if name == "price" { &expected["usd"] } else { expected };
            if observed.get(name) != Some(expected) {
                wrong.push(format!("{}: {name} is {}, not {expected}", case["name"], observed[name]));
            }
        }
        checked += 1;
    }
    assert_eq!(wrong, [""; 0]);
    assert_eq!(checked, 33);
}
