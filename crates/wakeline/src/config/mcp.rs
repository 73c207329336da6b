//! `mcp_servers`.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_gateway::{BaseUrl, McpServer};

use super::{Config, Fault, Secret};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpServerEntry {
    id: Spanned<String>,
    url: BaseUrl,
    /// Sent as a bearer token.
    api_key: Option<Spanned<Secret>>,
    #[serde(default)]
    headers: BTreeMap<String, Spanned<Secret>>,
}

impl Config {
    pub(super) fn check_mcp_servers(&self) -> Result<(), Fault> {
        self.check_path_ids("mcp_servers[{}].id", self.mcp_servers.iter().map(|server| &server.id))
    }

    pub fn mcp_servers(&self) -> Result<Vec<McpServer>, Fault> {
        let server = |(index, entry): (usize, &McpServerEntry)| {
            let bearer =
                entry.api_key.iter().map(|secret| ("api_key".into(), "authorization", "Bearer ", secret));
            let named = entry
                .headers
                .iter()
                .map(|(name, secret)| (format!("headers.{name}"), name.as_str(), "", secret));
            let mut headers = HeaderMap::new();
            for (field, name, scheme, secret) in bearer.chain(named) {
                let key = format!("mcp_servers[{index}].{field}");
                let value =
                    HeaderValue::try_from([scheme, self.reveal(secret, &key)?.expose()].concat()).ok();
                let (name, value) = HeaderName::try_from(name)
                    .ok()
                    .zip(value)
                    .ok_or_else(|| self.fault(secret, key, "it is not a valid header"))?;
                headers.insert(name, value);
            }
            Ok(McpServer { id: entry.id.value.as_str().into(), url: entry.url.clone(), headers })
        };
        self.mcp_servers.iter().enumerate().map(server).collect()
    }
}
