//! Finds and reads `gateway.yaml`. Every fault in it is reported with its file, line and key.

mod analysis;
mod budgets;
mod callers;
mod clickhouse;
mod database;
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
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer};
use wakeline_analysis::price::PriceTerms;
use wakeline_core::{PayloadPolicy, Time};

pub use self::analysis::Analysis;
use self::analysis::{Governance, Retention};
pub use self::fault::Fault;
use self::mcp::McpServerEntry;
use self::people::TeamEntry;
pub use self::people::UserEntry;
use self::providers::{ModelEntry, ProviderEntry};
pub use self::secret::Secret;
pub use self::server::{Bind, Server, Timeouts};

pub const FILE_NAME: &str = "gateway.yaml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(deserialize_with = "section")]
    pub server: Server,
    #[serde(deserialize_with = "section")]
    database: database::Database,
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

    /// By the inode's time where there is one, since putting an old copy back is a change too.
    pub fn changed_at(&self) -> Result<Time> {
        let file = self.path.metadata().with_context(|| format!("cannot read {}", self.path.display()))?;
        #[cfg(unix)]
        let millis = {
            use std::os::unix::fs::MetadataExt;
            file.ctime() * 1000 + file.ctime_nsec() / 1_000_000
        };
        #[cfg(not(unix))]
        let millis = file.modified()?.duration_since(std::time::UNIX_EPOCH)?.as_millis().try_into()?;
        Ok(Time::from_millis(millis))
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
