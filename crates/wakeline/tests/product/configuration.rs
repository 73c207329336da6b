//! A configuration as people write it, and its faults.

use crate::support::*;

pub fn check(yaml: impl AsRef<[u8]>) -> String {
    let home = Home::new();
    let path = home.write_config(yaml);
    let Output { code, stdout, stderr } = home.run(&["config", "check"]);
    assert_eq!(code == 0, stderr.is_empty());
    (stdout + &stderr).replace(path.to_str().unwrap(), "FILE").replace("wakeline: ", "").trim().into()
}

#[test]
fn a_fault_names_the_file_the_line_and_the_key() {
    let faults = [
        "server:\n  bnid: 127.0.0.1:1",
        "\nsever: {}",
        "server: { bind: 8080 }",
        "database:\n  url: mysql://root:hunter2@db/x",
        "providers:\n  - id: a\n    type: antropic",
        "providers:\n  - { type: openai }",
        "providers:\n  - { id: a, type: openai }\n  - { id: a, type: anthropic }",
        "providers:\n  - { id: a, type: openai, base_url: api.openai.com }",
        "providers:\n  - { id: a, type: openai, base_url: 'https://me:hunter2@example.com' }",
        "providers:\n  - id: a\n    type: openai\n    api_key: env.NOT_SET",
        "models:\n  - id: m\n    routes:\n      - provider: nobody",
        "users:\n  - email: a@example.com\n    membership: { team: nobody }",
        "users:\n  - { email: a@example.com, keys: [hunter2] }\n  - { email: b@example.com, keys: [hunter2] }",
        "users:\n  - email: a@example.com\n    keys: hunter2",
        "users:\n  - email: a@example.com\n    keys: [hunter2\n    platform_admin: true",
        "agent_analysis:\n  enabled: maybe",
        "agent_analysis:\n  calibrated_score_enabled: true",
        "pricing:\n  overrides:\n    - model: m\n      input_mtok: 2,50",
        "pricing:\n  discounts:\n    - percent: 110",
        "usage: { retention_days: 1 }\nusage: { retention_days: 2 }",
    ];
    let messages = faults.map(check).join("\n");
    assert!(!messages.contains("hunter2"), "{messages}");
    assert!(messages.lines().all(|message| message.starts_with("FILE, line ")), "{messages}");
    insta::assert_snapshot!(messages);
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let clean = "# Café\nproviders:\n  - id: a\n    type: openai\nusers:\n  - email: a@example.com\n    keys: [12345]\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.into(),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("---\n\n{clean}server:\nmodels:\n"),
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(check(saved), "FILE is valid: 1 provider, 1 user, 1 key.");
    }
    assert_eq!(check("# nothing yet\n"), "FILE is valid: 0 providers, 0 users, 0 keys.");
}

#[test]
fn a_named_file_must_exist_and_paths_in_it_are_relative_to_it() {
    let home = Home::new();
    let missing = home.run(&["sessions", "--config", "nowhere.yaml"]);
    assert!(missing.code == 1 && missing.stderr.contains("nowhere.yaml"), "{missing:?}");

    home.write("etc/team.yaml", "database: { url: 'sqlite://data/team.db' }");
    assert_eq!(home.run(&["--config", "etc/team.yaml", "sessions"]).code, 0);
    assert!(home.path("etc/data/team.db").exists() && !home.path(".local").exists());
}

#[test]
fn a_configuration_in_the_working_folder_is_not_picked_up() {
    let home = Home::new();
    home.write("gateway.yaml", "apiVersion: gateway.networking.k8s.io/v1");
    assert_eq!(home.run(&["sessions"]).code, 0);
}
