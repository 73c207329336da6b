//! For agents that speak to many providers, and keep every response in one form of their own.

use wakeline_core::{Billing, Finish, Lifetimes, Limit, Name, Operation, Outcome, Part, Request, Usage};
use wakeline_observe::catalog_of_provider;

const SUBSCRIPTIONS: [&str; 3] = ["github-copilot", "openai-codex", "zai-coding-plan"];

/// Another provider is priced as the model's vendor, as a gateway's is by its type.
pub fn served_by(request: &mut Request, provider: Option<Name>, model: Option<Name>) -> Billing {
    let (name, model_name) = (provider.as_deref().unwrap_or_default(), model.as_deref().unwrap_or_default());
    let vendor = [("claude", "anthropic"), ("gemini", "google")]
        .into_iter()
        .find(|(family, _)| model_name.starts_with(family));
    // Many a proxy is named after the protocol that it speaks.
    let known = catalog_of_provider(name).filter(|catalog| *catalog != "openai");
    request.bill.catalog = known.or(vendor.map(|(_, catalog)| catalog)).unwrap_or("openai").into();
    let billing = if SUBSCRIPTIONS.contains(&name) { Billing::Subscription } else { Billing::Unknown };
    (request.provider, request.model) = (provider.unwrap_or(request.bill.catalog.clone()), model);
    billing
}

/// The kind of endpoint, from the name of an API or of a provider.
pub fn operation(name: &str) -> Operation {
    match name {
        _ if name.contains("anthropic") => Operation::Messages,
        _ if name.contains("responses") || name == "openai" => Operation::Responses,
        _ if name.starts_with("google") => Operation::GenerateContent,
        _ if name.contains("bedrock") => Operation::Converse,
        _ => Operation::Chat,
    }
}

/// These agents write zeros where the provider gave no counts. Says whether there were any.
pub fn take_usage(request: &mut Request, usage: Usage, written_for_an_hour: Option<u64>) -> bool {
    if usage.total_input().unwrap_or(0) + usage.output.unwrap_or(0) == 0 {
        request.limits |= Limit::UsageMissing;
        return false;
    }
    let split = written_for_an_hour.and_then(|one_hour| {
        Some(Lifetimes {
            one_hour,
            five_minutes: usage.cache_write?.checked_sub(one_hour)?,
            ..Lifetimes::default()
        })
    });
    let lifetimes = Lifetimes::checked(split, usage.cache_write);
    let lacks_split =
        lifetimes.is_none() && usage.cache_write.is_some() && request.operation == Operation::Messages;
    request.limits |= Limit::CacheLifetimeUnknown.when(lacks_split);
    request.limits |= Limit::UsageMissing.when(request.outcome != Outcome::Succeeded);
    (request.bill.parts, request.context_tokens) =
        (vec![Part { usage, lifetimes, ..Part::default() }], usage.total_input());
    true
}

pub fn take_ending(request: &mut Request, reason: &str) {
    (request.outcome, request.finish) = match reason {
        "stop" => (Outcome::Succeeded, Some(Finish::Stop)),
        "toolUse" | "tool-calls" => (Outcome::Succeeded, Some(Finish::ToolUse)),
        "length" => (Outcome::Succeeded, Some(Finish::Length)),
        "content-filter" => (Outcome::Succeeded, Some(Finish::Filtered)),
        "error" => (Outcome::Failed, Some(Finish::Error)),
        "aborted" => (Outcome::Unknown, None),
        _ => (Outcome::Succeeded, None),
    };
}
