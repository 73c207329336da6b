//! Results in Claude Code's own words, which its recorded sessions do not hold.

use serde_json::{Value, json};

use crate::support::*;

/// The report's sections after these calls, each with its result. Every call has the same id.
fn after(steps: &[(&str, Value, &str, bool)]) -> Value {
    let (gateway, mut messages) = (
        Gateway::start(),
        vec![json!({"role": "user", "content": "Primary working directory: /p/sub (was /p)"})],
    );
    for step in steps.iter().map(Some).chain([None]) {
        let calls: Value = step
            .iter()
            .map(|(name, input, ..)| json!({"type": "tool_use", "id": "call", "name": name, "input": input}))
            .collect();
        gateway.provider.will(Reply::json(&MESSAGE.replace("[]", &calls.to_string())));
        let body = json!({"model": "claude-sonnet-4-6", "messages": messages}).to_string();
        gateway.post("/v1/messages", body).header("user-agent", "claude-cli/2.1.358").send();
        let results: Value = step.iter().map(|(.., text, failed)| json!({"type": "tool_result", "tool_use_id": "call", "content": text, "is_error": failed})).collect();
        messages.extend([
            json!({"role": "assistant", "content": calls}),
            json!({"role": "user", "content": results}),
        ]);
    }
    gateway.sessions()[0]["report"]["sections"].take()
}

#[test]
fn a_check_counts_only_if_it_ran_and_passes_only_if_it_ended() {
    let check = |text, failed| ("Bash", json!({"command": "pytest"}), text, failed);
    let sections = after(&[
        check("Exit code 1", true),
        check("Permission to use Bash with command pytest has been denied.", true),
        check(
            "..\nCommand did not complete within its 1s timeout and was moved to the background (ID: b1).",
            false,
        ),
        check("1 passed", false),
    ]);
    let work = &sections["outcomes"];
    assert_eq!(
        json!([sections["tools"]["calls"], work["checks"], work["checks_failed"], work["checks_passed"]]),
        json!([4, 3, 1, 1])
    );
}

#[test]
fn a_relative_path_starts_at_the_folder_after_a_cd() {
    let sections = after(&[
        ("Bash", json!({"command": "echo x > a.txt"}), "", false),
        ("Edit", json!({"file_path": "/p/sub/a.txt"}), "Done.", false),
        (
            "mcp__jira__search",
            json!({}),
            "Error: result (420,000 characters) exceeds maximum allowed tokens.",
            false,
        ),
    ]);
    assert_eq!(
        json!([
            sections["outcomes"]["files_written"],
            sections["outcomes"]["repeat_edits"],
            sections["tools"]["truncated"]
        ]),
        json!([1, 1, 1])
    );
}
