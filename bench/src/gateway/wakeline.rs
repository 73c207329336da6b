//! Wakeline with keys, recording and analysis on, and the proof that it recorded everything.

use std::net::SocketAddr;
use std::time::Duration;
use std::{env, path};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Gateway;
use crate::Options;
use crate::http::Connection;
use crate::process::Process;
use crate::protocol::Protocol;

const LISTENING: &str = "Wakeline is listening on http://";
/// A database accepts one deployment secret, so every start needs the same. A real one refuses this.
const SECRET: (&str, &str) = ("WAKELINE_SECRET", "the benchmark's records are all made up");
/// Wakeline is also quiet while it waits for a disk or a database, so a low count gets more chances.
const COUNT_ATTEMPTS: usize = 50;

pub struct Wakeline {
    process: Process,
    address: SocketAddr,
    pub key: String,
    admin_token: String,
    /// How many requests the store should hold.
    expected: usize,
}

impl Wakeline {
    pub fn start(mock: SocketAddr, protocol: &Protocol, options: &Options) -> Result<Self> {
        let program = match &options.wakeline {
            Some(program) => path::absolute(program)?,
            None => env::current_exe()?.with_file_name("wakeline"),
        };
        let [key, admin_token] = rand::random::<[u128; 2]>().map(|secret| format!("bench-{secret:032x}"));
        let (provider, base_path) = protocol.provider;
        let base_url = format!("http://{mock}{base_path}");
        // JSON is YAML.
        let config = json!({
            "server": { "bind": "127.0.0.1:0" },
            "database": { "url": options.database.as_deref().unwrap_or("sqlite://wakeline.db") },
            "providers": [{ "id": provider, "type": provider, "base_url": base_url, "api_key": "mock" }],
            "users": [{
                "email": "bench@example.com", "platform_admin": true, "keys": [key], "admin_tokens": [admin_token],
            }],
            "agent_analysis": { "shadow_diagnostics_enabled": true },
            "ai_governance": { "dashboard_enabled": true },
        });
        let mut process = Process::start(
            &program,
            &["serve", "--config", "wakeline.yaml"],
            &[SECRET],
            &config.to_string(),
        )?;
        let address = process.wait_until(|process| {
            process.output("stdout").strip_prefix(LISTENING)?.split_once('\n')?.0.parse().ok()
        })?;
        let mut wakeline = Self { process, address, key, admin_token, expected: 0 };
        (wakeline.expected, _) = wakeline.stored()?;
        Ok(wakeline)
    }

    /// How many requests the store holds, and the newest.
    fn stored(&self) -> Result<(usize, Value)> {
        let request = format!(
            "GET /api/v1/admin/observability/request-logs?page_size=1 HTTP/1.1\r\n\
             host: {}\r\nauthorization: Bearer {}\r\n\r\n",
            self.address, self.admin_token
        );
        let page: Value =
            serde_json::from_slice(Connection::open(self.address)?.exchange(request.as_bytes(), b"")?)?;
        let total = page["total"].as_u64().context("the request log has no total")?;
        Ok((total.try_into()?, page["items"][0].clone()))
    }
}

impl Gateway for Wakeline {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn process(&self) -> &Process {
        &self.process
    }

    fn finish(&mut self, requests: usize) -> Result<Duration> {
        self.expected += requests;
        let (mut cpu, mut total, mut newest) = Default::default();
        for _ in 0..COUNT_ATTEMPTS {
            cpu = self.process.cpu_once_quiet()?;
            (total, newest) = self.stored()?;
            if total >= self.expected {
                break;
            }
        }
        ensure!(
            total == self.expected,
            "{total} requests are stored, not {}\n{}",
            self.expected,
            self.process.output("stderr")
        );
        let usage = &newest["usage"];
        ensure!(
            usage["fresh_input"].is_u64() && usage["output"].is_u64() && !newest["cost_usd"].is_null(),
            "the newest request has no usage or no cost: {newest}"
        );
        Ok(cpu)
    }
}
