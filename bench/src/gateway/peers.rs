//! Other model gateways, each at its cheapest: in a protocol that it need not translate, with no database, and with
//! its telemetry and downloads off.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use super::{Gateway, Upstream};
use crate::http::{self, Connection};
use crate::process::{self, Process};
use crate::protocol::{CHAT, MESSAGES, Protocol};
use crate::script::{Check, Script};
use crate::site::KEY;
use crate::template::Template;

const LITELLM: &str = "LiteLLM";
const LITELLM_SWITCHES: [&str; 7] = [
    "LITELLM_RUST_FIRST",
    "LITELLM_TELEMETRY_DISABLED",
    "LITELLM_LOCAL_MODEL_COST_MAP",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS",
    "LITELLM_LOCAL_BLOG_POSTS",
    "LITELLM_LOCAL_POLICY_TEMPLATES",
];
/// Its package has no gateway program, but its client library starts the same server.
const START_TENSORZERO: &str = "import signal, tensorzero
gateway = tensorzero._start_http_gateway(
    config_file='tensorzero.toml', clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
print(gateway.base_url, flush=True)
signal.pause()";
/// Between questions to a server that is still loading.
const PATIENCE: Duration = Duration::from_millis(200);

pub struct Peer {
    name: &'static str,
    process: Process,
    address: SocketAddr,
    _folder: TempDir,
}

impl Peer {
    /// The one for `protocol`, if there is one. `installed` is their virtual environment.
    pub fn start(installed: &Path, protocol: &Protocol, upstream: &Upstream) -> Result<Option<Self>> {
        match protocol.name {
            name if name == MESSAGES.name => Self::litellm(installed, upstream).map(Some),
            name if name == CHAT.name => Self::tensorzero(installed, upstream).map(Some),
            _ => Ok(None),
        }
    }

    fn litellm(installed: &Path, upstream: &Upstream) -> Result<Self> {
        let (folder, address) = (tempfile::tempdir()?, http::listen()?.local_addr()?);
        let url = upstream.url("");
        let route = json!({ "model": "anthropic/claude-sonnet-4-5", "api_base": url, "api_key": "mock" });
        let config = json!({
            "model_list": [{ "model_name": "claude-sonnet-4-5", "litellm_params": route }],
            "general_settings": { "master_key": KEY },
        });
        fs::write(folder.path().join("litellm.yaml"), config.to_string())?;
        let mut command = process::command(installed.join("bin/litellm"), folder.path());
        command.args([
            "--config",
            "litellm.yaml",
            "--host",
            "127.0.0.1",
            "--port",
            &address.port().to_string(),
        ]);
        command.envs(LITELLM_SWITCHES.map(|name| (name, "true"))).env("AWS_EC2_METADATA_DISABLED", "true");
        let mut process = Process::start(&mut command)?;
        process.wait_until(|_| {
            thread::sleep(PATIENCE);
            let mut connection = Connection::open(address).ok()?;
            connection.send([b"GET /health/readiness HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n"]).ok()?;
            connection.expect("200").ok().map(drop)
        })?;
        Ok(Self { name: LITELLM, process, address, _folder: folder })
    }

    fn tensorzero(installed: &Path, upstream: &Upstream) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let config = format!(
            "gateway = {{ disable_pseudonymous_usage_analytics = true, observability.enabled = false }}
             [models.gpt-4o]
             routing = ['mock']
             [models.gpt-4o.providers.mock]
             type = 'openai'
             model_name = 'gpt-4o'
             api_base = '{}'
             api_key_location = 'none'",
            upstream.url("/v1")
        );
        fs::write(folder.path().join("tensorzero.toml"), config)?;
        let mut command = process::command(installed.join("bin/python"), folder.path());
        let mut process = Process::start(command.args(["-c", START_TENSORZERO]))?;
        let address = process.wait_until(|process| {
            process.output("stdout").rsplit_once("http://")?.1.split_once('/')?.0.parse().ok()
        })?;
        Ok(Self { name: "TensorZero", process, address, _folder: folder })
    }
}

impl Gateway for Peer {
    fn name(&self) -> &'static str {
        self.name
    }

    fn address(&self) -> SocketAddr {
        self.address
    }

    fn process(&self) -> &Process {
        &self.process
    }

    fn adapt(&self, script: &Script) -> Script {
        if self.name == LITELLM {
            // It hands Claude Code's User-Agent to its Python path, which is many times slower.
            let headers = script.headers.replace("claude-cli/", "benchmark/");
            return Script { headers, check: Check::Rewritten("x-litellm-gateway: rust"), ..script.clone() };
        }
        let renamed = |body: &Template| {
            let model = "\"model\":\"";
            let text = String::from_utf8_lossy(&body.bytes);
            Template::new(text.replacen(model, &format!("{model}tensorzero::model_name::"), 1))
        };
        Script {
            path: format!("/openai{}", script.path),
            bodies: script.bodies.iter().map(renamed).collect(),
            check: Check::Rewritten(""),
            ..script.clone()
        }
    }

    fn finish(&mut self, _: &Script, _: usize) -> Result<Duration> {
        self.process.cpu_once_quiet()
    }
}
