//! `database`.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_store::{DEFAULT_TIMEOUT, Location};

use super::{Config, Fault, Secret};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Database {
    url: Option<Spanned<Secret>>,
    /// Holds the spool and the deployment secret.
    state_dir: Option<PathBuf>,
    timeout_seconds: Option<NonZeroU16>,
}

impl Config {
    pub fn database(&self) -> Result<Location, Fault> {
        let Some(entry) = &self.database.url else {
            return Ok(Location::Sqlite(self.resolve("wakeline.db")));
        };
        let url = self.reveal(entry, "database.url")?;
        let fault = |problem| Err(self.fault(entry, "database.url", problem));
        match url.expose().split_once(':') {
            Some(("postgres" | "postgresql", _)) => Ok(Location::Postgres(url)),
            Some(("sqlite", rest)) => {
                let file = rest.strip_prefix("//").unwrap_or(rest).split('?').next().unwrap_or_default();
                if file.is_empty() || file == ":memory:" {
                    return fault("it must name a file, as sqlite://wakeline.db does");
                }
                Ok(Location::Sqlite(self.resolve(file)))
            }
            _ => fault("it must start with sqlite:// or postgres://"),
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
}
