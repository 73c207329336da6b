use crate::{GATEWAY, Machine};

#[test]
fn traffic_for_the_gateway_goes_around_the_agents_proxy() {
    let bypassed = |env| Machine::new().launch(&["codex"], env).env.get("no_proxy").cloned();
    assert_eq!(bypassed(&[]), None);
    assert_eq!(
        bypassed(&[("https_proxy", "http://proxy"), ("NO_PROXY", "corp")]).as_deref(),
        Some("corp,127.0.0.1")
    );
}

#[test]
fn its_upstream_is_the_one_that_it_would_use_itself() {
    assert_eq!(
        Machine::new().with("home/repo/.codex/config.toml", "openai_base_url='x'").upstream(&["codex"]),
        "vendor"
    );
    let machine = Machine::new()
        .with("home/.codex/config.toml", "openai_base_url='built-in'\n[model_providers.own]\nbase_url='own'")
        .with("home/.codex/work.config.toml", "model_provider='own'");
    for (command, upstream) in [
        (&["codex", "exec", "--", "-p", "work"][..], "built-in"),
        (&["codex", "exec", "-pwork"], "own"),
        (&["codex", "--profile=work", "-c", "model_providers.own.base_url=http://flag"], "http://flag"),
        (&["codex", "-c", "model_provider=\"ollama\""], "Unsupported(\"the provider `ollama`\")"),
        (
            &["codex", "-pwork", "-c", "model_providers.own.http_headers={X-Wakeline-Key='k'}"],
            "AlreadyRecorded",
        ),
    ] {
        assert_eq!(machine.upstream(command), upstream);
    }
    let args = machine.launch(&["codex", "-p", "work", "exec", "--", "hi"], &[]).args;
    let setting = format!("model_providers.own.base_url=\"{GATEWAY}/p/own/v1\"");
    assert_eq!(args, ["-p", "work", "exec", "-c", &setting, "--", "hi"]);
    assert!(
        machine
            .with("home/.codex/config.toml", "not = = toml")
            .upstream(&["codex"])
            .starts_with("Unreadable")
    );
}
