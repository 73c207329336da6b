//! The orders of precedence here are those that the real agents show. `e2e/` runs the agents themselves.
#![cfg(test)]

mod gemini_cli;
mod opencode;
mod pi;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use wakeline_launch::{Agent, Launch, Obstacle, Setup, Survey};

const GATEWAY: &str = "http://127.0.0.1:1/k/key";
const ANTHROPIC: &str = "http://127.0.0.1:1/k/key/p/anthropic";

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with("home/repo/.git/HEAD", "")
    }

    fn with(self, path: &str, content: impl ToString) -> Self {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(path, content.to_string()))
            .unwrap();
        self
    }

    fn survey(&self, command: &[&str], env: &[(&str, &str)]) -> Result<Survey, Obstacle> {
        let root = self.0.path();
        (Agent::of_program(command[0].as_ref()).unwrap().survey)(&Setup {
            args: command[1..].iter().map(Into::into).collect(),
            env: env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
            cwd: root.join("home/repo"),
            home: root.join("home"),
            root: root.into(),
            ..Setup::default()
        })
    }

    fn upstream(&self, command: &[&str]) -> String {
        let survey = self.survey(command, &[("ANTHROPIC_BASE_URL", "shell")]);
        survey.map_or_else(
            |obstacle| format!("{obstacle:?}"),
            |survey| survey.upstreams[0].base_url.clone().unwrap_or("vendor".into()),
        )
    }

    fn launch(&self, command: &[&str], env: &[(&str, &str)]) -> Launch {
        (self.survey(command, env).unwrap().redirect)(GATEWAY).unwrap()
    }

    /// The gateway's path and the upstream to which the launch's script sends a request for `url`.
    fn relay(&self, command: &[&str], env: &[(&str, &str)], url: &str) -> Option<String> {
        let survey = self.survey(command, env).unwrap();
        let script = fs::read_to_string((survey.redirect)(GATEWAY).unwrap().scratch.unwrap()).unwrap();
        let table =
            script.lines().next().unwrap().trim_start_matches("const ROUTES = ").trim_end_matches(';');
        let routes: Vec<Value> = serde_json::from_str(table).unwrap();
        let route = routes.iter().find(|route| route["from"] == url)?;
        let path = route["to"].as_str().unwrap().strip_prefix(&format!("{GATEWAY}/p/")).unwrap();
        let upstream = survey.upstreams.iter().find(|upstream| path.split('/').next() == Some(&upstream.id));
        Some(format!("{path} at {}", upstream.unwrap().base_url.as_deref().unwrap_or("vendor")))
    }
}

fn base_url(url: &str) -> Value {
    json!({"env": {"ANTHROPIC_BASE_URL": url}})
}

#[test]
fn claude_codes_upstream_is_the_one_that_it_would_use_itself() {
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
fn claude_codes_settings_are_outranked_and_the_users_own_flag_is_kept() {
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
fn codexs_upstream_is_the_one_that_it_would_use_itself() {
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
