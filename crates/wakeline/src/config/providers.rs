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
}

impl ProviderEntry {
    fn base_url(&self) -> BaseUrl {
        self.base_url.clone().unwrap_or_else(|| self.r#type.vendor_url())
    }

    /// As a provider that passes the client's credential through.
    fn keyless(&self) -> Provider {
        let (kind, base_url) = (self.r#type, self.base_url());
        let vendor_subscription = kind.vendor_subscription_url().filter(|_| base_url == kind.vendor_url());
        Provider {
            id: self.id.value.as_str().into(),
            kind,
            subscription_base_url: self.subscription_base_url.clone().or(vendor_subscription),
            catalog: self.catalog.clone().unwrap_or_else(|| catalog_for(kind, &base_url)),
            base_url,
            api_key: None,
            billing: self.billing,
        }
    }
}

impl Config {
    pub(super) fn check_providers(&self) -> Result<(), Fault> {
        self.check_unique("providers[{}].id", self.providers.iter().map(|provider| &provider.id))?;
        self.check_unique("models[{}].id", self.models.iter().map(|model| &model.id))?;
        let fits_a_path =
            |id: &str| id.len() <= 64 && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        if let Some((index, provider)) =
            self.providers.iter().enumerate().find(|(_, p)| !fits_a_path(&p.id.value))
        {
            let problem = "an id is up to 64 letters, digits, dots, hyphens and underscores";
            return Err(self.fault(&provider.id, format!("providers[{index}].id"), problem));
        }
        self.routes().map(drop)
    }

    pub fn providers(&self) -> Result<Vec<Provider>, Fault> {
        let with_key = |(index, entry): (usize, &ProviderEntry)| {
            let key =
                entry.api_key.as_ref().map(|key| self.reveal(key, &format!("providers[{index}].api_key")));
            Ok(Provider { api_key: key.transpose()?, ..entry.keyless() })
        };
        self.providers.iter().enumerate().map(with_key).collect()
    }

    /// The provider for an agent's own base URL. A configured one at that URL lends its name and its prices.
    pub fn pass_through(&self, kind: ProviderKind, base_url: Option<BaseUrl>) -> Provider {
        let url = base_url.clone().unwrap_or_else(|| kind.vendor_url());
        let configured = self.providers.iter().find(|entry| entry.r#type == kind && entry.base_url() == url);
        Provider {
            id: configured.map_or(kind.name(), |entry| &entry.id.value).into(),
            kind,
            catalog: configured
                .and_then(|entry| entry.catalog.clone())
                .unwrap_or_else(|| catalog_for(kind, &url)),
            billing: configured.and_then(|entry| entry.billing),
            // An agent that was given a URL sends every kind of credential there.
            subscription_base_url: kind.vendor_subscription_url().filter(|_| base_url.is_none()),
            base_url: url,
            api_key: None,
        }
    }

    pub fn routes(&self) -> Result<HashMap<Name, Vec<Route>>, Fault> {
        let mut all = HashMap::new();
        for (index, model) in self.models.iter().enumerate() {
            if model.routes.value.is_empty() {
                return Err(self.fault(
                    &model.routes,
                    format!("models[{index}].routes"),
                    "it needs at least one route",
                ));
            }
            let route = |(position, entry): (usize, &RouteEntry)| {
                let provider =
                    self.providers.iter().position(|p| p.id.value == entry.provider.value).ok_or_else(
                        || {
                            let key = format!("models[{index}].routes[{position}].provider");
                            self.fault(
                                &entry.provider,
                                key,
                                format!("there is no provider `{}`", entry.provider.value),
                            )
                        },
                    )?;
                Ok(Route { provider, upstream_model: entry.upstream_model.clone() })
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
    let is_third_party = text.starts_with("https://") && *url != kind.vendor_url();
    is_third_party.then(|| Catalog::embedded().provider_at(&text)).flatten().unwrap_or(kind.name()).into()
}
