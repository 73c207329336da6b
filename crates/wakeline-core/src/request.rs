//! The facts of one request to a provider.

use enumset::{EnumSet, EnumSetType};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{Bill, Caching, Call, ConversationId, Fingerprint, Limits, Name, Origin, RequestId, Time, Tips};

/// What spend, sessions and deduplication need. It outlives the [`RequestLog`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    /// One for an observation, and all that saw it once those are merged.
    pub sources: Sources,
    pub origin: Origin,
    pub operation: Operation,
    /// The configured provider that answered.
    pub provider: Name,
    /// The model that answered, else the one asked for.
    pub model: Option<Name>,
    pub started_at: Time,
    pub ended_at: Time,
    /// `None` when the client left before there was one.
    pub status: Option<u16>,
    pub outcome: Outcome,
    pub finish: Option<Finish>,
    pub response_id: Option<Name>,
    pub provider_request_id: Option<Name>,
    /// Equal for requests with the same tools, system prompt and history.
    pub prompt: Option<Fingerprint>,
    /// The size of the prompt, which is less than the billed input when the provider ran the model twice.
    pub context_tokens: Option<u64>,
    pub bill: Bill,
    pub limits: Limits,
    /// The provider summarised the history within this request.
    pub compacted: bool,
    /// The observations that it was merged from; none if it is one itself.
    pub observed: Vec<Request>,
    /// For a span that another may wrap or lie within.
    #[serde(default)]
    pub span: Option<SpanLink>,
}

/// Stand for the ids of a span and of its parent, in their trace.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpanLink {
    pub own: Fingerprint,
    pub parent: Fingerprint,
}

/// Details for looking into one request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RequestLog {
    pub requested_model: Option<Name>,
    pub streamed: bool,
    pub first_byte_ms: Option<u64>,
    pub request_bytes: u64,
    pub response_bytes: u64,
    /// The finish reason or the error code, in the provider's own spelling.
    pub provider_reason: Option<Name>,
    /// `None` when the body was not read.
    pub tips: Option<Tips>,
    /// Every route that was tried, in order.
    pub attempts: Vec<Attempt>,
    /// `None` when the response was not inspected.
    pub calls: Option<Vec<Call>>,
    /// Whether the agent's tools are known, so that no file or check among its calls means that there was none.
    pub tools_understood: bool,
    /// How long the calls that this request answers took, where the agent says so in a header.
    pub tool_durations: Vec<(Name, u64)>,
    pub caching: Option<Caching>,
    /// The version of the code that found the calls and notes.
    pub parser_version: u32,
    /// The conversation that holds the blocks of `tips`. A merge sets it, since it can give the request another.
    pub blocks_in: Option<ConversationId>,
    /// The log of each of [`Request::observed`].
    pub observed: Vec<Option<RequestLog>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub provider: Name,
    pub model: Option<Name>,
    /// `None` when the provider gave no answer.
    pub status: Option<u16>,
    /// Until the status arrived, or the attempt failed.
    pub latency_ms: u64,
}

/// Where sources disagree, the earlier in this list is believed. Stored as bits: add new ones at the end.
#[derive(Debug, Default, EnumSetType, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[enumset(serialize_repr = "u8")]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    #[default]
    Gateway,
    AgentApi,
    Hook,
    Transcript,
    Telemetry,
}

pub type Sources = EnumSet<Source>;

/// The kind of endpoint.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    #[default]
    Messages,
    Chat,
    Responses,
    Compact,
    GenerateContent,
    Converse,
    Invoke,
    CountTokens,
    Models,
    /// Fetches or cancels an earlier response.
    Retrieve,
    Other,
}

impl Operation {
    /// An endpoint that Wakeline does not know may well be billed.
    pub fn may_be_billed(self) -> bool {
        self.is_inference() || self == Self::Other
    }

    /// Whether it runs a model. Only such requests belong to a session.
    pub fn is_inference(self) -> bool {
        !matches!(self, Self::CountTokens | Self::Models | Self::Retrieve | Self::Other)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// The protocol's last event arrived, also after a refusal or a length stop.
    Succeeded,
    /// An error was reported, also after HTTP 200.
    Failed,
    #[default]
    Unknown,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Finish {
    Stop,
    ToolUse,
    Length,
    Filtered,
    Paused,
    Compaction,
    Error,
}
