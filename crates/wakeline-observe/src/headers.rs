//! What a request's headers say, apart from its agent.

use http::HeaderMap;
use wakeline_core::Billing;

/// The first value of a header, if it is text and not blank.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok().map(str::trim).filter(|value| !value.is_empty())
}

/// How the client's own credential is billed, judged by its shape.
pub fn billing_of_credential(headers: &HeaderMap) -> Billing {
    let bearer =
        text(headers, "authorization").and_then(|value| value.split_once(' ')).map(|(_, token)| token);
    let credential = bearer.or_else(|| text(headers, "x-api-key")).unwrap_or_default();
    if credential.starts_with("sk-ant-oat") || headers.contains_key("chatgpt-account-id") {
        Billing::Subscription
    } else if credential.starts_with("sk-") || headers.contains_key("x-api-key") {
        Billing::Metered
    } else if text(headers, "anthropic-beta").is_some_and(|betas| betas.contains("oauth-")) {
        Billing::Subscription
    } else {
        Billing::Unknown
    }
}
