//! The providers that Pi ships with.

/// Name, key variable, API and base URL. The first row of a provider is the default for models added to it.
#[rustfmt::skip]
pub(super) const PROVIDERS: &[[&str; 4]] = &[
    ["anthropic", "ANTHROPIC_API_KEY", MESSAGES, "https://api.anthropic.com"],
    ["openai", "OPENAI_API_KEY", RESPONSES, "https://api.openai.com/v1"],
    ["openai-codex", "", CODEX, "https://chatgpt.com/backend-api"],
    ["google", "GEMINI_API_KEY", GEMINI, "https://generativelanguage.googleapis.com/v1beta"],
    ["cerebras", "CEREBRAS_API_KEY", CHAT, "https://api.cerebras.ai/v1"],
    ["deepseek", "DEEPSEEK_API_KEY", CHAT, "https://api.deepseek.com"],
    ["fireworks", "FIREWORKS_API_KEY", MESSAGES, "https://api.fireworks.ai/inference"],
    ["groq", "GROQ_API_KEY", CHAT, "https://api.groq.com/openai/v1"],
    ["huggingface", "HF_TOKEN", CHAT, "https://router.huggingface.co/v1"],
    ["kimi-coding", "KIMI_API_KEY", MESSAGES, "https://api.kimi.com/coding"],
    ["minimax", "MINIMAX_API_KEY", MESSAGES, "https://api.minimax.io/anthropic"],
    ["minimax-cn", "MINIMAX_CN_API_KEY", MESSAGES, "https://api.minimaxi.com/anthropic"],
    ["moonshotai", "MOONSHOT_API_KEY", CHAT, "https://api.moonshot.ai/v1"],
    ["moonshotai-cn", "MOONSHOT_API_KEY", CHAT, "https://api.moonshot.cn/v1"],
    ["opencode", "OPENCODE_API_KEY", CHAT, "https://opencode.ai/zen/v1"],
    ["opencode", "OPENCODE_API_KEY", MESSAGES, "https://opencode.ai/zen"],
    ["opencode-go", "OPENCODE_API_KEY", CHAT, "https://opencode.ai/zen/go/v1"],
    ["openrouter", "OPENROUTER_API_KEY", CHAT, "https://openrouter.ai/api/v1"],
    ["vercel-ai-gateway", "AI_GATEWAY_API_KEY", MESSAGES, "https://ai-gateway.vercel.sh"],
    ["xai", "XAI_API_KEY", CHAT, "https://api.x.ai/v1"],
    ["xiaomi", "XIAOMI_API_KEY", MESSAGES, "https://api.xiaomimimo.com/anthropic"],
    ["zai", "ZAI_API_KEY", CHAT, "https://api.z.ai/api/coding/paas/v4"],
    // These cannot be relayed, and are here to be named.
    ["amazon-bedrock", "AWS_BEARER_TOKEN_BEDROCK", "", ""],
    ["azure-openai-responses", "AZURE_OPENAI_API_KEY", "", ""],
    ["cloudflare-workers-ai", "CLOUDFLARE_API_KEY", "", ""],
    ["github-copilot", "COPILOT_GITHUB_TOKEN", "", ""],
    ["google-vertex", "GOOGLE_CLOUD_API_KEY", "", ""],
    ["mistral", "MISTRAL_API_KEY", "", ""],
];

pub(super) const MESSAGES: &str = "anthropic-messages";
pub(super) const CHAT: &str = "openai-completions";
pub(super) const RESPONSES: &str = "openai-responses";
pub(super) const CODEX: &str = "openai-codex-responses";
pub(super) const GEMINI: &str = "google-generative-ai";
