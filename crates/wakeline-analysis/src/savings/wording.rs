//! What to change, for all the sessions that share a cause.

use wakeline_core::{Money, Name};

use crate::findings::{Cause, FindingKind};

impl Cause {
    pub fn kind(self) -> FindingKind {
        match self {
            Self::Expired
            | Self::ModelChanged
            | Self::RouteChanged
            | Self::ToolsChanged
            | Self::SystemChanged
            | Self::HistoryEdited
            | Self::ParameterChanged
            | Self::BelowMinimum
            | Self::Compaction
            | Self::Unexplained => FindingKind::CacheMiss,
            Self::LifetimeTooShort | Self::LifetimeTooLong => FindingKind::CacheLifetime,
            Self::NeverCalled => FindingKind::UnusedTools,
            Self::NeverLoaded => FindingKind::UnusedSkills,
            Self::RepeatedCall | Self::RepeatedFailure => FindingKind::Loop,
            Self::KeptInHistory => FindingKind::OversizedResult,
            Self::AbovePriceTier => FindingKind::LongContext,
            Self::OutputCutOff => FindingKind::LengthLimit,
        }
    }
}

impl FindingKind {
    /// Its name, and a line on what it means.
    pub fn in_words(self) -> (&'static str, &'static str) {
        match self {
            Self::CacheMiss => {
                ("Cache misses", "A prompt that was cached, or could have been, was paid for again.")
            }
            Self::CacheLifetime => {
                ("Cache lifetime", "Another lifetime would have suited the sessions' pauses.")
            }
            Self::UnusedTools => {
                ("Unused tool servers", "Their schemas were in every request, and never called.")
            }
            Self::UnusedSkills => ("Unused skills", "They were listed in every request, and never loaded."),
            Self::Loop => ("Loops", "The same call or the same failure, again and again."),
            Self::OversizedResult => ("Oversized tool results", "Every later request carried them."),
            Self::LongContext => ("Long-context surcharges", "Above a certain size, every token costs more."),
            Self::LengthLimit => ("Output cut off", "Answers were paid for, and stopped by an output limit."),
        }
    }
}

pub fn keep_lifetime(cause: Cause, offset: Money) -> String {
    let [own, other] =
        if cause == Cause::LifetimeTooLong { ["longer", "shorter"] } else { ["shorter", "longer"] };
    format!(
        "Keep the {own} cache as the default: the {other} one would cost other sessions {} more",
        offset.rounded()
    )
}

/// A name stands between backticks, as in a finding's advice.
pub fn remedy(cause: Cause, server: Option<&Name>) -> String {
    let named = |otherwise: &str| server.map_or(otherwise.into(), |name| format!("`{name}`"));
    match cause {
        Cause::Expired => "Compact before a break, or start a new session after it".into(),
        Cause::ModelChanged => "Choose the model at the start of a session".into(),
        Cause::RouteChanged => "Keep each session on one provider".into(),
        Cause::ToolsChanged => format!("Set up {} before a session starts", named("tools")),
        Cause::SystemChanged => "Keep the system prompt fixed during a session".into(),
        Cause::HistoryEdited => "Add to the history instead of rewriting it".into(),
        Cause::ParameterChanged => "Keep thinking, effort and other settings fixed during a session".into(),
        Cause::BelowMinimum => "Lengthen short prefixes, or use a model that caches them".into(),
        Cause::Compaction => "Nothing to change".into(),
        Cause::Unexplained => "Look for a proxy that changes requests or accounts".into(),
        Cause::LifetimeTooShort => "Ask for the longer cache where pauses are common".into(),
        Cause::LifetimeTooLong => "Ask for the shorter cache where pauses are rare".into(),
        Cause::NeverCalled => {
            format!("Remove {} where it is not needed, or defer its tools", named("a server"))
        }
        Cause::NeverLoaded => "Remove or shorten skills that are never loaded".into(),
        Cause::RepeatedCall => format!("Stop agents that repeat a call to {}", named("a tool")),
        Cause::RepeatedFailure => format!("Fix what makes {} fail, or say when to give up", named("a tool")),
        Cause::KeptInHistory => format!("Filter or page what {} returns", named("a tool")),
        Cause::AbovePriceTier => "Compact before the prompt reaches the dearer rate".into(),
        Cause::OutputCutOff => "Raise the output limit, or ask for smaller pieces".into(),
    }
}
