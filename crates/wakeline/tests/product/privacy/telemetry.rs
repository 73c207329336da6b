//! The same for telemetry: the marker is in every text of the agents' exports but those that name or count something.

use serde_json::{Value, json};

use super::{MARK, assert_nothing_kept, marked};
use crate::captures::recording;
use crate::support::*;
use crate::telemetry::{attributes, record, span, traces};

const LABELS: &str = "service.name service.version event.name event.kind event.timestamp session.id conversation.id kind
    sender_thread_id receiver_thread_id model request_id auth.request_id agent_id query_source query_source_safe speed role
    prompt_id tool_name tool_namespace function_name mcp_server_name success input_token_count output_token_count endpoint
    gen_ai.system gen_ai.request.model gen_ai.response.model gen_ai.response.id ai.operationId ai.toolCall.name
    ai.request.headers.x-parent-session-id exception.type";

/// It also moves the recording months back, since the server has the wall clock.
fn plant(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(plant),
        Value::Object(object) => {
            if object.get("key").is_some_and(|key| LABELS.split_whitespace().any(|label| key == label)) {
                *value = value.to_string().replace("2027-01-02", "2026-06-01").parse().unwrap();
                return;
            }
            for (name, member) in object {
                match (name.as_str(), member.as_str()) {
                    ("stringValue" | "message", Some(text)) => {
                        // Within JSON too, since some of that is read.
                        *member = marked(&(text.replace("\": \"", "\": \"§ ") + " §")).into()
                    }
                    (name, Some(nanos)) if name.ends_with("Nano") => {
                        *member = nanos.replacen("17988", "17802", 1).into()
                    }
                    _ => plant(member),
                }
            }
        }
        _ => {}
    }
}

#[test]
fn no_prompt_argument_output_path_or_error_of_an_export_is_kept() {
    let home = Home::new();
    home.write_config(marked("users: [{ email: ada@example.com, keys: [wl_§_key] }]"));
    let server = home.serve();
    let send = |signal: &str, body: String| {
        let call = Call::new(server.address, "POST", &marked(&format!("/otlp/v1/{signal}?§"))).body(body);
        call.header("authorization", &marked("Bearer wl_§_key"))
            .header("content-type", "application/json")
            .send()
    };
    for name in ["claude-code", "codex", "gemini-cli", "opencode"] {
        for batch in recording(&format!("otlp/{name}")).as_array_mut().unwrap() {
            plant(batch);
            assert_eq!(send(batch["signal"].as_str().unwrap(), batch["json"].to_string()).text(), "{}");
        }
    }
    let mut chat = span(
        1,
        0,
        json!({
            "gen_ai.operation.name": "chat", "gen_ai.provider.name": "/srv/§", "gen_ai.request.model": "/srv/§/own-model",
            "server.address": "§.example.com", "gen_ai.input.messages": "§", "gen_ai.system_instructions": "§",
            "error.type": "cannot read /§", "gen_ai.response.id": "said § here", "user.email": "§@example.com",
        }),
    );
    (chat["name"], chat["status"]) = ("§".into(), json!({"code": 2, "message": "§"}));
    chat["events"] = json!([record(0, json!({"exception.type": "a §", "gen_ai.prompt": "§"}))]);
    chat["links"] = json!([{"attributes": attributes(json!({"§": "§"}))}]);
    let batch = marked(&traces("triage", &[chat]).to_string().replace("17984", "17802"));
    assert_eq!(send("traces", batch.clone()).text(), "{}");
    assert!(!send("traces", batch[..batch.len() - 9].into()).text().contains(MARK));

    assert_nothing_kept(
        &home,
        server,
        &["claude-opus-5-6", "gpt-6.3-astra", "gemini-3.5", "gpt-4.1", "own-model", "apply_patch"],
    );
}
