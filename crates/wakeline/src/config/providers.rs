//! `providers` and `models`.

use std::collections::HashMap;

use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_analysis::price::Catalog;
use wakeline_core::{Billing, Name};
use wakeline_gateway::{BaseUrl, Provider, ProviderKind, Route};

use super::{Config, Fault, Secret};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderEntry {
    id: Spanned<String>,
    r#type: ProviderKind,
    base_url: Option<BaseUrl>,
    subscription_base_url: Option<BaseUrl>,
    api_key: Option<Spanned<Secret>>,
    catalog: Option<Name>,
    billing: Option<Billing>,
    region: Option<String>,
    api_version: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelEntry {
    id: Spanned<String>,
    routes: Spanned<Vec<RouteEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RouteEntry {
    provider: Spanned<String>,
    upstream_model: Option<String>,
    priced_as: Option<Name>,
}

impl ProviderEntry {
    /// The configured region, else the one in a Bedrock host's name, else the environment's.
    fn region(&self) -> Option<String> {
        let in_host = || {
            let mut labels = self.base_url.as_ref()?.host().split('.');
            labels.find(|label| label.starts_with("bedrock-runtime")).and(labels.next()).map(String::from)
        };
        let in_environment = || {
            ["AWS_REGION", "AWS_DEFAULT_REGION"]
                .iter()
                .find_map(|name| std::env::var(name).ok().filter(|region| !region.is_empty()))
        };
        let is_plain = |region: &String| {
            !region.is_empty() && region.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        self.region
            .clone()
            .or_else(in_host)
            .or_else(in_environment)
            .filter(|region| self.r#type == ProviderKind::Bedrock && is_plain(region))
    }

    /// People paste a URL as their SDK's documentation gives it, with or without the API's version.
    fn base_url(&self) -> Option<BaseUrl> {
        let regional = || format!("https://bedrock-runtime.{}.amazonaws.com", self.region()?).parse().ok();
        let url = self.base_url.clone().or_else(|| self.r#type.vendor_url()).or_else(regional)?;
        Some(match self.r#type {
            ProviderKind::Anthropic => url.without("/v1"),
            ProviderKind::Azure => url.without("/v1").without("/openai"),
            ProviderKind::Gemini => url.without("/v1beta"),
            ProviderKind::OpenAi | ProviderKind::Bedrock => url,
        })
    }
}

impl Config {
    pub(super) fn check_providers(&self) -> Result<(), Fault> {
        self.check_path_ids("providers[{}].id", self.providers.iter().map(|provider| &provider.id))?;
        self.check_unique("models[{}].id", self.models.iter().map(|model| &model.id))?;
        self.routes().map(drop)
    }

    pub fn providers(&self) -> Result<Vec<Provider>, Fault> {
        self.providers
            .iter()
            .enumerate()
            .map(|(index, entry)| self.provider(&format!("providers[{index}]"), entry))
            .collect()
    }

    fn provider(&self, key: &str, entry: &ProviderEntry) -> Result<Provider, Fault> {
        let (kind, region) = (entry.r#type, entry.region());
        let fault = |problem: &str| self.fault(&entry.id, key, problem);
        for (name, value, owner) in [
            ("region", &entry.region, ProviderKind::Bedrock),
            ("api_version", &entry.api_version, ProviderKind::Azure),
        ] {
            if value.is_some() && kind != owner {
                return Err(fault(&format!("`{name}` is only for type {}", owner.name())));
            }
        }
        let needs_region =
            kind == ProviderKind::Bedrock && (entry.api_key.is_none() || entry.base_url.is_none());
        if needs_region && region.is_none() {
            return Err(fault("it needs a `region`, such as us-east-1"));
        }
        let base_url = entry.base_url().ok_or_else(|| fault("it needs a `base_url`"))?;
        let vendor_subscription =
            kind.vendor_subscription_url().filter(|_| kind.vendor_url().as_ref() == Some(&base_url));
        Ok(Provider {
            id: entry.id.value.as_str().into(),
            kind,
            subscription_base_url: entry.subscription_base_url.clone().or(vendor_subscription),
            api_key: entry
                .api_key
                .as_ref()
                .map(|secret| self.reveal(secret, &format!("{key}.api_key")))
                .transpose()?,
            catalog: entry.catalog.clone().unwrap_or_else(|| catalog_for(kind, &base_url)),
            base_url,
            billing: entry.billing,
            region,
            api_version: entry.api_version.clone(),
        })
    }

    /// The provider for an agent's own base URL, or the vendor's. A configured one at that URL lends its prices.
    pub fn pass_through(&self, id: &str, kind: ProviderKind, base_url: Option<BaseUrl>) -> Option<Provider> {
        let url = base_url.clone().or_else(|| kind.vendor_url())?;
        let configured = self
            .providers
            .iter()
            .find(|entry| entry.r#type == kind && entry.base_url().as_ref() == Some(&url));
        Some(Provider {
            id: id.into(),
            kind,
            catalog: configured
                .and_then(|entry| entry.catalog.clone())
                .unwrap_or_else(|| catalog_for(kind, &url)),
            billing: configured.and_then(|entry| entry.billing),
            // An agent that was given a URL sends every kind of credential there.
            subscription_base_url: kind.vendor_subscription_url().filter(|_| base_url.is_none()),
            base_url: url,
            api_key: None,
            region: None,
            api_version: None,
        })
    }

    pub fn routes(&self) -> Result<HashMap<Name, Vec<Route>>, Fault> {
        let mut all = HashMap::new();
        for (index, model) in self.models.iter().enumerate() {
            let key = format!("models[{index}].routes");
            if model.routes.value.is_empty() {
                return Err(self.fault(&model.routes, key, "it needs at least one route"));
            }
            let route = |(position, entry): (usize, &RouteEntry)| {
                let RouteEntry { provider: id, upstream_model, priced_as } = entry;
                let Some(provider) = self.providers.iter().position(|it| it.id.value == id.value) else {
                    let problem = format!("there is no provider `{}`", id.value);
                    return Err(self.fault(id, format!("{key}[{position}].provider"), problem));
                };
                Ok(Route { provider, upstream_model: upstream_model.clone(), priced_as: priced_as.clone() })
            };
            let routes = model.routes.value.iter().enumerate().map(route).collect::<Result<_, _>>()?;
            all.insert(Name::model(&model.id.value).unwrap_or_default(), routes);
        }
        Ok(all)
    }
}

/// The catalog's provider for this URL if it knows the host, as it does OpenRouter's; else the provider's type.
fn catalog_for(kind: ProviderKind, url: &BaseUrl) -> Name {
    let text = url.to_string();
    let is_third_party =
        text.starts_with("https://") && kind.vendor_url().is_some_and(|vendor| vendor != *url);
    is_third_party.then(|| Catalog::embedded().provider_at(&text)).flatten().unwrap_or(kind.catalog()).into()
}
