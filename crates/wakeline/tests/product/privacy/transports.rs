//! The same for Gemini, Bedrock, sockets and MCP.

use serde_json::json;

use super::{MARK, assert_nothing_kept, marked};
use crate::support::*;

const ARN: &str = "arn:aws:bedrock:us-east-1:§:application-inference-profile/profile7";
const SETTINGS: &str = "
users: [{ email: ada@example.com, keys: [wl_§_key] }]
providers:
  - { id: openai, type: openai, base_url: '{provider}/v1' }
  - { id: gemini, type: gemini, base_url: '{provider}' }
  - { id: bedrock, type: bedrock, base_url: '{provider}', region: us-east-1 }
models: [{ id: claude, routes: [{ provider: bedrock, upstream_model: '{arn}' }] }]
mcp_servers: [{ id: tracker, url: '{provider}/§?token=§', api_key: §, headers: { x-own: § } }]";

fn serve(variables: &[(&str, &str)]) -> (Home, Provider, Serving) {
    let (home, provider) = (Home::new(), Provider::start());
    home.write_config(marked(&config_text(&SETTINGS.replace("{arn}", ARN), &provider)));
    let server = home.serve_with(&[variables, &[("WAKELINE_LOG_LEVEL", "debug")]].concat());
    (home, provider, server)
}

fn call(server: &Serving, method: &str, path: &str) -> Call {
    Call::new(server.address, method, &marked(path)).header("x-wakeline-key", &marked("wl_§_key"))
}

#[test]
fn gemini_and_bedrock_keep_no_content_key_or_account() {
    let (home, provider, server) =
        serve(&["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| (name, MARK)));
    let (text, input) = (json!({"text": "§"}), json!({"§": "/home/§"}));
    let body = json!({
        "model": "claude", "stream": true, "system": [text], "systemInstruction": {"parts": [text]},
        "contents": [{"parts": [text, {"functionResponse": {"name": "look", "response": {"output": "§"}}}]}],
        "messages": [{"role": "user", "content": [text, {"toolResult": {"toolUseId": "§", "content": [text]}}]}],
        "requestMetadata": input, "labels": input, "cachedContent": "§",
    });
    let answer = json!({
        "modelVersion": "gemini-3.5-flash", "stopReason": "tool_use", "trace": {"promptRouter": {"invokedModelId": ARN}},
        "candidates": [{"content": {"parts": [text, {"functionCall": {"name": "look", "args": input}}]}, "finishMessage": "§"}],
        "output": {"message": {"content": [text, {"toolUse": {"toolUseId": "§", "name": "look", "input": input}}]}},
    });
    let encoded = ARN.replace(':', "%3A").replace('/', "%2F");
    for path in [
        "/v1beta/models/gemini-3.5-flash:generateContent?key=§".into(),
        "/v1/projects/§/locations/global/publishers/google/models/gemini-3.5-flash:streamGenerateContent"
            .into(),
        format!("/model/{encoded}/converse"),
        format!("/model/{ARN}/invoke-with-response-stream"),
        "/v1/messages".into(),
    ] {
        for reply in [
            Reply::json(&marked(&answer.to_string())),
            Reply::stream([aws_exception("validationException", &marked(ARN))]),
            Reply::whole(403, marked(ARN)).header("x-amzn-errortype", MARK),
            Reply::default().then_close(),
        ] {
            provider.will(reply);
            call(&server, "POST", &path).body(marked(&body.to_string())).send();
            assert!(provider.received().text().contains(MARK));
        }
    }
    assert_nothing_kept(
        &home,
        server,
        &["gemini-3.5-flash", "profile7", "got no answer from provider `bedrock`"],
    );
}

#[test]
fn an_aws_profile_that_works_or_fails_is_not_quoted() {
    let elsewhere = Home::new();
    for (profile, status) in [
        ("aws_access_key_id = §\naws_secret_access_key = §", 200),
        ("credential_process = echo § >&2; exit 1", 502),
        ("credential_process = echo '{\"Version\": 1, \"Expiration\": \"§\"}' --token §", 502),
        ("aws_secret_access_key §", 502),
    ] {
        let path = elsewhere.write("config", marked(&format!("[default]\n{profile}\n")));
        let (home, provider, server) = serve(&[("AWS_CONFIG_FILE", path.to_str().unwrap())]);
        provider.will(Reply::json(CONVERSE));
        let response = call(&server, "POST", "/model/model7/converse").body("{}").send();
        assert_eq!((response.status(), response.text().contains(MARK)), (status, false));
        assert_nothing_kept(&home, server, &["model7"]);
    }
}

#[test]
fn sockets_and_mcp_keep_no_frame_argument_or_result() {
    let (home, provider, server) = serve(&[]);
    let opening = call(&server, "GET", "/v1/responses?§").header("authorization", MARK);
    let mut link = Link::open(opening.header("user-agent", "codex_exec/0.177.4"), &provider);
    let item = json!({"type": "function_call", "call_id": "§", "name": "exec_command", "arguments": r#"{"cmd":"cat §"}"#});
    let create = json!({"type": "response.create", "model": "gpt-5.4", "stream_id": "§", "instructions": "§", "input": [item]});
    for answer in [
        json!({"type": "response.completed", "stream_id": "§", "response": {"id": "resp7", "output": [item]}}),
        json!({"type": "error", "stream_id": "§", "status": 400, "error": {"message": "§"}}),
        json!("§"),
    ] {
        link.up(&marked(&create.to_string()));
        link.down(&marked(&answer.to_string()));
    }
    drop(link);

    let mut asking = tool_call("§", "tool7", json!({"§": "§"}));
    asking["params"]["_meta"] = json!({"claudecode/toolUseId": "§", "progressToken": "§"});
    let reading = json!({"id": "§", "method": "resources/read", "params": {"uri": "file:///§"}});
    for body in [asking, reading, tool_call("§", "not a § name", json!({}))] {
        for reply in [
            Reply::json(&marked(&tool_result(
                "§",
                json!({"content": [{"text": "§"}], "structuredContent": {"§": 1}}),
            ))),
            Reply::json(&marked(r#"{"id":"§","error":{"code":1,"message":"§"}}"#)),
            Reply::default().then_close(),
        ] {
            provider.will(reply);
            let sent = call(&server, "POST", "/mcp/tracker?§").body(marked(&body.to_string()));
            ["mcp-session-id", "mcp-name", "mcp-param-a"]
                .iter()
                .fold(sent, |sent, name| sent.header(name, MARK))
                .send();
            assert!(provider.received().text().contains(MARK));
        }
    }
    assert_nothing_kept(&home, server, &["resp7", "tool7", "got no answer from MCP server"]);
}
