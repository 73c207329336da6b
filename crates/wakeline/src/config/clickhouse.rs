//! `clickhouse`.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_gateway::BaseUrl;
use wakeline_store::{ClickHouse, Identifier};

use super::{Config, Fault, Secret};

const READ_TIMEOUT_MS: u32 = 2000;
const BATCH_ROWS: usize = 20_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClickHouseEntry {
    url: Spanned<Secret>,
    database: Option<Identifier>,
    user: Option<Spanned<Secret>>,
    password: Option<Spanned<Secret>>,
    cluster: Option<Identifier>,
    read_timeout_ms: Option<NonZeroU32>,
}

impl Config {
    pub fn clickhouse(&self) -> Result<Option<ClickHouse>, Fault> {
        let Some(entry) = &self.clickhouse else { return Ok(None) };
        let reveal = |secret: &Option<_>, key| secret.as_ref().map(|it| self.reveal(it, key)).transpose();
        let url = self.reveal(&entry.url, "clickhouse.url")?;
        // The client would drop a query, and with it a database or a password.
        let url = url.expose().parse::<BaseUrl>().ok().filter(|_| !url.expose().contains('?')).ok_or_else(
            || {
                let problem = "expected the HTTP interface, such as http://127.0.0.1:8123. \
                           The user, password and database have keys of their own";
                self.fault(&entry.url, "clickhouse.url", problem)
            },
        )?;
        let timeout = Duration::from_millis(entry.read_timeout_ms.map_or(READ_TIMEOUT_MS, u32::from).into());
        Ok(Some(ClickHouse {
            url: url.to_string(),
            database: entry.database.clone().unwrap_or_default(),
            user: reveal(&entry.user, "clickhouse.user")?.map(|user| user.expose().into()),
            password: reveal(&entry.password, "clickhouse.password")?,
            cluster: entry.cluster.clone(),
            read_timeout: self.ai_governance.use_clickhouse_for_analytics.then_some(timeout),
            batch_rows: BATCH_ROWS,
        }))
    }
}
