//! Finds and reads `gateway.yaml`. Every fault in it is reported with its file, line and key.

mod analysis;
mod budgets;
mod clickhouse;
mod fault;
mod mcp;
mod oidc;
mod people;
mod providers;
mod secret;
mod server;
mod spool;
mod starter;

use std::fs::File;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;
use wakeline_analysis::price::PriceTerms;
use wakeline_core::PayloadPolicy;
use wakeline_gateway::BaseUrl;
use wakeline_store::{DEFAULT_TIMEOUT, Location};

pub use self::analysis::Analysis;
use self::analysis::{Governance, Retention};
pub use self::fault::Fault;
use self::mcp::McpServerEntry;
use self::people::TeamEntry;
pub use self::people::UserEntry;
use self::providers::{ModelEntry, ProviderEntry};
pub use self::secret::Secret;
pub use self::server::Timeouts;

pub const FILE_NAME: &str = "gateway.yaml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(deserialize_with = "section")]
    pub server: Server,
    #[serde(deserialize_with = "section")]
    database: Database,
    clickhouse: Option<clickhouse::ClickHouseEntry>,
    #[serde(deserialize_with = "section")]
    pub spool: spool::SpoolEntry,
    #[serde(deserialize_with = "section")]
    providers: Vec<ProviderEntry>,
    #[serde(deserialize_with = "section")]
    models: Vec<ModelEntry>,
    #[serde(deserialize_with = "section")]
    mcp_servers: Vec<McpServerEntry>,
    oidc: Option<oidc::OidcEntry>,
    payload_policy: PayloadPolicy,
    #[serde(deserialize_with = "section")]
    teams: Vec<TeamEntry>,
    #[serde(deserialize_with = "section")]
    pub users: Vec<UserEntry>,
    #[serde(deserialize_with = "section")]
    service_accounts: Vec<people::ServiceAccountEntry>,
    #[serde(deserialize_with = "section")]
    pub pricing: PriceTerms,
    #[serde(deserialize_with = "section")]
    budgets: budgets::BudgetsEntry,
    #[serde(deserialize_with = "section")]
    pub agent_analysis: Analysis,
    #[serde(deserialize_with = "section")]
    pub ai_governance: Governance,
    #[serde(deserialize_with = "section")]
    pub request_logs: Retention,
    #[serde(deserialize_with = "section")]
    pub usage: Retention,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub bind: Bind,
    /// Where browsers and agents reach the server, if that is not `bind`.
    pub public_url: Option<BaseUrl>,
    pub trusted_proxies: wakeline_console::Proxies,
    pub tls: Option<server::TlsEntry>,
    metrics_token: Option<Spanned<Secret>>,
    #[serde(deserialize_with = "section")]
    pub timeouts: Timeouts,
}

/// A host and a port.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Bind(pub String);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Database {
    url: Option<Spanned<Secret>>,
    /// Holds the spool and the deployment secret.
    state_dir: Option<PathBuf>,
    timeout_seconds: Option<NonZeroU16>,
}

impl Config {
    /// The file that was named, else the one in the user's data folder, which is written on first use.
    ///
    /// The working folder is never searched: `run` starts inside checkouts, whose files must not choose where
    /// facts and keys go.
    pub fn find(named: Option<PathBuf>) -> Result<Self> {
        Self::load(&named.map_or_else(starter::ensure, Ok)?)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut track = serde_path_to_error::Track::new();
        let parsed = serde_saphyr::with_deserializer_from_reader(file, |yaml| {
            Option::<Self>::deserialize(serde_path_to_error::Deserializer::new(yaml, &mut track))
        });
        let config =
            parsed.map_err(|error| Fault::of_yaml(&path, &track.path(), &error))?.unwrap_or_default();
        let mut config = Self { path, ..config };
        config.agent_analysis.override_from(|name| std::env::var_os(name))?;
        config.check_providers()?;
        config.check_mcp_servers()?;
        config.check_people()?;
        config.check_analysis()?;
        config.budgets()?;
        Ok(config)
    }

    pub fn database(&self) -> Result<Location, Fault> {
        let Some(entry) = &self.database.url else {
            return Ok(Location::Sqlite(self.resolve("wakeline.db")));
        };
        let url = self.reveal(entry, "database.url")?;
        match url.expose().split_once(':') {
            Some(("postgres" | "postgresql", _)) => Ok(Location::Postgres(url)),
            Some(("sqlite", rest)) => {
                let file = rest.strip_prefix("//").unwrap_or(rest).split('?').next().unwrap_or_default();
                if file.is_empty() || file == ":memory:" {
                    return Err(self.fault(
                        entry,
                        "database.url",
                        "it must name a file, as sqlite://wakeline.db does",
                    ));
                }
                Ok(Location::Sqlite(self.resolve(file)))
            }
            _ => Err(self.fault(entry, "database.url", "it must start with sqlite:// or postgres://")),
        }
    }

    /// How long the database may be silent.
    pub fn database_timeout(&self) -> Duration {
        self.database
            .timeout_seconds
            .map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.get().into()))
    }

    /// By default it belongs to the database, so that two databases never share a spool.
    pub fn state_dir(&self, database: &Location) -> PathBuf {
        match (&self.database.state_dir, database) {
            (Some(folder), _) => self.resolve(folder),
            (None, Location::Sqlite(file)) => file.with_added_extension("state"),
            (None, Location::Postgres(_)) => self.path.with_extension("state"),
        }
    }

    /// A relative path is relative to the configuration's folder.
    fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        match (path.as_ref().strip_prefix("~"), etcetera::home_dir()) {
            (Ok(rest), Ok(home)) => home.join(rest),
            _ => self.path.parent().unwrap_or(&self.path).join(path),
        }
    }
}

/// A section whose keys are all commented out is as good as an absent one.
fn section<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(yaml: D) -> Result<T, D::Error> {
    Option::deserialize(yaml).map(Option::unwrap_or_default)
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
