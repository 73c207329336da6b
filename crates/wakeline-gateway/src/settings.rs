//! What a gateway is set up with.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use wakeline_core::{Billing, Credential, Name, TokenHash};
use wakeline_observe::Caller;

use crate::{BaseUrl, Network};

pub struct Settings {
    pub providers: Vec<Provider>,
    /// A model's routes, in the order in which they are tried.
    pub routes: HashMap<Name, Vec<Route>>,
    pub keys: HashMap<TokenHash, Caller>,
    /// Wakeline's other tokens. They open nothing here, but must not go upstream either.
    pub withheld: HashSet<TokenHash>,
    /// Takes the key from a `/k/{key}` prefix, for an agent that can be given nothing but a URL.
    pub key_in_path: bool,
    pub network: Network,
}

#[derive(Clone, Debug)]
pub struct Provider {
    pub id: Name,
    pub kind: ProviderKind,
    pub base_url: BaseUrl,
    /// Where a subscription's credential goes, if not to `base_url`.
    pub subscription_base_url: Option<BaseUrl>,
    /// With none, the client's own credential passes through.
    pub api_key: Option<Credential>,
    /// The provider in the price catalog.
    pub catalog: Name,
    /// With none, it follows from the credential.
    pub billing: Option<Billing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    Anthropic,
    OpenAi,
}

#[derive(Clone, Debug)]
pub struct Route {
    /// An index into [`Settings::providers`].
    pub provider: usize,
    pub upstream_model: Option<String>,
}

impl ProviderKind {
    /// Its name in the configuration and in the price catalog.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
        }
    }

    pub fn vendor_url(self) -> BaseUrl {
        match self {
            Self::Anthropic => BaseUrl::https("api.anthropic.com", ""),
            Self::OpenAi => BaseUrl::https("api.openai.com", "/v1"),
        }
    }

    /// A ChatGPT sign-in is no good at the API host.
    pub fn vendor_subscription_url(self) -> Option<BaseUrl> {
        (self == Self::OpenAi).then(|| BaseUrl::https("chatgpt.com", "/backend-api/codex"))
    }
}
