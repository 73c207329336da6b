//! The providers that OpenCode knows without being configured, and the SDK packages that call them.

use serde_json::{Value, json};

use crate::env::value_of;
use crate::intercept::Endpoint;
use crate::json;
use crate::{Env, Protocol, Setup};

pub(super) const COMPATIBLE: &str = "@ai-sdk/openai-compatible";

/// Name, key variable, package and URL. OpenCode's cached catalog adds to these.
#[rustfmt::skip]
const COMMON: &[[&str; 4]] = &[
    ["anthropic", "ANTHROPIC_API_KEY", "@ai-sdk/anthropic", ""],
    ["openai", "OPENAI_API_KEY", "@ai-sdk/openai", ""],
    ["google", "GEMINI_API_KEY", "@ai-sdk/google", ""],
    ["cerebras", "CEREBRAS_API_KEY", "@ai-sdk/cerebras", ""],
    ["deepseek", "DEEPSEEK_API_KEY", COMPATIBLE, "https://api.deepseek.com"],
    ["fireworks-ai", "FIREWORKS_API_KEY", COMPATIBLE, "https://api.fireworks.ai/inference/v1"],
    ["groq", "GROQ_API_KEY", "@ai-sdk/groq", ""],
    ["minimax", "MINIMAX_API_KEY", "@ai-sdk/anthropic", "https://api.minimax.io/anthropic/v1"],
    ["moonshotai", "MOONSHOT_API_KEY", COMPATIBLE, "https://api.moonshot.ai/v1"],
    ["opencode", "OPENCODE_API_KEY", COMPATIBLE, "https://opencode.ai/inference/openai/v1"],
    ["openrouter", "OPENROUTER_API_KEY", "@openrouter/ai-sdk-provider", "https://openrouter.ai/api/v1"],
    ["togetherai", "TOGETHER_API_KEY", "@ai-sdk/togetherai", ""],
    ["xai", "XAI_API_KEY", "@ai-sdk/xai", ""],
    ["zai", "ZHIPU_API_KEY", COMPATIBLE, "https://api.z.ai/api/paas/v4"],
    // These cannot be relayed, and are here to be named.
    ["amazon-bedrock", "AWS_BEARER_TOKEN_BEDROCK", "@ai-sdk/amazon-bedrock", ""],
    ["azure", "AZURE_API_KEY", "@ai-sdk/azure", ""],
    ["mistral", "MISTRAL_API_KEY", "@ai-sdk/mistral", ""],
];

/// Whether to relay a provider that is not set up, since the user may connect it during the session.
pub(super) fn is_common(name: &str) -> bool {
    COMMON.iter().any(|[common, ..]| *common == name)
}

/// Providers by name, in the shape that the configuration gives them.
pub(super) fn read(setup: &Setup) -> Value {
    let entry =
        |[name, key, npm, api]: &[&str; 4]| (name.to_string(), json!({"env": [key], "npm": npm, "api": api}));
    let mut catalog = COMMON.iter().map(entry).collect();
    let cache = setup.folder("XDG_CACHE_HOME", ".cache").join("opencode/models.json");
    let path = value_of(&setup.env, "OPENCODE_MODELS_PATH").map_or(cache, |path| setup.cwd.join(path));
    // OpenCode, too, does without a damaged one.
    json::merge(&mut catalog, json::read(&path).unwrap_or_default());
    catalog
}

/// What an SDK package calls when it is given `url`, or none.
pub(super) fn endpoint(package: &str, url: Option<&str>, env: &Env) -> Option<Endpoint> {
    use Protocol::{Anthropic, Gemini, OpenAi};
    let (protocol, default) = match package {
        "@ai-sdk/anthropic" => {
            (Anthropic, value_of(env, "ANTHROPIC_BASE_URL").unwrap_or(Anthropic.vendor_url()))
        }
        "@ai-sdk/openai" => (OpenAi, value_of(env, "OPENAI_BASE_URL").unwrap_or(OpenAi.vendor_url())),
        "@ai-sdk/google" => (Gemini, Gemini.vendor_url()),
        "@ai-sdk/cerebras" => (OpenAi, "https://api.cerebras.ai/v1"),
        "@ai-sdk/groq" => (OpenAi, "https://api.groq.com/openai/v1"),
        "@ai-sdk/togetherai" => (OpenAi, "https://api.together.xyz/v1"),
        "@ai-sdk/xai" => (OpenAi, "https://api.x.ai/v1"),
        "@openrouter/ai-sdk-provider" => (OpenAi, "https://openrouter.ai/api/v1"),
        COMPATIBLE => (OpenAi, url?),
        _ => return None,
    };
    let filled = super::config::expand(url.unwrap_or(default), "${", |name| env.get(name).cloned());
    Some((protocol, filled))
}
