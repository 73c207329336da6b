//! What a request's headers say of it, whichever agent sent it.

use http::HeaderMap;
use wakeline_core::{Billing, Caller, Machine, Name, Origin};

/// The first value of a header, if it is text and not blank.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok().map(str::trim).filter(|value| !value.is_empty())
}

/// With the project, the machine and the environment.
pub fn placed_origin(caller: &Caller, headers: &HeaderMap) -> Origin {
    let header = |name| text(headers, name);
    Origin {
        project: header("x-wakeline-project").and_then(Name::full_path),
        machine: header("x-wakeline-machine").and_then(Machine::parse),
        environment: header("x-wakeline-environment").and_then(|name| Name::token(&name.to_lowercase())),
        ..caller.origin()
    }
}

/// Also with the agent and the session.
pub fn declared_origin(caller: &Caller, headers: &HeaderMap) -> Origin {
    let (agent, external_session) = (declared_agent(headers), declared_session(headers));
    Origin { agent, external_session, ..placed_origin(caller, headers) }
}

pub fn declared_agent(headers: &HeaderMap) -> Option<Name> {
    Name::parse(&text(headers, "x-wakeline-agent")?.to_lowercase())
}

pub fn declared_session(headers: &HeaderMap) -> Option<Name> {
    Name::parse(text(headers, "x-wakeline-session-id")?)
}

/// How the client's own credential is billed, judged by its shape.
pub fn billing_of_credential(headers: &HeaderMap) -> Billing {
    let bearer =
        text(headers, "authorization").and_then(|value| value.split_once(' ')).map(|(_, token)| token);
    let credential = bearer.or_else(|| text(headers, "x-api-key")).unwrap_or_default();
    if credential.starts_with("sk-ant-oat") || headers.contains_key("chatgpt-account-id") {
        Billing::Subscription
    } else if credential.starts_with("sk-")
        || ["x-api-key", "api-key", "x-goog-api-key"].iter().any(|name| headers.contains_key(*name))
    {
        Billing::Metered
    } else if text(headers, "anthropic-beta").is_some_and(|betas| betas.contains("oauth-")) {
        Billing::Subscription
    } else {
        Billing::Unknown
    }
}

/// Claude Code's `Write=3;Read=8`: how many milliseconds each call of the last turn took.
pub fn tool_durations(headers: &HeaderMap) -> Vec<(Name, u64)> {
    let pairs = text(headers, "x-claude-code-prev-tool-durations").unwrap_or_default().split(';').take(256);
    pairs
        .filter_map(|pair| pair.split_once('='))
        .filter_map(|(tool, millis)| Some((Name::token(tool)?, millis.parse::<u32>().ok()?.into())))
        .collect()
}
