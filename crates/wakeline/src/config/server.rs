//! `server`.

use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_core::TokenHash;
use wakeline_gateway::BaseUrl;

use super::{Config, Fault, Secret, section};
use crate::server::TlsFiles;

const MAX_TIMEOUT: Duration = Duration::from_hours(24);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub bind: Bind,
    /// Where browsers and agents reach the server, if that is not `bind`.
    pub public_url: Option<BaseUrl>,
    pub trusted_proxies: wakeline_console::Proxies,
    pub tls: Option<TlsEntry>,
    metrics_token: Option<Spanned<Secret>>,
    #[serde(deserialize_with = "section")]
    pub timeouts: Timeouts,
}

/// A host and a port.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Bind(pub String);

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    pub client: Limit,
    pub provider: Limit,
    /// Until the next request's headers are whole.
    pub idle: Limit,
    /// From a request to stop until the listener closes, for a load balancer to learn of it.
    pub notice: Timeout,
    /// From then until running requests are cut off.
    pub drain: Timeout,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Timeout(pub Duration);

/// One that nothing could meet if it were zero.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Timeout")]
pub struct Limit(pub Duration);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsEntry {
    certificate: Spanned<PathBuf>,
    key: PathBuf,
}

impl Default for Bind {
    fn default() -> Self {
        Self("127.0.0.1:8080".into())
    }
}

impl TryFrom<String> for Bind {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_address = |(host, port): (&str, &str)| {
            !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok()
        };
        let is_valid = text.rsplit_once(':').is_some_and(is_address);
        is_valid.then_some(Self(text)).ok_or("expected a host and a port, such as 127.0.0.1:8080")
    }
}

impl Default for Timeouts {
    /// A stop must end before the supervisor kills: Kubernetes waits 30 seconds unless told otherwise, and systemd 90.
    fn default() -> Self {
        let wakeline_gateway::Timeouts { client, provider } = wakeline_gateway::Timeouts::default();
        let stop = if std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() { [5, 18] } else { [0, 80] };
        let [notice, drain] = stop.map(|seconds| Timeout(Duration::from_secs(seconds)));
        // Longer than any client's own limit, so that the client closes first.
        let idle = Limit(Duration::from_secs(620));
        Self { client: Limit(client), provider: Limit(provider), idle, notice, drain }
    }
}

impl Timeouts {
    pub fn of_gateway(&self) -> wakeline_gateway::Timeouts {
        wakeline_gateway::Timeouts { client: self.client.0, provider: self.provider.0 }
    }
}

impl TryFrom<String> for Timeout {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parsed =
            text.trim().to_lowercase().parse::<SignedDuration>().ok().and_then(|time| time.try_into().ok());
        let duration = if text.trim() == "0" { Some(Duration::ZERO) } else { parsed };
        let duration = duration.filter(|duration| *duration <= MAX_TIMEOUT);
        duration.map(Self).ok_or("expected a time with its unit, such as 30s or 5m, and at most 24h")
    }
}

impl TryFrom<Timeout> for Limit {
    type Error = &'static str;

    fn try_from(Timeout(time): Timeout) -> Result<Self, Self::Error> {
        (!time.is_zero()).then_some(Self(time)).ok_or("it must be above zero")
    }
}

impl Config {
    /// The files, once they are known to be usable.
    pub(crate) fn tls(&self) -> Result<Option<TlsFiles>, Fault> {
        let Some(TlsEntry { certificate, key }) = &self.server.tls else { return Ok(None) };
        let files = TlsFiles { certificate: self.resolve(&certificate.value), key: self.resolve(key) };
        files.check().map_err(|error| self.fault(certificate, "server.tls", format!("{error:#}")))?;
        Ok(Some(files))
    }

    pub(crate) fn metrics_token(&self) -> Result<Option<TokenHash>, Fault> {
        let entry = self.server.metrics_token.as_ref();
        entry.map(|entry| Ok(self.reveal(entry, "server.metrics_token")?.hash())).transpose()
    }
}
