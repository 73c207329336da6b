//! Which of a server's providers may stand in for an agent's own. A credential that passes through must reach the
//! host that it reached before, and a subscription is not traded for the server's key, unless the user asks.

use std::cell::Cell;

use anyhow::{Result, ensure};
use wakeline_console::{Offer, Offers};
use wakeline_core::{Credential, DeploymentSecret, OwnerId, OwnerKey};
use wakeline_gateway::{BaseUrl, Provider, ProviderKind};
use wakeline_launch::{Protocol, Relay, SignIn, Upstream};

use super::{Mode, Server};

/// As a server lists them. It prefers a provider of the client's own type, so those come first.
pub fn offers(providers: &[Provider]) -> Vec<Offer<String>> {
    let (native, hosted): (Vec<_>, Vec<_>) = providers.iter().partition(|p| p.kind.vendor_url().is_some());
    let offer = |provider: &Provider| Offer {
        id: provider.id.clone(),
        protocol: match provider.kind {
            ProviderKind::Anthropic | ProviderKind::Bedrock => Protocol::Anthropic,
            ProviderKind::OpenAi | ProviderKind::Azure => Protocol::OpenAi,
            ProviderKind::Gemini => Protocol::Gemini,
        }
        .name()
        .into(),
        holds_key: provider.holds_credential(),
        url: provider.base_url.to_string(),
    };
    native.into_iter().chain(hosted).map(offer).collect()
}

pub fn kind_of(protocol: Protocol) -> ProviderKind {
    match protocol {
        Protocol::Anthropic => ProviderKind::Anthropic,
        Protocol::OpenAi => ProviderKind::OpenAi,
        Protocol::Gemini => ProviderKind::Gemini,
    }
}

pub struct Relays {
    server: String,
    key: OwnerKey,
    offers: Vec<Offer>,
    /// The provider that the user named.
    chosen: Option<String>,
    has_used_choice: Cell<bool>,
}

impl Relays {
    pub fn of(server: &Server, key: &OwnerKey) -> Result<Self> {
        let Offers { items } = server.remote()?.get("providers")?;
        Self::new(server, key.clone(), items)
    }

    /// Those of the starter configuration, which passes each vendor's credential through.
    pub fn assumed(server: &Server) -> Result<Self> {
        let key = DeploymentSecret::new(&Credential::new("")).owner_key(OwnerId::default());
        let offer = |protocol: Protocol| {
            let (name, url) =
                (protocol.name(), Offer::fingerprint(&key, &kind_of(protocol).vendor_url()?.to_string()));
            Some(Offer { id: name.into(), protocol: name.into(), holds_key: false, url })
        };
        let offers =
            [Protocol::Anthropic, Protocol::OpenAi, Protocol::Gemini].into_iter().filter_map(offer).collect();
        Self::new(server, key, offers)
    }

    fn new(server: &Server, key: OwnerKey, offers: Vec<Offer>) -> Result<Self> {
        let chosen = if let Mode::Gateway { provider } = &server.mode { provider.clone() } else { None };
        let ids: Vec<_> = offers.iter().map(|offer| offer.id.as_str()).collect();
        if let Some(id) = &chosen {
            ensure!(
                ids.contains(&&**id),
                "{} has no provider `{id}`. It has: {}",
                server.url,
                ids.join(", ")
            );
        }
        Ok(Self { server: server.url.clone(), key, offers, chosen, has_used_choice: false.into() })
    }

    pub fn unused_choice(&self) -> Option<&str> {
        self.chosen.as_deref().filter(|_| !self.has_used_choice.get())
    }

    /// Whether `url` leads to a provider that the server no longer has.
    pub fn lacks(&self, url: &str) -> bool {
        let id = url.strip_prefix(&format!("{}/p/", self.server)).and_then(|rest| rest.split('/').next());
        id.is_some_and(|id| self.offers.iter().all(|offer| *offer.id != *id))
    }

    pub fn find(&self, upstream: &Upstream) -> Result<Relay, String> {
        let Upstream { protocol, base_url, sign_in, .. } = upstream;
        let vendor = kind_of(*protocol).vendor_url();
        let own = base_url.as_deref().map(str::parse::<BaseUrl>).transpose();
        let own =
            own.map_err(|problem| format!("its base URL cannot be relayed: {problem}"))?.or(vendor.clone());
        let is_at = |offer: &Offer, url: &Option<BaseUrl>| {
            url.as_ref().is_some_and(|url| offer.url == Offer::fingerprint(&self.key, &url.to_string()))
        };
        // The server never learns a query, which the provider may need.
        let has_query = base_url.as_ref().is_some_and(|url| url.contains('?'));
        let able: Vec<_> = self.offers.iter().filter(|offer| *offer.protocol == *protocol.name()).collect();
        let may_pay = |offer: &&&Offer| !offer.holds_key || *sign_in != SignIn::Subscription;
        let same_place = able.iter().filter(may_pay).find(|offer| !has_query && is_at(offer, &own));
        let default =
            able.first().filter(|offer| offer.holds_key && own == vendor && *sign_in == SignIn::Unknown);
        // Of an agent's several providers, it replaces only the vendor's.
        let is_replaceable = own == vendor || !upstream.is_one_of_several;
        let named =
            able.iter().find(|offer| is_replaceable && Some(offer.id.as_str()) == self.chosen.as_deref());
        self.has_used_choice.update(|has| has || named.is_some());

        let offer = named.or(same_place).or(default).ok_or_else(|| {
            let host = own.as_ref().map(BaseUrl::host).unwrap_or_default();
            let ids: Vec<_> = able.iter().map(|offer| offer.id.as_str()).collect();
            let what = if *sign_in == SignIn::Subscription { "its subscription" } else { "its credential" };
            match &*ids {
                _ if base_url.as_ref().is_some_and(|url| format!("{url}/").starts_with(&format!("{}/", self.server))) => {
                    "its base URL is this server already".into()
                }
                [] => format!("the server has no provider of type {}", protocol.name()),
                ids => format!(
                    "the server does not pass {what} through to its base URL at {host}. Add that provider there, \
                     or use `--telemetry`, or choose another with `--provider` ({})",
                    ids.join(", ")
                ),
            }
        })?;
        // With no provider in the path, the server's routes and failover apply.
        let is_routed = offer.holds_key && named.is_none() && offer.id == able[0].id;
        Ok(Relay {
            url: if is_routed { self.server.clone() } else { format!("{}/p/{}", self.server, offer.id) },
            holds_key: offer.holds_key,
            is_vendor: is_at(offer, &vendor)
                && (!is_routed || able.iter().all(|other| is_at(other, &vendor))),
        })
    }
}
