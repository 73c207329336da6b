//! Whose prices apply to a span.

use wakeline_analysis::price::Catalog;
use wakeline_core::Name;

/// How a provider's name starts, in the conventions of any age or in the AI SDK, and its name in the catalog.
const PROVIDERS: [(&str, &str); 22] = [
    ("amazon-bedrock", "aws"),
    ("anthropic", "anthropic"),
    ("aws", "aws"),
    ("az.", "azure"),
    ("azure", "azure"),
    ("cerebras", "cerebras"),
    ("cohere", "cohere"),
    ("deepseek", "deepseek"),
    ("fireworks", "fireworks"),
    ("gcp", "google"),
    ("gemini", "google"),
    ("github-copilot", "github-copilot"),
    ("google", "google"),
    ("groq", "groq"),
    ("mistral", "mistral"),
    ("openai", "openai"),
    ("openrouter", "openrouter"),
    ("perplexity", "perplexity"),
    ("together", "together"),
    ("vertex", "google"),
    ("x_ai", "x-ai"),
    ("xai", "x-ai"),
];

/// The host comes first, since one vendor's SDK is often pointed at another. A provider of the user's own is priced
/// by its protocol, as in the gateway.
pub fn of(provider: &str, host: Option<&str>) -> Name {
    let by_host = host.and_then(|host| Catalog::embedded().provider_at(&format!("https://{host}/")));
    let by_name = || PROVIDERS.iter().find(|(start, _)| provider.starts_with(start)).map(|(_, name)| *name);
    let by_protocol = || match provider.rsplit_once('.')?.1 {
        "chat" | "responses" => Some("openai"),
        "messages" => Some("anthropic"),
        _ => None,
    };
    by_host
        .or_else(by_name)
        .or_else(by_protocol)
        .map(Name::new)
        .or(Name::token(provider))
        .unwrap_or("unknown".into())
}
