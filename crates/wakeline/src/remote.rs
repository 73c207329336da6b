//! A Wakeline server, as a client with a key sees it.

use std::time::Duration;

use anyhow::{Result, anyhow};
use http::{Method, Request, Response, StatusCode, header};
use serde::de::DeserializeOwned;
use serde_json::Value;
use wakeline_core::{Credential, Name};
use wakeline_gateway::{BaseUrl, Network};

use crate::waiting;

pub const KEY_VARIABLE: &str = "WAKELINE_KEY";
const MAX_ANSWER_BYTES: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(10);

/// Its calls are to the agent API, and wait for their answers. A refusal gives the server's own message.
pub struct Remote {
    pub url: BaseUrl,
    key: Credential,
    network: Network,
    patience: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error("{url} answered {status}. {message}")]
struct Refusal {
    url: String,
    status: StatusCode,
    message: Name,
}

/// The status with which a server refused; `None` for any other failure.
pub fn status_of(error: &anyhow::Error) -> Option<StatusCode> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.status)
}

pub fn key_in_environment() -> Option<String> {
    std::env::var(KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty())
}

impl Remote {
    /// It goes by the user's proxy, unless the server is on this machine.
    pub fn new(url: BaseUrl, key: Credential) -> Result<Self> {
        let is_local = wakeline_launch::loopback_host(&url.to_string()).is_some();
        let network = Network::new(|name| std::env::var(name).ok().filter(|_| !is_local), Vec::new());
        Ok(Self { url, key, network: network.map_err(|problem| anyhow!(problem))?, patience: PATIENCE })
    }

    /// How long each call may take.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, Vec::new())
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, json: Vec<u8>) -> Result<T> {
        self.call(Method::POST, path, json)
    }

    /// For an answer that no Wakeline server would give.
    pub fn wrong_server(&self) -> anyhow::Error {
        anyhow!("{} is not a Wakeline server", self.url)
    }

    fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: Vec<u8>) -> Result<T> {
        let answer = self.send(method, path, body)?;
        if !answer.status().is_success() {
            let error: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
            let message = Name::new(error["error"]["message"].as_str().unwrap_or_default());
            return Err(Refusal { url: self.url.to_string(), status: answer.status(), message }.into());
        }
        serde_json::from_slice(answer.body()).map_err(|_| self.wrong_server())
    }

    fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Response<Vec<u8>>> {
        let url = format!("{}/api/v1/agents/{path}", self.url.to_string().trim_end_matches('/'));
        let url: BaseUrl = url.parse().map_err(|problem: &str| anyhow!(problem))?;
        let request = Request::builder()
            .method(method)
            .header(header::AUTHORIZATION, format!("Bearer {}", self.key.expose()))
            .header(header::CONTENT_TYPE, "application/json");
        let call = wakeline_gateway::send(&url, request, body, &self.network, MAX_ANSWER_BYTES);
        waiting::within(self.patience, call)
            .map_err(|problem| anyhow!("cannot reach {}: {problem}{}", self.url, hint(&problem)))?
            .ok_or_else(|| anyhow!("the server did not answer within {} seconds", self.patience.as_secs()))
    }
}

fn hint(problem: &str) -> &'static str {
    const TRUST: &str = ". Its authority is neither in this machine's trust store nor in SSL_CERT_FILE";
    if problem.contains("UnknownIssuer") { TRUST } else { "" }
}
