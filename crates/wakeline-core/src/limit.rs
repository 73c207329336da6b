//! Data limits: why a figure is missing, or less certain than it looks.

use enumset::{EnumSet, EnumSetType};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Stored as bits, in this order: add new ones at the end.
#[derive(Debug, EnumSetType, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr, JsonSchema)]
#[enumset(serialize_repr = "u64")]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Limit {
    RequestUnreadable,
    ResponseUnreadable,
    ResponseIncomplete,
    ClientDisconnected,
    ResponsePending,
    UsageMissing,
    UsageInconsistent,
    CacheNotReported,
    CacheLifetimeUnknown,
    MediaTokens,
    SessionIdMissing,
    SessionIdConflict,
    HistoryHeldByProvider,
    BlockLimitReached,
    ModelNotPriced,
    TierNotPriced,
    RateMissing,
    RateAssumed,
    ActivityLimitReached,
    PayloadNotInspected,
    McpCallAmbiguous,
    ActivityExpired,
    NoComparisonGroup,
    CostNotRanked,
    TelemetryOnly,
    DurationUnknown,
    PurposeUnknown,
    ExportCutShort,
    PromptPartial,
    RequestsNotRecorded,
    OnlyCopyFound,
    Implausible,
}

pub type Limits = EnumSet<Limit>;

impl Limit {
    /// This limit if it `applies`, and else none.
    pub fn when(self, applies: bool) -> Limits {
        if applies { self.into() } else { Limits::empty() }
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::RequestUnreadable => "The request was relayed, but its body could not be read.",
            Self::ResponseUnreadable => "The response was relayed, but some of it could not be read.",
            Self::ResponseIncomplete => "The response stopped before its last event.",
            Self::ClientDisconnected => "The client hung up before the response ended.",
            Self::ResponsePending => {
                "The response runs in the background, and its result has not been fetched."
            }
            Self::UsageMissing => "The provider gave no final token counts.",
            Self::UsageInconsistent => "The provider's token counts contradict each other.",
            Self::CacheNotReported => "The provider did not report cache use, so all input counts as fresh.",
            Self::CacheLifetimeUnknown => {
                "The provider did not say how long cache writes live. They are priced as the request asked."
            }
            Self::MediaTokens => {
                "Audio or generated images were used, and their higher rates are not applied."
            }
            Self::SessionIdMissing => "The agent sent no session id, so requests are grouped by time.",
            Self::SessionIdConflict => "The request carried session ids that disagree, so none was used.",
            Self::HistoryHeldByProvider => "The provider holds part of the history, so it was not seen.",
            Self::BlockLimitReached => "The prompt has more blocks than are recorded for one request.",
            Self::ActivityLimitReached => {
                "It has more tool calls, tools or skills than are recorded for one request."
            }
            Self::PayloadNotInspected => "The payload policy allows reading only the model and the usage.",
            Self::McpCallAmbiguous => {
                "An MCP call came while its owner had several sessions, and is counted in none."
            }
            Self::ActivityExpired => {
                "Its request logs have expired, so activity is as an earlier report found it."
            }
            Self::NoComparisonGroup => {
                "There are fewer than six earlier successful sessions to compare it with."
            }
            Self::CostNotRanked => "Too little of its cost, or of its peers' cost, is known to rank it.",
            Self::TelemetryOnly => "Only telemetry told of it, so its prompt, files and checks are unknown.",
            Self::DurationUnknown => "Telemetry does not say when it began, so active time may be too low.",
            Self::PurposeUnknown => "Telemetry does not tell a compaction or a title from a turn.",
            Self::ExportCutShort => {
                "The agent exits before it exports its last requests, so totals may be too low."
            }
            Self::PromptPartial => {
                "A transcript holds only part of the prompt, so token estimates assume four bytes a token, and \
                 most causes of a cache miss cannot be told."
            }
            Self::RequestsNotRecorded => {
                "Transcripts leave out some requests, such as titles, routing, most retries and some compactions."
            }
            Self::OnlyCopyFound => "Only a fork's copy of the request was found, so its calls are unknown.",
            Self::Implausible => {
                "A token count or the cost is past what one request can have, so it is unknown."
            }
            Self::ModelNotPriced => "No price is known for the model.",
            Self::TierNotPriced => "No price is known for the service tier, speed or region that was used.",
            Self::RateMissing => "The model's price has no rate for something that was used.",
            Self::RateAssumed => "The model's price lacks a cache rate, so the nearest listed rate was used.",
        }
    }
}
