//! Nothing that was said, and no credential, reaches a store or a log.

mod import;
mod telemetry;
mod transports;

use std::io::Read;

use serde_json::{Value, json};

use crate::support::*;

/// Every planted value contains this.
const MARK: &str = "ZQXMARK";

fn marked(text: &str) -> String {
    text.replace('§', MARK)
}

fn requests() -> [(&'static str, Value); 3] {
    let schema = json!({"type": "object", "properties": {"§field": {"description": "§ schema"}}});
    let arguments = json!({"file_path": "/home/§/secret.rs", "command": "cargo test § --token §"});
    [
        (
            "/v1/messages?trace=§",
            json!({
                "model": "/srv/§/models/claude-sonnet-4-6", "system": "§ system. Primary working directory: /home/§",
                "tools": [{"name": "Read", "description": "§ tool", "input_schema": schema}],
                "metadata": {"user_id": r#"{"device_id":"§","account_uuid":"§","session_id":"s1"}"#},
                "safeguards": {"cwd": "/home/§"},
                "messages": [
                    {"role": "user", "content": "§ prompt"},
                    {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "Read", "input": arguments}]},
                    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "is_error": true, "content": "§ result"}]},
                ],
            }),
        ),
        (
            "/v1/chat/completions",
            json!({
                "model": "gpt-5.4", "user": "§", "stream": true,
                "messages": [{"role": "user", "content": "§ prompt"}, {"role": "tool", "tool_call_id": "t2", "content": "§ result"}],
            }),
        ),
        (
            "/v1/responses",
            json!({
                "model": "gpt-5.4", "instructions": "§ system", "prompt_cache_key": "§",
                "client_metadata": {"session_id": "s1", "x-codex-turn-metadata": r#"{"workspaces":{"/home/§":{}}}"#},
                "input": [
                    {"type": "function_call", "call_id": "t3", "name": "exec_command", "arguments": arguments.to_string()},
                    {"type": "function_call_output", "call_id": "t3", "output": "§ result"},
                ],
            }),
        ),
    ]
}

fn replies() -> Vec<Reply> {
    let arguments = json!({"file_path": "/home/§/new.rs", "command": "npm test §", "cmd": "cat /§"});
    let answer = json!({
        "id": "r1", "stop_reason": "said § here", "status": "completed", "usage": {"input_tokens": 1, "output_tokens": 1},
        "content": [{"type": "text", "text": "§ answer"}, {"type": "tool_use", "id": "t4", "name": "Write", "input": arguments}],
        "choices": [{"message": {"content": "§", "tool_calls": [{"id": "t5", "function": {"name": "bash", "arguments": arguments.to_string()}}]}}],
        "output": [{"type": "function_call", "call_id": "t6", "name": "exec_command", "arguments": arguments.to_string()}],
    });
    vec![
        Reply::json(&marked(&answer.to_string())).header("set-cookie", MARK),
        Reply::whole(
            400,
            marked(r#"{"error":{"type":"invalid_request_error","code":"bad § prompt","message":"§"}}"#),
        ),
        Reply::stream([marked("data: {\"§ broken\n\n")]).then_close(),
        Reply::default().then_close(),
    ]
}

#[test]
fn planted_markers_are_found_nowhere() {
    let (home, provider) = (Home::new(), Provider::start());
    let people = "users: [{ email: ada@example.com, platform_admin: true, keys: [wl_§_key], admin_tokens: [wl_§_admin] }]";
    let providers = "providers:
  - { id: anthropic, type: anthropic, base_url: '{provider}/§?key=§' }
  - { id: openai, type: openai, base_url: '{provider}/v1', api_key: sk-§ }";
    home.write_config(marked(&config_text(&format!("{people}\n{providers}"), &provider)));
    let server = home.serve_with(&[("WAKELINE_LOG_LEVEL", "debug")]);

    let mut sent = 0;
    for (path, body) in requests() {
        for (agent, reply) in ["claude-cli/2.1.358 (§)", "codex_exec/0.177.4 (§)", "§/1.0", "§"]
            .into_iter()
            .flat_map(|agent| replies().into_iter().map(move |reply| (agent, reply)))
        {
            provider.will(reply);
            let call = Call::new(server.address, "POST", &marked(path)).body(marked(&body.to_string()));
            let headers = [
                ("x-wakeline-key", "wl_§_key"),
                ("x-api-key", "sk-own-§"),
                ("user-agent", agent),
                ("x-team", "§"),
                ("cookie", "a=§"),
                ("x-forwarded-for", "§"),
            ];
            headers.iter().fold(call, |call, (name, value)| call.header(name, &marked(value))).send();
            assert!(provider.received().text().contains(MARK));
            sent += 1;
        }
    }
    for path in [
        "/v1/§/other",
        "/p/§/v1/messages",
        "/§",
        "/admin/sign-in?token=§",
        "/api/v1/admin/observability/request-logs?§=§",
    ] {
        for key in ["wl_§_key", "wl_§_admin", "wrong-§"] {
            Call::new(server.address, "GET", &marked(path))
                .header("authorization", &marked(&format!("Bearer {key}")))
                .send();
        }
    }

    assert_nothing_kept(&home, server, &["gpt-5.4", "got no answer from provider"]);
    let sessions = home.run(&["sessions", "--json"]).json();
    let counts = sessions["items"].as_array().unwrap().iter().map(|s| s["request_count"].as_u64().unwrap());
    assert_eq!(counts.sum::<u64>(), sent);
}

/// Searches the home folder while the server runs and after it has stopped, and all that it printed. Finding
/// `expected` shows that the search covers the store and the log.
fn assert_nothing_kept(home: &Home, mut server: Serving, expected: &[&str]) {
    let mut kept = home.all_bytes("gateway.yaml");
    server.signal("TERM");
    server.greeting.read_to_end(&mut kept).unwrap();
    server.child.stderr.take().unwrap().read_to_end(&mut kept).unwrap();
    kept.extend(home.all_bytes("gateway.yaml"));

    let kept = String::from_utf8_lossy(&kept).to_uppercase();
    expected.iter().for_each(|text| assert!(kept.contains(&text.to_uppercase()), "{text} was not kept"));
    assert_eq!(
        kept.find(MARK).map(|at| &kept[kept.floor_char_boundary(at.saturating_sub(200))..at + MARK.len()]),
        None
    );
}
