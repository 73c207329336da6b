//! What is detected in real agents' traffic, against what their recorded sessions really did.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use crate::captures::replay;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A detected call, in the recordings' terms.
fn operation(call: &Value) -> &str {
    let action = |kind: &str| items(&call["actions"]).find(|action| action["kind"] == kind);
    match (call["kind"].as_str().unwrap(), action("file").and_then(|file| file["operation"].as_str())) {
        _ if action("skill_load").is_some() => "skill",
        _ if action("check").is_some() => "check",
        (_, Some("create")) => "write",
        (_, Some(operation)) => operation,
        ("sub_agent", _) => "agent",
        ("other", _) => "control",
        (kind, _) => kind,
    }
}

/// Checks each call, and gives the failures that the wire did not reveal.
fn hidden_failures(name: &str) -> Vec<String> {
    let replay = replay(name);
    let sessions = replay.gateway.sessions();
    let (mut hidden, mut file_ids) = (Vec::new(), BTreeSet::new());
    for (expected, log) in &replay.requests {
        let all = sessions.iter().flat_map(|session| items(&session["activity"]));
        let calls: Vec<_> = all.filter(|call| call["request_id"] == log["id"]).collect();
        let done: Vec<_> = items(&expected["operations"]).map(|done| done["op"].as_str().unwrap()).collect();
        assert_eq!(calls.iter().map(|call| operation(call)).collect::<Vec<_>>(), done, "{name}: {expected}");
        for (call, done) in calls.iter().zip(items(&expected["operations"])) {
            let action = |key: &str| {
                items(&call["actions"])
                    .find(|action| !action[key].is_null())
                    .map_or(&Value::Null, |action| &action[key])
            };
            let detected = json!([call["server"], action("skill"), call["truncated"] == true]);
            let skill = if done["skill"].is_null() { &done["skill_resource"] } else { &done["skill"] };
            assert_eq!(
                detected.to_string().replace('_', "-"),
                json!([done["server"], skill, done["truncated"] == true]).to_string(),
                "{name}: {done}"
            );
            match (call["failed"].as_bool(), done["fails"] == true) {
                (Some(failed), fails) => assert_eq!(failed, fails, "{name}: {done}"),
                (None, true) => hidden.push(done["op"].as_str().unwrap().into()),
                (None, false) => {}
            }
            file_ids.extend(done["file"].as_str().zip(action("file_id").as_str()));
        }
    }
    let (files, ids): (BTreeSet<_>, BTreeSet<_>) = file_ids.iter().copied().unzip();
    assert_eq!((files.len(), ids.len()), (file_ids.len(), file_ids.len()), "{name}: {file_ids:?}");

    let sum = |section: &str, key: &str| {
        sessions.iter().filter_map(|s| s["report"]["sections"][section][key].as_u64()).sum::<u64>()
    };
    let expected = &replay.expected;
    let writes: BTreeMap<String, u64> = serde_json::from_value(expected["files_written"].clone()).unwrap();
    assert_eq!(
        json!([
            sum("tools", "calls"),
            sum("tools", "mcp_calls"),
            sum("tools", "sub_agent_calls"),
            sum("outcomes", "checks")
        ]),
        json!([
            expected["tool_operations"],
            expected["mcp_calls"],
            expected["sub_agents"],
            items(&expected["checks"]).count()
        ]),
        "{name}"
    );
    assert_eq!(
        [sum("outcomes", "files_written"), sum("outcomes", "repeat_edits")],
        [writes.len() as u64, writes.values().map(|times| times - 1).sum()],
        "{name}"
    );
    let mut sections = sessions.iter().max_by_key(|session| session["request_count"].as_u64()).unwrap()["report"]["sections"].clone();
    let named = |key: &str| json!(skills_where(&sections, key));
    assert!(
        items(&expected["skills"]["project_skills_offered"])
            .all(|offered| skills_where(&sections, "listed").contains(&offered)),
        "{name}"
    );
    assert_eq!(
        [named("loads_by_model"), named("loads_by_user")],
        ["loaded_by_model", "loaded_by_user"].map(|key| expected["skills"][key].clone()),
        "{name}"
    );
    sections["skills"]["by_skill"].as_array_mut().unwrap().retain(|skill| skill["name"] == "release-notes");
    // A thread's name can be a fingerprint, which differs in each deployment.
    sections["context"]["threads"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|thread| thread["thread"] = thread["thread"].is_string().into());
    insta::assert_json_snapshot!(name, sections);
    hidden
}

fn skills_where<'a>(sections: &'a Value, key: &str) -> Vec<&'a Value> {
    items(&sections["skills"]["by_skill"])
        .filter(|skill| skill[key] != 0 && skill[key] != false)
        .map(|skill| &skill["name"])
        .collect()
}

#[test]
fn claude_code_reveals_every_failure() {
    assert_eq!(hidden_failures("claude-code"), [""; 0]);
}

#[test]
fn codex_in_code_mode_hides_an_exit_status_that_its_script_does_not_print() {
    assert_eq!(hidden_failures("codex"), ["shell"]);
}

#[test]
fn classic_codex_hides_mcp_failures() {
    assert_eq!(hidden_failures("codex-classic"), ["mcp"]);
}

#[test]
fn opencode_hides_exit_statuses_and_mcp_failures() {
    assert_eq!(hidden_failures("opencode"), ["check", "mcp"]);
}

#[test]
fn pi_reveals_every_failure() {
    assert_eq!(hidden_failures("pi"), [""; 0]);
}

#[test]
fn gemini_cli_reveals_every_failure() {
    assert_eq!(hidden_failures("gemini-cli"), [""; 0]);
}

#[test]
fn nothing_that_a_real_agent_read_wrote_or_ran_is_stored() {
    for name in ["claude-code", "codex", "opencode", "pi", "gemini-cli"] {
        let mut replay = replay(name);
        replay.gateway.clock.advance(Duration::from_hours(1));
        replay.gateway.sessions();
        replay.gateway.stop();
        let files =
            std::fs::read_dir(replay.gateway.folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let stored: Vec<u8> = files.filter_map(|path| std::fs::read(path).ok()).flatten().collect();
        let stored = String::from_utf8_lossy(&stored);
        assert!(stored.contains("release-notes"));
        for content in
            ["calc.py", "NOTES", "/home/dev", "unittest", "calculator", "SKILL.md", "Working on it"]
        {
            assert!(!stored.contains(content), "{name}: {content}");
        }
    }
}
