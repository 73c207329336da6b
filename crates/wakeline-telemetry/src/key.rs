//! The allow-list. No other attribute is read, nor a log record's body, nor a span's status message.

use wakeline_core::Inspection;

/// A key with several names has the current one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    #[strum(serialize = "service.name")]
    Service,
    #[strum(serialize = "service.version")]
    ServiceVersion,
    #[strum(serialize = "event.name")]
    Event,
    #[strum(serialize = "event.timestamp")]
    Timestamp,
    #[strum(serialize = "event.sequence")]
    Sequence,
    #[strum(serialize = "session.id")]
    Session,
    Model,
    DurationMs,
    TtftMs,
    Success,
    Attempt,
    Decision,
    #[strum(serialize = "http.response.status_code", serialize = "status_code")]
    Status,
    #[strum(serialize = "request_id", serialize = "auth.request_id")]
    RequestId,
    #[strum(serialize = "tool_name", serialize = "function_name")]
    ToolName,
    #[strum(serialize = "tool_use_id", serialize = "call_id")]
    CallId,

    // Claude Code.
    #[strum(serialize = "anthropic.provider")]
    ClaudeHost,
    #[strum(serialize = "query_source", serialize = "query_source_safe")]
    QuerySource,
    AgentId,
    Speed,
    CacheTtl,
    DecisionType,
    InputTokens,
    OutputTokens,
    CacheReadTokens,
    CacheCreationTokens,
    #[strum(serialize = "cache_creation_5m_tokens")]
    CacheCreation5m,
    #[strum(serialize = "cache_creation_1h_tokens")]
    CacheCreation1h,

    // Codex and Gemini CLI.
    InputTokenCount,
    OutputTokenCount,
    #[strum(serialize = "cached_token_count", serialize = "cached_content_token_count")]
    CachedTokenCount,
    #[strum(serialize = "reasoning_token_count", serialize = "thoughts_token_count")]
    ReasoningTokenCount,
    CacheWriteTokenCount,
    ToolTokenCount,
    TotalTokenCount,
    #[strum(serialize = "auth_mode", serialize = "auth_type")]
    SignIn,
    #[strum(serialize = "conversation.id")]
    Thread,
    #[strum(serialize = "event.kind", serialize = "kind")]
    Kind,
    Endpoint,
    ToolNamespace,
    SenderThreadId,
    ReceiverThreadId,
    Role,
    PromptId,
    McpServerName,

    // The GenAI conventions, and the AI SDK's names for the same things.
    #[strum(serialize = "gen_ai.operation.name", serialize = "llm.request.type")]
    Operation,
    #[strum(serialize = "ai.operationId")]
    SdkOperation,
    #[strum(serialize = "gen_ai.provider.name", serialize = "gen_ai.system")]
    Provider,
    #[strum(serialize = "server.address")]
    Server,
    #[strum(serialize = "gen_ai.conversation.id")]
    Conversation,
    #[strum(serialize = "ai.request.headers.x-parent-session-id")]
    ParentSession,
    #[strum(serialize = "gen_ai.request.model")]
    RequestModel,
    #[strum(serialize = "gen_ai.response.model")]
    ResponseModel,
    #[strum(serialize = "gen_ai.response.id")]
    ResponseId,
    #[strum(serialize = "gen_ai.request.stream")]
    Streamed,
    #[strum(serialize = "gen_ai.response.finish_reasons", serialize = "finish_reasons")]
    FinishReason,
    #[strum(
        serialize = "openai.response.service_tier",
        serialize = "gen_ai.openai.response.service_tier",
        serialize = "service_tier"
    )]
    ServiceTier,
    #[strum(serialize = "gen_ai.usage.input_tokens", serialize = "gen_ai.usage.prompt_tokens")]
    Input,
    #[strum(serialize = "gen_ai.usage.output_tokens", serialize = "gen_ai.usage.completion_tokens")]
    Output,
    #[strum(
        serialize = "gen_ai.usage.cache_read.input_tokens",
        serialize = "gen_ai.usage.cache_read_input_tokens",
        serialize = "gen_ai.usage.cached_input_tokens",
        serialize = "ai.usage.inputTokenDetails.cacheReadTokens",
        serialize = "ai.usage.cachedInputTokens"
    )]
    CacheRead,
    #[strum(
        serialize = "gen_ai.usage.cache_write.input_tokens",
        serialize = "gen_ai.usage.cache_creation.input_tokens",
        serialize = "gen_ai.usage.cache_write_input_tokens",
        serialize = "gen_ai.usage.cache_creation_input_tokens",
        serialize = "ai.usage.inputTokenDetails.cacheWriteTokens"
    )]
    CacheWrite,
    #[strum(
        serialize = "gen_ai.usage.reasoning.output_tokens",
        serialize = "gen_ai.usage.reasoning_tokens",
        serialize = "ai.usage.reasoningTokens"
    )]
    Reasoning,
    /// Only the token counts in it are read.
    #[strum(serialize = "ai.response.providerMetadata")]
    ProviderMetadata,
    #[strum(serialize = "gen_ai.tool.name", serialize = "ai.toolCall.name")]
    SpanTool,
    #[strum(serialize = "gen_ai.tool.call.id", serialize = "ai.toolCall.id")]
    SpanCallId,
    #[strum(serialize = "error.type", serialize = "exception.type")]
    ErrorType,
    /// Only whether it is there.
    #[strum(serialize = "error.message")]
    ErrorMessage,

    // Content. As on the wire, it is searched for a few signs or fingerprinted, where the payload policy allows.
    #[strum(serialize = "tool_parameters", serialize = "function_args")]
    ToolArguments,
    #[strum(serialize = "output", serialize = "ai.toolCall.result")]
    ToolOutput,
    #[strum(serialize = "ai.prompt.messages")]
    Prompt,
}

impl Key {
    pub fn is_read_under(self, inspection: Inspection) -> bool {
        match self {
            Self::ToolArguments | Self::Prompt => inspection == Inspection::Full,
            // It can name a sub-agent's session.
            Self::ToolOutput => inspection != Inspection::HeadersOnly,
            _ => true,
        }
    }

    /// Whether its value could hold private text, and so must not go into a hash that has no key.
    pub fn is_private(self) -> bool {
        matches!(self, Self::ErrorMessage | Self::ProviderMetadata)
            || !self.is_read_under(Inspection::HeadersOnly)
    }
}
