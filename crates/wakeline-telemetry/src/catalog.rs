//! Whose prices apply to a span.

use wakeline_analysis::price::Catalog;
use wakeline_core::Name;
use wakeline_observe::catalog_of_provider;

/// The host comes first, since one vendor's SDK is often pointed at another. A provider of the user's own is priced
/// by its protocol, as in the gateway.
pub fn of(provider: &str, host: Option<&str>) -> Name {
    let by_host = host.and_then(|host| Catalog::embedded().provider_at(&format!("https://{host}/")));
    let by_protocol = || match provider.rsplit_once('.')?.1 {
        "chat" | "responses" => Some("openai"),
        "messages" => Some("anthropic"),
        _ => None,
    };
    by_host
        .or_else(|| catalog_of_provider(provider))
        .or_else(by_protocol)
        .map(Name::new)
        .or(Name::token(provider))
        .unwrap_or("unknown".into())
}
