use serde_json::{Value, json};

use crate::Machine;

fn with_providers(providers: Value) -> Machine {
    Machine::new().with("home/.pi/agent/models.json", format!("// mine\n{}", json!({"providers": providers})))
}

fn chat(url: &str) -> Value {
    json!({"baseUrl": url, "api": "openai-completions", "apiKey": "OWN_KEY", "models": [{"id": "m"}]})
}

#[test]
fn a_request_reaches_the_upstream_that_it_was_addressed_to() {
    let machine = with_providers(json!({
        "anthropic": {"baseUrl": "https://corp/claude/"},
        "own": {"baseUrl": "http://own/v2", "api": "openai-responses", "models": [
            {"id": "a"},
            {"id": "b", "api": "google-generative-ai", "baseUrl": "http://own/v1beta"},
        ]},
    }));
    for (url, relay) in [
        ("https://corp/claude/v1/messages", "anthropic/v1/messages at https://corp/claude"),
        ("http://own/v2/responses", "own/v1/responses at http://own/v2"),
        ("http://own/v1beta/models/", "own-gemini/v1beta/models/ at http://own"),
        ("https://api.openai.com/v1/responses", "openai/v1/responses at vendor"),
        ("https://chatgpt.com/backend-api/codex/responses", "openai-codex/v1/responses at vendor"),
    ] {
        assert_eq!(machine.relay(&["pi"], &[], url).as_deref(), Some(relay));
    }
}

#[test]
fn providers_that_cannot_be_relayed_are_left_alone_and_named() {
    let with = |url, key: &str, value| {
        let mut provider = chat(url);
        provider[key] = value;
        provider
    };
    let machine = with_providers(json!({
        "fine": chat("http://fine"),
        "google": {"baseUrl": "https://corp/v1alpha"},
        "password": chat("http://user:secret@host/v1"),
        "strict": with("https://api.x.ai/v1", "compat", json!({"supportsUsageInStreaming": false})),
        "team": with("http://team/v1", "headers", json!({"X-Wakeline-Key": "k"})),
    }))
    .with("home/.pi/agent/auth.json", json!({"github-copilot": {"type": "oauth"}}));
    let survey = machine.survey(&["pi"], &[("MISTRAL_API_KEY", "m"), ("OWN_KEY", "own")]).unwrap();
    assert_eq!(survey.unrelayed, ["github-copilot", "google", "mistral", "password", "strict", "team"]);
    assert_eq!(survey.credentials, ["own"]);
    assert_eq!(machine.relay(&["pi"], &[], "https://api.x.ai/v1/chat/completions"), None);
}

#[test]
fn any_names_give_distinct_ids_that_fit_in_a_path() {
    let long = "x".repeat(64);
    let names = ["..".into(), "a b".into(), "a/b".into(), format!("{long}1"), format!("{long}2")];
    let providers = names.into_iter().enumerate().map(|(n, name)| (name, chat(&format!("http://host{n}"))));
    let upstreams = with_providers(providers.collect()).survey(&["pi"], &[]).unwrap().upstreams;
    let ids: Vec<_> = upstreams.iter().take(5).map(|upstream| &upstream.id).collect();
    assert_eq!(ids, ["provider", "a-b", "a-b-2", &long, &format!("{}-2", &long[2..])]);
}

#[test]
fn the_extension_comes_first_and_stays_out_of_package_commands() {
    let launch = Machine::new().launch(&["pi", "-e", "own.ts", "-p", "hi"], &[]);
    let script = launch.scratch.as_ref().unwrap().to_str().unwrap();
    assert_eq!(launch.args, ["--extension", script, "-e", "own.ts", "-p", "hi"]);
    assert_eq!(Machine::new().launch(&["pi", "install", "x"], &[]).args, ["install", "x"]);
}
