//! The price catalog's names for the providers that agents and instrumentations name.

/// How a name starts in OpenCode, Pi, the AI SDK or the GenAI conventions of any age, and its name in the catalog.
const PROVIDERS: [(&str, &str); 26] = [
    ("amazon-bedrock", "aws"),
    ("anthropic", "anthropic"),
    ("aws", "aws"),
    ("az.", "azure"),
    ("azure", "azure"),
    ("baseten", "baseten"),
    ("cerebras", "cerebras"),
    ("cohere", "cohere"),
    ("deepseek", "deepseek"),
    ("fireworks", "fireworks"),
    ("gcp", "google"),
    ("gemini", "google"),
    ("github-copilot", "github-copilot"),
    ("google", "google"),
    ("groq", "groq"),
    ("minimax", "minimax"),
    ("mistral", "mistral"),
    ("moonshotai", "moonshotai"),
    ("openai", "openai"),
    ("openrouter", "openrouter"),
    ("perplexity", "perplexity"),
    ("together", "together"),
    ("vertex", "google"),
    ("x_ai", "x-ai"),
    ("xai", "x-ai"),
    ("zai", "zai"),
];

pub fn catalog_of_provider(name: &str) -> Option<&'static str> {
    PROVIDERS.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, catalog)| catalog)
}
