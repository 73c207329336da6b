//! `oidc`.

use std::time::Duration;

use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_console::Oidc;
use wakeline_core::Name;
use wakeline_gateway::{BaseUrl, Network, fetch, post_form};

use super::{Config, Fault, Secret};
use crate::waiting;

const MAX_ANSWER_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcEntry {
    issuer: BaseUrl,
    client_id: String,
    client_secret: Option<Spanned<Secret>>,
    scopes: Option<Vec<String>>,
    groups_claim: Option<String>,
    #[serde(default)]
    create_users: bool,
    #[serde(default)]
    trusted_email_domains: Vec<Domain>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Domain(Name);

impl TryFrom<String> for Domain {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let domain = Name::parse(text.trim().trim_start_matches('@'));
        domain
            .filter(|domain| domain.chars().all(|letter| letter.is_alphanumeric() || ".-".contains(letter)))
            .map(Self)
            .ok_or("expected one whole domain, such as example.com")
    }
}

impl Config {
    pub fn oidc(&self, network: Network) -> Result<Option<Oidc>, Fault> {
        let Some(entry) = &self.oidc else { return Ok(None) };
        let secret = entry.client_secret.as_ref().map(|secret| self.reveal(secret, "oidc.client_secret"));
        Ok(Some(Oidc {
            issuer: entry.issuer.to_string(),
            client_id: entry.client_id.clone(),
            client_secret: secret.transpose()?,
            scopes: entry.scopes.as_ref().map_or("openid email".into(), |scopes| scopes.join(" ")),
            groups_claim: entry.groups_claim.clone().unwrap_or("groups".into()),
            create_users: entry.create_users,
            trusted_email_domains: entry
                .trusted_email_domains
                .iter()
                .map(|domain| domain.0.clone())
                .collect(),
            transport: Box::new(move |url, form| send(&network, url.parse()?, form)),
        }))
    }
}

fn send(network: &Network, url: BaseUrl, form: Option<String>) -> Result<Vec<u8>, String> {
    let answer = match form {
        Some(form) => waiting::within(TIMEOUT, post_form(&url, form, network, MAX_ANSWER_BYTES)),
        None => waiting::within(TIMEOUT, fetch(url, network, MAX_ANSWER_BYTES)),
    };
    answer?.ok_or("it did not answer in time".into())
}
