//! What to change, for all the sessions that share a cause.

use wakeline_core::{Money, Name};

use crate::findings::Cause;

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
