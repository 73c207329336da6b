//! A Wakeline server, as a client with a key sees it.

use anyhow::{Result, anyhow, bail};
use http::{Method, Request, header};
use serde::de::DeserializeOwned;
use serde_json::Value;
use wakeline_console::Me;
use wakeline_core::{Credential, Name};
use wakeline_gateway::{BaseUrl, Network};

const MAX_ANSWER_BYTES: usize = 1 << 20;

pub struct Remote {
    pub url: BaseUrl,
    pub key: Credential,
    pub network: Network,
}

impl Remote {
    pub async fn me(&self) -> Result<Me> {
        self.ask(Method::GET, "me", Vec::new()).await
    }

    /// Calls the agent API with a JSON body. A refusal gives the server's own message.
    pub async fn ask<T: DeserializeOwned>(&self, method: Method, path: &str, body: Vec<u8>) -> Result<T> {
        let url = format!("{}/api/v1/agents/{path}", self.url.to_string().trim_end_matches('/'));
        let url: BaseUrl = url.parse().map_err(|problem: &str| anyhow!(problem))?;
        let request = Request::builder()
            .method(method)
            .header(header::AUTHORIZATION, format!("Bearer {}", self.key.expose()))
            .header(header::CONTENT_TYPE, "application/json");
        let answer = wakeline_gateway::send(&url, request, body, &self.network, MAX_ANSWER_BYTES)
            .await
            .map_err(|problem| anyhow!("cannot reach {}: {problem}", self.url))?;
        if !answer.status().is_success() {
            let error: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
            let message = Name::new(error["error"]["message"].as_str().unwrap_or_default());
            bail!("{} answered {}. {message}", self.url, answer.status());
        }
        serde_json::from_slice(answer.body()).map_err(|_| anyhow!("{} is not a Wakeline server", self.url))
    }
}
