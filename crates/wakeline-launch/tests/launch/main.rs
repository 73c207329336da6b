//! The orders of precedence here are those that the real agents show. `e2e/` runs the agents themselves.
#![cfg(test)]

mod claude_code;
mod codex;
mod gemini_cli;
mod opencode;
mod pi;

use std::fs;

use serde_json::Value;
use tempfile::TempDir;
use wakeline_launch::{Agent, Launch, Obstacle, Setup, Survey};

const GATEWAY: &str = "http://127.0.0.1:1/k/key";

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
