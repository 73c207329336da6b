use serde_json::{Value, json};

use crate::Machine;

const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";

fn own(url: &str) -> Value {
    json!({"provider": {"own": {"options": {"baseURL": url}}}})
}

#[test]
fn its_upstream_is_the_one_that_it_would_use_itself() {
    let upstream = |machine: &Machine, command: &[&str], env: &[(&str, &str)]| {
        machine.survey(command, env).unwrap().upstreams.remove(0).base_url.unwrap()
    };
    let mut machine = Machine::new();
    for file in [
        "home/.config/opencode/config.json",
        "home/.config/opencode/opencode.jsonc",
        "home/repo/opencode.json",
        "home/repo/.opencode/opencode.json",
    ] {
        let url = format!("http://{file}");
        machine = machine.with(file, own(&url));
        assert_eq!(upstream(&machine, &["opencode"], &[]), url);
    }
    let inline = own("http://{env:HOST}/{file:~/path}").to_string();
    let (machine, env) = (machine.with("home/path", "v1\n"), [(CONTENT, &*inline), ("HOST", "inline")]);
    assert_eq!(upstream(&machine, &["opencode"], &env), "http://inline/v1");
    let managed = machine.with("etc/opencode/opencode.json", own("http://managed"));
    assert_eq!(upstream(&managed, &["opencode"], &env), "http://managed");

    let elsewhere = Machine::new().with("home/other/opencode.json", own("http://other"));
    assert_eq!(upstream(&elsewhere, &["opencode", "../other"], &[]), "http://other");
    assert_eq!(upstream(&elsewhere, &["opencode", "run", "--dir", "../other"], &[]), "http://other");
}

#[test]
fn providers_come_from_its_catalog_and_its_sdks_variables() {
    let catalog = json!({
        "rare": {"env": ["RARE_KEY"], "npm": "@ai-sdk/openai-compatible", "api": "https://${REGION}.rare/v1",
            "models": {"m": {"provider": {"npm": "@ai-sdk/anthropic"}}}},
        "unused": {"env": ["UNUSED_KEY"], "api": "https://unused/v1"},
    });
    let machine = Machine::new()
        .with("home/.cache/opencode/models.json", catalog)
        .with("home/.local/share/opencode/auth.json", json!({"azure": {"key": "a"}, "gitlab": {}}));
    let env = [("RARE_KEY", "r"), ("REGION", "eu"), ("ANTHROPIC_BASE_URL", "https://corp/v1")];
    for (url, relay) in [
        ("https://eu.rare/v1/chat/completions", Some("rare/v1/chat/completions at https://eu.rare/v1")),
        ("https://eu.rare/v1/messages", Some("rare-anthropic/v1/messages at https://eu.rare")),
        ("https://corp/v1/messages", Some("anthropic/v1/messages at https://corp")),
        ("https://chatgpt.com/backend-api/codex/responses", Some("chatgpt/v1/responses at vendor")),
        ("https://unused/v1/chat/completions", None),
    ] {
        assert_eq!(machine.relay(&["opencode"], &env, url).as_deref(), relay);
    }
    assert_eq!(machine.survey(&["opencode"], &env).unwrap().unrelayed, ["azure", "gitlab"]);
}

#[test]
fn its_configuration_gains_a_plugin_and_nothing_else() {
    let content = r#"{"permission": {"z": "deny", "a": "allow"}, "plugin": ["own"]}"#;
    let launch = Machine::new().launch(&["opencode", "run", "hi"], &[(CONTENT, content)]);
    let script = launch.scratch.as_ref().unwrap().to_str().unwrap();
    assert_eq!(launch.env[CONTENT], content.replace(r#""own""#, &format!(r#""own", {script:?}"#)));
    assert_eq!(launch.args, ["run", "hi"]);
}

#[test]
fn it_is_left_alone_where_the_plugin_would_not_run() {
    for command in [&["opencode", "--pure"][..], &["opencode", "attach"], &["opencode", "run", "--attach=x"]]
    {
        assert!(Machine::new().upstream(command).starts_with("Unsupported"));
    }
}
