//! What a gateway is set up with.

use std::collections::HashMap;

use http::HeaderMap;
use wakeline_core::{Billing, Credential, Name, Request};

use crate::refusal::Refusal;
use crate::{BaseUrl, Keys, Network, ProviderKind};

/// Says why a request must be refused. It is called on the serving threads, and must not block.
pub type Limiter = Box<dyn Fn(&Request, Billing) -> Option<String> + Send + Sync>;

pub struct Settings {
    pub providers: Vec<Provider>,
    /// A model's routes, in the order in which they are tried.
    pub routes: HashMap<Name, Vec<Route>>,
    pub mcp_servers: Vec<McpServer>,
    pub keys: Keys,
    /// Takes the key from a `/k/{key}` prefix, for an agent that can be given nothing but a URL.
    pub key_in_path: bool,
    pub network: Network,
    pub limiter: Option<Limiter>,
    /// It is called on the serving threads, and must not block.
    pub room: Box<dyn Fn() -> Room + Send + Sync>,
}

/// Whether records can be taken. With no room, telemetry is refused either way, since its sender tries again.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    Free,
    Dropping,
    Refusing,
}

#[derive(Clone, Debug)]
pub struct Provider {
    pub id: Name,
    pub kind: ProviderKind,
    pub base_url: BaseUrl,
    /// Where a subscription's credential goes, if not to `base_url`.
    pub subscription_base_url: Option<BaseUrl>,
    /// With none, the client's own credential passes through, or Bedrock's requests are signed.
    pub api_key: Option<Credential>,
    /// The provider in the price catalog.
    pub catalog: Name,
    /// With none, it follows from the credential.
    pub billing: Option<Billing>,
    /// The AWS region to sign for.
    pub region: Option<String>,
    /// With one, Azure is called by its dated API, and otherwise by `/openai/v1`.
    pub api_version: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Route {
    /// An index into [`Settings::providers`].
    pub provider: usize,
    pub upstream_model: Option<String>,
    pub priced_as: Option<Name>,
}

pub struct McpServer {
    pub id: Name,
    pub url: BaseUrl,
    /// Its credentials. With none, the client's own pass through.
    pub headers: HeaderMap,
}

impl Settings {
    /// `billings` are those of the routes that `request` may take. It is under a subscription only if all are.
    pub(crate) fn over_limit(
        &self,
        request: &Request,
        mut billings: impl Iterator<Item = Billing>,
    ) -> Option<Refusal> {
        let limiter = self.limiter.as_ref()?;
        let billing =
            billings.find(|billing| *billing != Billing::Subscription).unwrap_or(Billing::Subscription);
        limiter(request, billing).map(Refusal::OverLimit)
    }
}

impl Provider {
    /// Whether the gateway, and not the client, authenticates to it.
    pub fn holds_credential(&self) -> bool {
        self.api_key.is_some() || self.kind == ProviderKind::Bedrock
    }
}

impl ProviderKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Its provider in the price catalog.
    pub fn catalog(self) -> &'static str {
        match self {
            Self::Gemini => "google",
            Self::Bedrock => "aws",
            _ => self.name(),
        }
    }

    /// Whether it can serve a client that expects a provider of kind `client`.
    pub(crate) fn serves(self, client: Self) -> bool {
        self == client
            || matches!((client, self), (Self::Anthropic, Self::Bedrock) | (Self::OpenAi, Self::Azure))
    }

    /// `None` where each customer or region has its own.
    pub fn vendor_url(self) -> Option<BaseUrl> {
        match self {
            Self::Anthropic => Some(BaseUrl::https("api.anthropic.com", "")),
            Self::OpenAi => Some(BaseUrl::https("api.openai.com", "/v1")),
            Self::Gemini => Some(BaseUrl::https("generativelanguage.googleapis.com", "")),
            Self::Azure | Self::Bedrock => None,
        }
    }

    /// A ChatGPT sign-in is no good at the API host.
    pub fn vendor_subscription_url(self) -> Option<BaseUrl> {
        (self == Self::OpenAi).then(|| BaseUrl::https("chatgpt.com", "/backend-api/codex"))
    }
}
