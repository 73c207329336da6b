//! The providers that a server relays, for `wakeline connect` to choose among.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Fingerprint, Name, OwnerKey};

use crate::failure::Failure;
use crate::routes::{GET, KeyCall, Nothing, Routes};

pub fn add(routes: &mut Routes) {
    routes.keyed(GET, "/api/v1/agents/providers", "The providers that this server relays", list);
}

/// A provider, with its URL or a stand-in for that.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Provider", bound = "")]
pub struct Offer<Url = Fingerprint> {
    pub id: Name,
    /// `anthropic`, `openai` or `gemini`.
    pub protocol: Name,
    /// Otherwise the client's own credential passes through.
    pub holds_key: bool,
    /// Its base URL, under the key's fingerprint key.
    #[schemars(with = "String")]
    pub url: Url,
}

/// For each protocol, the first is the one that serves by default.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Offers {
    pub items: Vec<Offer>,
}

impl Offer {
    /// A client can tell that a provider is at a URL that it knows, but cannot learn another.
    pub fn fingerprint(key: &OwnerKey, url: &str) -> Fingerprint {
        key.fingerprint(format!("url {url}").as_bytes())
    }
}

fn list(KeyCall { console, caller, .. }: &KeyCall<'_>, _: Nothing) -> Result<Offers, Failure> {
    let offer = |Offer { id, protocol, holds_key, url }: Offer<String>| Offer {
        id,
        protocol,
        holds_key,
        url: Offer::fingerprint(&caller.key, &url),
    };
    Ok(Offers { items: console.agents.providers.iter().cloned().map(offer).collect() })
}
