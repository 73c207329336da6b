//! The programs that are compared.

mod nginx;
mod peers;
mod wakeline;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

pub use self::nginx::Nginx;
pub use self::peers::Peer;
pub use self::wakeline::Wakeline;
use crate::process::Process;
use crate::script::Script;

pub trait Gateway {
    fn name(&self) -> &'static str;

    fn address(&self) -> SocketAddr;

    fn process(&self) -> &Process;

    /// `script` as this gateway takes and answers it.
    fn adapt(&self, script: &Script) -> Script {
        script.clone()
    }

    /// Waits for the work that `requests` more requests left behind, and returns the CPU time used so far.
    fn finish(&mut self, script: &Script, requests: usize) -> Result<Duration>;
}

/// Where a gateway finds the provider.
pub struct Upstream {
    pub address: SocketAddr,
    /// With one, it speaks TLS.
    pub certificate: Option<PathBuf>,
}

impl Upstream {
    pub fn plain(address: SocketAddr) -> Self {
        Self { address, certificate: None }
    }

    fn scheme(&self) -> &'static str {
        if self.certificate.is_some() { "https" } else { "http" }
    }

    fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme(), self.address)
    }
}
