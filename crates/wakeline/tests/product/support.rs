//! A gateway on a controlled clock, with a scripted provider behind it.

mod aws;
mod command;
mod http;
mod mcp;
mod provider;
mod samples;
mod socket;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;
use wakeline::config::Config;
use wakeline::deployment::Deployment;
use wakeline::service::Service;
use wakeline_core::Clock;
use wakeline_gateway::Network;

pub use self::aws::{aws_event, aws_exception, invoke_chunks};
pub use self::command::{Home, Output, Serving};
pub use self::http::{Call, Message, compress, read_message};
pub use self::mcp::{MCP_SERVERS, tool_call, tool_result};
pub use self::provider::{Provider, Reply};
pub use self::samples::*;
pub use self::socket::{Link, events_of};

pub const KEY: &str = "wl_ada_key";
pub const ADMIN_TOKEN: &str = "wl_ada_admin";
pub const START: &str = "2026-12-28T12:00:00Z";

/// `{provider}` stands for the scripted provider's URL.
pub const PROVIDERS: &str = "
providers:
  - { id: anthropic, type: anthropic, base_url: '{provider}', api_key: sk-company }
  - { id: openai, type: openai, base_url: '{provider}/v1', api_key: sk-company }
";
pub const PASS_THROUGH: &str = "
providers:
  - { id: anthropic, type: anthropic, base_url: '{provider}' }
  - { id: openai, type: openai, base_url: '{provider}/v1', subscription_base_url: '{provider}/backend-api/codex' }
";
/// One line, which goes on from [`PROVIDERS`] and its like.
pub const GEMINI: &str = "  - { id: gemini, type: gemini, base_url: '{provider}', api_key: sk-google }\n";
pub const BEDROCK: &str = "  - { id: bedrock, type: bedrock, base_url: '{provider}', api_key: sk-amazon }\n";
const DEFAULTS: [&str; 3] = [
    "server: { bind: '127.0.0.1:0' }",
    "agent_analysis: { shadow_diagnostics_enabled: true }",
    "users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin] }
  - { email: bob@example.com, keys: [wl_bob_key], admin_tokens: [wl_bob_admin] }
  - { email: eve@example.com, platform_admin: true, active: false, keys: [wl_eve_key], admin_tokens: [wl_eve_admin] }",
];

pub struct Gateway {
    pub provider: Provider,
    pub clock: Clock,
    pub deployment: Arc<Deployment>,
    service: Option<Service>,
    pub folder: TempDir,
}

/// `yaml`, and the defaults for the sections that it leaves out.
pub fn config_text(yaml: &str, provider: &Provider) -> String {
    let is_missing =
        |section: &&str| !yaml.lines().any(|line| line.split(':').next() == section.split(':').next());
    let sections: Vec<_> = [yaml].into_iter().chain(DEFAULTS.into_iter().filter(is_missing)).collect();
    sections.join("\n").replace("{provider}", &provider.url())
}

impl Gateway {
    pub fn start() -> Self {
        Self::with(PROVIDERS)
    }

    pub fn with(yaml: &str) -> Self {
        Self::behind_proxy(yaml, &[])
    }

    pub fn behind_proxy(yaml: &str, variables: &[(&str, &str)]) -> Self {
        let (provider, folder) = (Provider::start(), TempDir::new().unwrap());
        let path = folder.path().join("gateway.yaml");
        fs::write(&path, config_text(yaml, &provider)).unwrap();
        let clock = Clock::manual(START.parse().unwrap());
        let deployment = Deployment::open(Config::load(&path).unwrap(), clock.clone()).unwrap();
        let variable =
            |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        let service = Service::public(&deployment, Network::new(variable, Vec::new()).unwrap()).unwrap();
        Self { provider, clock, deployment, service: Some(service), folder }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.service.as_ref().unwrap().address)
    }

    pub fn config_path(&self) -> PathBuf {
        self.folder.path().join("gateway.yaml")
    }

    /// A request with no key.
    pub fn anonymous(&self, method: &str, path: &str) -> Call {
        Call::new(self.service.as_ref().unwrap().address, method, path)
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Call {
        self.anonymous("POST", path).header("x-wakeline-key", KEY).body(body)
    }

    /// One Messages turn that is answered with [`MESSAGE`].
    pub fn turn(&self, headers: &[(&str, &str)]) -> Message {
        self.provider.will(Reply::json(MESSAGE));
        headers
            .iter()
            .fold(self.post("/v1/messages", PROMPT), |call, (name, value)| call.header(name, value))
            .send()
    }

    /// Asks the admin API, once all that was recorded is stored.
    pub fn admin(&self, path: &str) -> Message {
        self.deployment.catch_up().unwrap();
        let call = self.anonymous("GET", &format!("/api/v1/admin/observability/{path}"));
        call.header("authorization", &format!("Bearer {ADMIN_TOKEN}")).send()
    }

    pub fn log_of(&self, response: &Message) -> Value {
        self.admin(&format!("request-logs/{}", response.header("x-wakeline-request-id").unwrap())).json()
    }

    /// The earliest first.
    pub fn list(&self, what: &str) -> Vec<Value> {
        let page = self.admin(&format!("{what}?page_size=200")).json();
        page["items"].as_array().unwrap().iter().rev().cloned().collect()
    }

    /// Each session's detail, the earliest first.
    pub fn sessions(&self) -> Vec<Value> {
        let detail =
            |item: &Value| self.admin(&format!("agent-sessions/{}", item["id"].as_str().unwrap())).json();
        self.list("agent-sessions").iter().map(detail).collect()
    }

    /// Begins a graceful shutdown. The thread ends when the gateway has stopped.
    pub fn start_stopping(&mut self) -> std::thread::JoinHandle<()> {
        let service = self.service.take().unwrap();
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(service.drain());
            service.stop().unwrap();
        })
    }

    pub fn stop(&mut self) {
        if let Some(service) = self.service.take() {
            service.stop().unwrap();
        }
    }
}

/// The members of `object` that `names` lists, with spaces between and `/` for a level down.
pub fn pick(object: &Value, names: &str) -> Value {
    let member =
        |name| object.pointer(&format!("/{name}")).unwrap_or_else(|| panic!("no {name} in {object}"));
    names.split(' ').map(|name| member(name).clone()).collect()
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.stop();
    }
}
