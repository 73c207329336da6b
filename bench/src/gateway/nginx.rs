//! The baseline: nginx, which only forwards. It also gives the mock TLS.

use std::fs;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::{Gateway, Upstream};
use crate::http;
use crate::process::{self, Process};
use crate::script::{Script, Wire};
use crate::timing::Run;

/// The master and its two workers.
const PROCESSES: usize = 3;
const NEW_CERTIFICATE: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
    -out certificate.pem -subj /CN=mock -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";

pub struct Nginx {
    process: Process,
    address: SocketAddr,
    _folder: TempDir,
}

impl Nginx {
    pub fn start(upstream: &Upstream, wire: Wire) -> Result<Self> {
        Self::listen(tempfile::tempdir()?, "", upstream, wire)
    }

    /// Serves `mock` over TLS, for as long as the first exists.
    pub fn with_tls(mock: SocketAddr) -> Result<(Self, Upstream)> {
        let folder = tempfile::tempdir()?;
        Run::of(process::command("openssl", folder.path()).args(NEW_CERTIFICATE.split(' ')))?;
        let certificate = Some(folder.path().join("certificate.pem"));
        let tls = "ssl; ssl_protocols TLSv1.3; ssl_certificate certificate.pem; ssl_certificate_key key.pem";
        let nginx = Self::listen(folder, tls, &Upstream::plain(mock), Wire::Plain)?;
        let upstream = Upstream { address: nginx.address, certificate };
        Ok((nginx, upstream))
    }

    fn listen(folder: TempDir, tls: &str, upstream: &Upstream, wire: Wire) -> Result<Self> {
        // nginx refuses port 0, so it gets one that the system has just picked.
        let address = http::listen()?.local_addr()?;
        let headers = match wire {
            Wire::Socket => "proxy_set_header Connection Upgrade; proxy_set_header Upgrade websocket",
            _ => "proxy_set_header Connection \"\"",
        };
        let config = include_str!("nginx.conf")
            .replace("MOCK", &upstream.address.to_string())
            .replace("SCHEME", upstream.scheme())
            .replace("LISTEN", &format!("{address} reuseport {tls}"))
            .replace("HEADERS", headers);
        fs::write(folder.path().join("nginx.conf"), config)?;
        let arguments = ["-e", "stderr", "-p", "./", "-c", "nginx.conf"];
        let mut process = Process::start(process::command("nginx", folder.path()).args(arguments))?;
        // It listens before it forks.
        process.wait_until(|process| (process.tree().len() == PROCESSES).then_some(()))?;
        Ok(Self { process, address, _folder: folder })
    }
}

impl Gateway for Nginx {
    fn name(&self) -> &'static str {
        "nginx"
    }

    fn address(&self) -> SocketAddr {
        self.address
    }

    fn process(&self) -> &Process {
        &self.process
    }

    fn finish(&mut self, _: &Script, _: usize) -> Result<Duration> {
        self.process.cpu()
    }
}
