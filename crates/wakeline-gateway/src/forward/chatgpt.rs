//! Keeps a ChatGPT workspace's traffic in its region.
//!
//! Codex asks ChatGPT which host serves its workspace, but ignores the answer once it has a base URL. So the
//! gateway asks the same question, with the same credential.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Response, header};
use quick_cache::sync::Cache;
use serde_json::Value;
use wakeline_core::TokenHash;

use super::request_to;
use crate::auth::Envelope;
use crate::upstream::{Download, Failure};
use crate::{BaseUrl, Worker};

const HOST: &str = "chatgpt.com";
const ACCOUNT: &str = "chatgpt-account-id";
/// These have no workspace, and so no region.
const PERSONAL_PLANS: [&str; 4] = ["free", "go", "plus", "pro"];

#[derive(Clone, Default)]
struct Place {
    url: Option<BaseUrl>,
    routing: Option<HeaderValue>,
}

/// By token, so an entry lasts as long as its token does.
pub struct Workspaces(Cache<TokenHash, Place>);

impl Default for Workspaces {
    fn default() -> Self {
        Self(Cache::new(20_000))
    }
}

impl Workspaces {
    /// The workspace's own URL, if it has one. The inner error is ChatGPT's refusal to say, which the client
    /// gets in place of an answer: a prompt is not sent to a region that may be the wrong one.
    pub async fn locate(
        &self,
        worker: &Worker,
        url: &BaseUrl,
        headers: &mut HeaderMap,
    ) -> Result<Result<Option<BaseUrl>, Response<Download>>, Failure> {
        let [token, account] =
            ["authorization", ACCOUNT].map(|name| headers.get(name).and_then(|value| value.to_str().ok()));
        let Some((token, account)) =
            token.zip(account).filter(|(token, _)| url.origin.authority == HOST && has_workspace(token))
        else {
            return Ok(Ok(None));
        };
        let key = TokenHash::of([token, account].concat().as_bytes());
        let place = match self.0.get(&key) {
            Some(place) => place,
            None => {
                let asked = headers.iter().filter(|(name, _)| {
                    [header::AUTHORIZATION.as_str(), ACCOUNT, "user-agent", "originator"]
                        .contains(&name.as_str())
                });
                let envelope = Envelope {
                    headers: asked.map(|(name, value)| (name.clone(), value.clone())).collect(),
                    query: None,
                };
                let request = request_to(
                    &BaseUrl::https(HOST, "/backend-api"),
                    &Method::GET,
                    "/wham/accounts/check",
                    envelope,
                    Bytes::new(),
                )?;
                let response =
                    worker.pool.send(&url.origin, &worker.gateway.settings.network, request).await?;
                if !response.status().is_success() {
                    return Ok(Err(response));
                }
                let listing = response.into_body().collect(4 << 20).await.map_err(Failure::unsent)?;
                let place = place_of(account, &listing)
                    .ok_or_else(|| Failure::unsent("the workspace's region could not be found out"))?;
                self.0.insert(key, place.clone());
                place
            }
        };
        headers.extend(
            place.routing.map(|routing| {
                (header::HeaderName::from_static("x-openai-account-routing-override"), routing)
            }),
        );
        Ok(Ok(place.url))
    }
}

fn has_workspace(authorization: &str) -> bool {
    let claims =
        authorization.split('.').nth(1).and_then(|claims| BASE64_URL_SAFE_NO_PAD.decode(claims).ok());
    let claims: Value = claims.and_then(|claims| serde_json::from_slice(&claims).ok()).unwrap_or_default();
    claims["https://api.openai.com/auth"]["chatgpt_plan_type"]
        .as_str()
        .is_some_and(|plan| !PERSONAL_PLANS.contains(&plan))
}

fn place_of(account: &str, listing: &[u8]) -> Option<Place> {
    let listing: Value = serde_json::from_slice(listing).ok()?;
    let entry = listing["accounts"].as_array().into_iter().flatten().find(|entry| entry["id"] == account);
    let constraint = |name: &str| entry?[name].as_str().filter(|value| *value != "NO_CONSTRAINT");
    let url = match constraint("workspace_backend_origin") {
        Some(origin) if origin.starts_with("https://") => {
            Some(format!("{}/backend-api/codex", origin.trim_end_matches('/')).parse().ok()?)
        }
        Some(_) => return None,
        None => None,
    };
    Some(Place {
        url,
        routing: constraint("account_routing_override").and_then(|routing| routing.parse().ok()),
    })
}
