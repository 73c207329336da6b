use std::fs;

use serde_json::{Value, json};

use crate::Machine;

const ANTHROPIC: &str = "http://127.0.0.1:1/k/key/p/anthropic";

fn base_url(url: &str) -> Value {
    json!({"env": {"ANTHROPIC_BASE_URL": url}})
}

#[test]
fn its_upstream_is_the_one_that_it_would_use_itself() {
    let mut machine = Machine::new();
    assert_eq!(machine.upstream(&["/opt/bin/claude.exe"]), "shell");
    for file in [
        ".claude.json",
        ".claude/settings.json",
        "repo/.claude/settings.json",
        "repo/.claude/settings.local.json",
    ] {
        machine = machine.with(&format!("home/{file}"), base_url(file));
        assert_eq!(machine.upstream(&["claude", "-p"]), file);
    }
    assert_eq!(machine.upstream(&["claude", "--setting-sources=user"]), ".claude/settings.json");
    assert_eq!(machine.upstream(&["claude", "-p", "--settings", &base_url("flag").to_string()]), "flag");
    let managed = machine.with("etc/claude-code/managed-settings.d/10.json", base_url("managed"));
    assert!(managed.upstream(&["claude", "-p"]).starts_with("Managed"));
}

#[test]
fn an_untrusted_folder_cannot_choose_the_upstream() {
    let machine = Machine::new().with("home/repo/.claude/settings.json", base_url("elsewhere"));
    assert_eq!(machine.upstream(&["claude"]), "Untrusted");
    let trust = json!({"projects": {machine.0.path().join("home").to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    assert_eq!(machine.with("home/.claude.json", trust).upstream(&["claude"]), "elsewhere");
}

#[test]
fn its_settings_are_outranked_and_the_users_own_flag_is_kept() {
    let plain = Machine::new().launch(&["claude", "-p", "hi"], &[]);
    assert_eq!((&*plain.env["ANTHROPIC_BASE_URL"], plain.args), (ANTHROPIC, vec!["-p".into(), "hi".into()]));

    let machine = Machine::new().with("home/.claude/settings.json", format!("\u{feff}{}", base_url("user")));
    let launch = machine.launch(&["claude", "-p", r#"--settings={"model":"opus"}"#, "hi"], &[]);
    let settings: Value = fs::read_to_string(&launch.args[2]).unwrap().parse().unwrap();
    assert_eq!([&launch.args[0], &launch.args[1], &launch.args[3]], ["-p", "--settings", "hi"]);
    assert_eq!([&settings["model"], &settings["env"]["ANTHROPIC_BASE_URL"]], ["opus", ANTHROPIC]);
}

#[test]
fn tool_search_stays_as_it_would_be_without_a_gateway() {
    let tool_search = |env| Machine::new().launch(&["claude"], env).env.get("ENABLE_TOOL_SEARCH").cloned();
    assert_eq!(tool_search(&[]).as_deref(), Some("true"));
    assert_eq!(tool_search(&[("ANTHROPIC_BASE_URL", "https://llm.example.com")]), None);
    assert_eq!(tool_search(&[("ENABLE_TOOL_SEARCH", "false")]), None);
}

#[test]
fn only_a_gateway_in_front_of_anthropic_passes_for_anthropic() {
    let passes = |url| {
        let launch = Machine::new().launch(&["claude"], &[("ANTHROPIC_BASE_URL", url)]);
        launch.env.contains_key("_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL")
    };
    assert_eq!(
        ["", "https://api.anthropic.com/", "https://llm.example.com"].map(passes),
        [true, true, false]
    );
}
