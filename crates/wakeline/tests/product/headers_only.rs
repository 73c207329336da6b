//! `payload_policy: headers_only`.

use serde_json::{Value, json};

use crate::support::*;

const ASKING: &str = r#"{"model":"claude-sonnet-4-6","metadata":{"user_id":"{\"session_id\":\"in-body\"}"},
"tools":[{"name":"look"}],"messages":[{"role":"user","content":"hi"}]}"#;

fn gateway() -> Gateway {
    Gateway::with(&format!("payload_policy: headers_only{PROVIDERS}{GEMINI}{BEDROCK}{MCP_SERVERS}"))
}

fn is_uninspected(log: &Value) -> bool {
    log["tool_calls"].is_null()
        && log["data_limits"].as_array().unwrap().contains(&"payload_not_inspected".into())
}

#[test]
fn it_holds_for_a_user_or_a_team_and_leaves_the_sections_that_need_bodies_unknown() {
    let gateway = Gateway::with(&format!(
        "{PROVIDERS}teams: [{{ id: legal, payload_policy: headers_only }}]
users:
  - {{ email: ada@example.com, platform_admin: true, keys: [open], admin_tokens: [{ADMIN_TOKEN}] }}
  - {{ email: bob@example.com, keys: [own], payload_policy: headers_only }}
  - {{ email: eve@example.com, keys: [teams], membership: {{ team: legal }} }}"
    ));
    for key in ["open", "own", "teams"] {
        gateway.provider.will(Reply::json(MESSAGE));
        gateway.post("/v1/messages", ASKING).header("x-wakeline-key", key).send();
        gateway.clock.advance(std::time::Duration::from_secs(1));
    }
    let names = "external_session_id cost_usd report/sections/tools/state report/sections/cache/state";
    let hidden = json!([null, "0.0021", "unknown", "measured"]);
    assert_eq!(
        gateway.sessions().iter().map(|session| pick(session, names)).collect::<Value>(),
        json!([["in-body", "0.0021", "measured", "measured"], hidden, hidden])
    );
}

#[test]
fn every_transport_still_gives_its_model_and_usage() {
    let gateway = gateway();
    for (path, body, reply) in [
        ("/v1beta/models/gemini-3.5-flash:generateContent", "{}", Reply::json(GEMINI_CHUNKS[1])),
        ("/model/m/converse", "{}", Reply::json(CONVERSE)),
        ("/v1/chat/completions", r#"{"model":"gpt-5.4","stream":true}"#, Reply::stream(CHAT_EVENTS)),
    ] {
        gateway.provider.will(reply);
        gateway.post(path, body).send();
    }
    let mut link = gateway.socket();
    link.up(r#"{"type":"response.create","model":"gpt-5.4","input":[]}"#);
    link.down(&format!(r#"{{"type":"response.completed","response":{RESPONSE}}}"#));

    let logs = gateway.list("request-logs");
    assert!(logs.iter().all(is_uninspected), "{logs:?}");
    assert_eq!(
        logs.iter().map(|log| pick(log, "model usage/output")).collect::<Value>(),
        json!([["gemini-3.5-flash", 12], ["m", 100], ["gpt-5.4", 3], ["gpt-5.4", 100]])
    );
}

#[test]
fn an_mcp_call_is_known_only_by_its_headers() {
    let gateway = gateway();
    gateway.turn(&[]);
    for name in [None, Some("named"), Some("=?base64?ZW5jb2RlZA==?=")] {
        gateway.provider.will(Reply::json(&tool_result(1, json!({"isError": true}))));
        let call = gateway.post("/mcp/tracker", tool_call(1, "in_body", json!({})).to_string());
        name.into_iter()
            .fold(call, |call, name| call.header("mcp-method", "tools/call").header("mcp-name", name))
            .send();
    }
    assert_eq!(
        gateway
            .list("mcp-calls")
            .iter()
            .map(|call| pick(call, "tool outcome truncated link"))
            .collect::<Value>(),
        json!([["named", "unknown", null, "time"], ["encoded", "unknown", null, "time"]])
    );
}
