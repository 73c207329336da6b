//! Amazon Bedrock, for its own clients and for Anthropic's. Signatures are checked in `e2e/test_bedrock.py`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::*;

const SONNET: &str = "us.anthropic.claude-sonnet-4-6";
const STREAMED: &str = r#"{"model":"claude-sonnet-4-6","z":1.0,"stream":true,"messages":[]}"#;

fn gateway() -> Gateway {
    Gateway::with(&format!("providers:\n{BEDROCK}"))
}

/// Claude's requests go to each of `routes` in turn.
fn routed(routes: &str) -> Gateway {
    let bedrock = format!("{{ provider: bedrock, upstream_model: {SONNET} }}");
    let routes = routes.replace("bedrock", &bedrock).replacen("direct", "{ provider: anthropic }", 1);
    Gateway::with(&format!("{PROVIDERS}{BEDROCK}models: [{{ id: claude-sonnet-4-6, routes: [{routes}] }}]"))
}

fn claude_frames() -> Vec<Vec<u8>> {
    invoke_chunks(MESSAGE_EVENTS.into_iter().flat_map(events_of))
}

#[test]
fn converse_is_priced_by_the_model_in_its_path_streamed_or_not() {
    let gateway = gateway();
    let frames = [
        aws_event(
            "contentBlockStart",
            r#"{"contentBlockIndex":0,"start":{"toolUse":{"toolUseId":"t2","name":"look"}}}"#,
        ),
        aws_event("contentBlockDelta", r#"{"contentBlockIndex":0,"delta":{"toolUse":{"input":"{}"}}}"#),
        aws_event("messageStop", r#"{"stopReason":"tool_use"}"#),
        aws_event("metadata", r#"{"usage":{"inputTokens":1000,"outputTokens":100}}"#),
    ];
    let profile = format!("arn%3Aaws%3Abedrock%3Aus-east-1%3A111122223333%3Ainference-profile%2F{SONNET}");
    for (path, body) in [
        (format!("/model/{SONNET}/converse"), CONVERSE.into()),
        (format!("/model/{profile}/converse-stream"), frames.concat()),
    ] {
        gateway.provider.will(Reply::stream(body.chunks(9)));
        let response = gateway.post(&path, "{}").send();
        let received = gateway.provider.received();
        assert_eq!((&received.line, &response.body), (&format!("POST {path} HTTP/1.1"), &body));
        assert_eq!(received.header("authorization"), Some("Bearer sk-amazon"));
        assert_eq!(
            pick(&gateway.log_of(&response), "model outcome finish tool_calls/0/name cost_usd"),
            json!([SONNET, "succeeded", "tool_use", "look", "0.00495"])
        );
    }
}

#[test]
fn a_model_with_its_own_format_is_counted_by_bedrocks_figures() {
    let gateway = gateway();
    let last =
        r#"{"generation":"","amazon-bedrock-invocationMetrics":{"inputTokenCount":11,"outputTokenCount":4}}"#;
    let whole = Reply::json(r#"{"generation":"a"}"#)
        .header("x-amzn-bedrock-input-token-count", "11")
        .header("x-amzn-bedrock-output-token-count", "4");
    for (action, reply) in [
        ("invoke", whole),
        ("invoke-with-response-stream", Reply::stream(invoke_chunks([r#"{"generation":"a"}"#, last]))),
    ] {
        gateway.provider.will(reply);
        let response = gateway.post(&format!("/model/meta.llama3-8b-instruct-v1%3A0/{action}"), "{}").send();
        assert_eq!(
            pick(&gateway.log_of(&response), "model outcome usage/fresh_input usage/output tool_calls"),
            json!(["meta.llama3-8b-instruct-v1:0", "succeeded", 11, 4, null])
        );
    }
}

#[test]
fn a_client_that_can_only_sign_gives_its_key_as_the_access_key_id() {
    let gateway = gateway();
    let signed_by = |id: &str| {
        let signature =
            format!("AWS4-HMAC-SHA256 Credential={id}/20261228/us-east-1/bedrock/aws4_request, Signature=0");
        let call = gateway.anonymous("POST", "/model/m/converse").header("authorization", &signature);
        call.header("x-amz-security-token", "theirs").body("{}").send()
    };
    let refused = signed_by("AKIDOTHER");
    assert_eq!(
        (refused.status(), refused.header("x-amzn-errortype")),
        (401, Some("UnrecognizedClientException"))
    );
    signed_by(KEY);
    let received = gateway.provider.received();
    assert_eq!(
        ["authorization", "x-amz-security-token"].map(|h| received.header(h)),
        [Some("Bearer sk-amazon"), None]
    );
}

#[test]
fn a_messages_stream_fails_over_to_bedrock_and_comes_back_as_events() {
    let gateway = routed("direct, bedrock");
    gateway.provider.will(Reply::whole(529, OVERLOADED));
    gateway.provider.will(Reply::stream(claude_frames().concat().chunks(33)));
    let call = gateway.post("/v1/messages?beta=true", compress("gzip", STREAMED.as_bytes()));
    let call = call.header("content-encoding", "gzip").header("anthropic-version", "2023-06-01");
    let response = call.header("anthropic-beta", "a-1, oauth-2025-04-20,b-2").send();

    let sent = &gateway.provider.all_received()[1];
    assert_eq!(sent.line, format!("POST /model/{SONNET}/invoke-with-response-stream HTTP/1.1"));
    assert_eq!(
        sent.text(),
        r#"{"z":1.0,"messages":[],"anthropic_version":"bedrock-2023-05-31","anthropic_beta":["a-1","b-2"]}"#
    );
    assert_eq!(["anthropic-beta", "content-encoding", "x-api-key"].map(|name| sent.header(name)), [None; 3]);
    assert_eq!(
        (response.header("content-type"), response.text()),
        (Some("text/event-stream"), &*MESSAGE_EVENTS.concat())
    );
    assert_eq!(
        pick(&gateway.log_of(&response), "provider outcome usage/output cost_usd"),
        json!(["bedrock", "succeeded", 50, "0.001485"])
    );
}

#[test]
fn a_message_fails_over_from_bedrock_with_its_bytes_and_its_own_price() {
    let gateway = routed("bedrock, direct");
    gateway.provider.will(Reply::whole(429, r#"{"message":"Slow down."}"#));
    let response = gateway.turn(&[("anthropic-beta", "a-1")]);
    let [first, second] = &gateway.provider.all_received()[..] else { panic!("two attempts were expected") };
    assert_eq!(first.line, format!("POST /model/{SONNET}/invoke HTTP/1.1"));
    assert_eq!((second.text(), second.header("anthropic-beta")), (PROMPT, Some("a-1")));
    assert_eq!(pick(&gateway.log_of(&response), "provider cost_usd"), json!(["anthropic", "0.0021"]));
}

#[test]
fn a_stream_that_goes_wrong_ends_in_an_error_event() {
    let (gateway, mut damaged) = (routed("bedrock"), claude_frames()[2].clone());
    damaged[40] ^= 1;
    for (frame, kind, outcome) in [
        (aws_exception("throttlingException", "Slow down."), "rate_limit_error", "failed"),
        (damaged, "api_error", "unknown"),
    ] {
        gateway.provider.will(Reply::stream([claude_frames()[0].clone(), frame]));
        let response = gateway.post("/v1/messages", STREAMED).send();
        let last: Value = events_of(response.text()).last().unwrap().parse().unwrap();
        assert_eq!(last["error"]["type"], kind);
        assert_eq!(pick(&gateway.log_of(&response), "outcome usage/fresh_input"), json!([outcome, 100]));
    }
}

#[test]
fn a_token_count_is_asked_and_answered_in_each_sides_words() {
    let gateway = routed("bedrock");
    gateway.provider.will(Reply::json(r#"{"inputTokens":42}"#));
    let response =
        gateway.post("/v1/messages/count_tokens", r#"{"model":"claude-sonnet-4-6","messages":[]}"#).send();
    assert_eq!(response.json(), json!({"input_tokens": 42}));
    let sent = gateway.provider.received();
    assert_eq!(sent.line, format!("POST /model/{SONNET}/count-tokens HTTP/1.1"));
    assert_eq!(
        BASE64_STANDARD.decode(sent.json()["input"]["invokeModel"]["body"].as_str().unwrap()).unwrap(),
        br#"{"messages":[],"anthropic_version":"bedrock-2023-05-31","max_tokens":1}"#
    );
}

#[test]
fn a_request_that_names_no_model_is_the_clients_fault() {
    let gateway = gateway();
    for body in ["{}", "not JSON", r#"{"model":".."}"#] {
        let response = gateway.post("/v1/messages", body).send();
        assert_eq!(
            (response.status(), &response.json()["error"]["type"]),
            (400, &json!("invalid_request_error"))
        );
    }
    assert_eq!(gateway.provider.connections(), 0);
}

#[test]
fn a_setting_that_cannot_work_is_a_fault() {
    for (settings, fault) in [
        ("type: bedrock", "needs a `region`"),
        ("type: bedrock, region: 'US East'", "needs a `region`"),
        ("type: azure, api_key: k", "needs a `base_url`"),
        ("type: openai, region: us-east-1", "`region` is only for"),
        ("type: openai, api_version: v", "`api_version` is only for"),
    ] {
        let home = Home::new();
        home.write_config(format!("providers: [{{ id: p, {settings} }}]"));
        let output = Output::of(home.command(&["config", "check"]).env("AWS_REGION", "").spawn().unwrap());
        assert!(output.code != 0 && output.stderr.contains(fault), "{settings}: {output:?}");
    }
}
