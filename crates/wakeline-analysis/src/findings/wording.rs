//! A finding in words: what happened, and what to change.

use wakeline_core::{Lifetime, Money};

use super::oversized::LIMIT_TOKENS;
use super::{Cause, Finding, FindingKind, Subject};

const HOUR_MS: u64 = 3_600_000;
const NAMED_SKILLS: usize = 3;

impl Cause {
    /// What happened, whatever it happened to.
    pub fn title(self) -> &'static str {
        match self {
            Self::Expired => "Cache expired",
            Self::ModelChanged => "Cache lost to a change of model",
            Self::RouteChanged => "Cache lost to a change of route",
            Self::ToolsChanged => "Cache lost to a change of tools",
            Self::SystemChanged => "Cache lost to a changed system prompt",
            Self::HistoryEdited => "Cache lost to an edited history",
            Self::ParameterChanged => "Cache lost to a changed setting",
            Self::BelowMinimum => "Prompt too short to cache",
            Self::Compaction => "Cache rebuilt after a compaction",
            Self::Unexplained => "Unexplained cache miss",
            Self::LifetimeTooShort => "Cache lifetime too short",
            Self::LifetimeTooLong => "Cache lifetime too long",
            Self::NeverCalled => "Unused tool server",
            Self::NeverLoaded => "Unused skills",
            Self::RepeatedCall => "Repeated call",
            Self::RepeatedFailure => "Repeated failure",
            Self::KeptInHistory => "Oversized tool result",
            Self::AbovePriceTier => "Long-context surcharge",
            Self::OutputCutOff => "Output cut off",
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

impl Finding {
    /// Such as "$1.20 (measured)" or "$0.31 API-equivalent (estimated)".
    pub fn cost_in_words(&self) -> String {
        match self.cost_usd {
            None => "unknown cost".into(),
            Some(_) if self.is_expected() => "expected".into(),
            Some(_) if self.cause == Cause::LifetimeTooShort => "counted in the expiries".into(),
            Some(_) => format!("{} ({})", self.spend.describe(self.request_count), <&str>::from(self.basis)),
        }
    }
}

pub fn advice(finding: &Finding) -> String {
    let Subject { server, setting, message_index, model, provider, failover, lifetime, .. } =
        &finding.subject;
    let or = |name: Option<&str>, otherwise: &str| name.map_or(otherwise.into(), |name| format!("`{name}`"));
    let (tool, model) = (tool(&finding.subject), or(model.as_deref(), "the model"));
    let (lifetime, repeats) = (lifetime.map_or("provider's", adjective), finding.repeats.unwrap_or(0));
    let saving = finding.saving_usd.map_or_else(String::new, Money::rounded);
    let skills = skills(&finding.subject);
    match finding.cause {
        Cause::Expired => {
            let pause = finding.pause_ms.unwrap_or(0);
            let remedy = match finding.also.first() {
                Some(Cause::ToolsChanged) => format!("start a new session instead, since {tool} had changed too"),
                Some(_) => "start a new session instead, since the request had changed too".into(),
                None if setting.is_some() && pause < 24 * HOUR_MS => "set `prompt_cache_retention` to `24h`, which costs no more".into(),
                None if pause >= HOUR_MS => "compact before a long break, or start a new session after it".into(),
                None => "compact before a break, or ask for a longer lifetime if breaks are common".into(),
            };
            format!("A pause of {} outlasted the {lifetime} cache: {remedy}.", span(pause))
        }
        Cause::ModelChanged => {
            format!("Each model has its own cache: choose {model} at the start, or give its task to a sub-agent.")
        }
        Cause::RouteChanged if *failover => format!(
            "Wakeline's failover moved the session to {}, which had not cached it: make the first route more reliable.",
            or(provider.as_deref(), "another provider")
        ),
        Cause::RouteChanged => format!(
            "The session moved to {}, which had not cached it: keep a session on one provider.",
            or(provider.as_deref(), "another provider")
        ),
        Cause::ToolsChanged => {
            format!("The tool list changed at {tool}: settle tools, servers and their order before a session starts.")
        }
        Cause::SystemChanged => match skills {
            Some(skill) => format!("The skill {skill} came or went: settle skills before a session starts."),
            None => "Keep the system prompt fixed, and send what varies, such as the time, as a later message.".into(),
        },
        Cause::HistoryEdited => format!(
            "{} changed, so all after it was paid for again: add to the history instead of rewriting it.",
            message_index.map_or("An earlier message".into(), |index| format!("The message at index {index}"))
        ),
        Cause::ParameterChanged => {
            format!("Keep {} the same throughout a session.", or(setting.as_deref(), "each setting"))
        }
        Cause::BelowMinimum => {
            format!("The prefix is shorter than {model} caches: lengthen it, or use a model with a lower minimum.")
        }
        Cause::Compaction => "Nothing to change: a summary replaces the history, and is cached anew.".into(),
        Cause::Unexplained => {
            "Providers drop some entries early: if it recurs, look for a proxy that changes requests or accounts, or for 20 blocks between cache markers.".into()
        }
        Cause::LifetimeTooShort => {
            format!("Ask for the {lifetime} cache, which would have saved {saving} of what the expiries cost.")
        }
        Cause::LifetimeTooLong => {
            format!("Ask for the {lifetime} cache, whose cheaper writes would have saved {saving}.")
        }
        Cause::NeverCalled => format!(
            "Remove {} where it is not needed, or defer its tools: their schemas were sent and never called.",
            server.as_ref().map_or("each unused server".into(), |name| format!("the server `{name}`"))
        ),
        Cause::NeverLoaded => {
            format!("Remove or shorten skills that are listed and never loaded: {}.", skills.unwrap_or_default())
        }
        Cause::RepeatedCall => {
            format!("The same call to {tool} gave the same result {repeats} times: stop the agent, or tell it what to do next.")
        }
        Cause::RepeatedFailure => {
            format!("Calls to {tool} failed the same way {repeats} times: fix the cause, or tell the agent when to give up.")
        }
        Cause::KeptInHistory => format!(
            "Filter or page what {tool} returns: every later request carried a result of over {}K tokens.",
            LIMIT_TOKENS / 1000
        ),
        Cause::AbovePriceTier => {
            format!("Compact sooner: above a certain size, {model} bills every token of a request at a higher rate.")
        }
        Cause::OutputCutOff => "Raise the output limit, or ask for the work in smaller pieces.".into(),
    }
}

fn tool(subject: &Subject) -> String {
    match (&subject.tool, &subject.server) {
        (Some(tool), Some(server)) => format!("`{tool}` of the server `{server}`"),
        (Some(tool), None) => format!("`{tool}`"),
        (None, _) => "a tool".into(),
    }
}

fn skills(subject: &Subject) -> Option<String> {
    let names: Vec<_> = subject.skills.iter().take(NAMED_SKILLS).map(|name| format!("`{name}`")).collect();
    let more = if subject.skills.len() > NAMED_SKILLS { " and others" } else { "" };
    (!names.is_empty()).then(|| names.join(", ") + more)
}

/// As in "the 5-minute cache".
pub fn adjective(lifetime: Lifetime) -> &'static str {
    match lifetime {
        Lifetime::FiveMinutes => "5-minute",
        Lifetime::ThirtyMinutes => "30-minute",
        Lifetime::OneHour => "1-hour",
        Lifetime::TwelveHours => "12-hour",
        Lifetime::OneDay => "24-hour",
    }
}

fn span(millis: u64) -> String {
    match millis / 60_000 {
        minutes @ ..120 => format!("{minutes} minutes"),
        minutes @ ..2880 => format!("{} hours", minutes / 60),
        minutes => format!("{} days", minutes / 1440),
    }
}
