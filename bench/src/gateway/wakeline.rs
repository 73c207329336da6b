//! Wakeline with keys, recording and analysis on, and the proof that it recorded everything.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Gateway, Upstream};
use crate::Options;
use crate::process::Process;
use crate::protocol::ALL;
use crate::script::{REQUEST_LOGS, Script, mcp};
use crate::server::Server;
use crate::site::{Engine, Site};

/// A record waits up to 450 ms for its batch.
const UNTIL_STORED: Duration = Duration::from_millis(450);
/// Budgets are then read, and loops searched for, once a second.
const UNTIL_JUDGED: Duration = Duration::from_millis(1450);

pub struct Wakeline {
    pub server: Server,
    _site: Site,
    lag: Duration,
    /// How many items each list should hold.
    expected: HashMap<&'static str, usize>,
}

impl Wakeline {
    pub fn start(options: &Options, engine: Engine, upstream: &Upstream, has_budgets: bool) -> Result<Self> {
        Self::serve(Self::site(options, engine, upstream, has_budgets)?, upstream, has_budgets)
    }

    pub fn site(options: &Options, engine: Engine, upstream: &Upstream, has_budgets: bool) -> Result<Site> {
        let provider = |(kind, path)| {
            let url = upstream.url(path);
            json!({ "id": kind, "type": kind, "base_url": url, "api_key": "mock" })
        };
        let mut providers: Vec<Value> = ALL.iter().map(|protocol| provider(protocol.provider)).collect();
        providers.dedup();
        let mcp_server = json!({ "id": "tracker", "url": upstream.url(mcp::PATH), "api_key": "mock" });
        let mut settings = json!({ "providers": providers, "mcp_servers": [mcp_server] });
        if has_budgets {
            // The alerts are raised, and the limits are checked but never reached.
            let spend = json!({ "alert": 1, "limit": 1_000_000 });
            settings["budgets"] = json!({
                "session": { "spend": spend, "repeats": { "alert": 5, "limit": 1000 } },
                "users": { "default": { "day": spend, "month": spend } },
            });
        }
        Site::new(options, engine, settings)
    }

    pub fn serve(site: Site, upstream: &Upstream, has_budgets: bool) -> Result<Self> {
        let trust = upstream.certificate.iter().map(|file| ("SSL_CERT_FILE", file));
        let server = Server::start(site.command("serve").envs(trust))?;
        let lag = if has_budgets { UNTIL_JUDGED } else { UNTIL_STORED };
        Ok(Self { server, _site: site, lag, expected: HashMap::new() })
    }

    pub fn expect(&mut self, script: &Script, requests: usize) {
        let (list, each) = script.stored;
        *self.expected.entry(list).or_default() += requests * each;
    }

    /// Waits until all that is expected is stored, and returns the CPU time used so far.
    pub fn settle(&mut self) -> Result<Duration> {
        thread::sleep(self.lag);
        let mut cpu = Duration::ZERO;
        for (&list, &expected) in &self.expected {
            cpu = self.server.await_stored(list, expected)?;
            let (_, newest) = self.server.first(list, "")?;
            let usage = &newest["usage"];
            let is_priced =
                usage["fresh_input"].is_u64() && usage["output"].is_u64() && newest["cost_usd"].is_string();
            let is_whole = newest["outcome"] == "succeeded" && (is_priced || list != REQUEST_LOGS);
            ensure!(is_whole, "the newest of {list} lacks its outcome, usage or cost: {newest}");
        }
        Ok(cpu)
    }
}

impl Gateway for Wakeline {
    fn name(&self) -> &'static str {
        "Wakeline"
    }

    fn address(&self) -> SocketAddr {
        self.server.address
    }

    fn process(&self) -> &Process {
        &self.server.process
    }

    fn finish(&mut self, script: &Script, requests: usize) -> Result<Duration> {
        self.expect(script, requests);
        self.settle()
    }
}
