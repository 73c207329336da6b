//! What a request's path asks for.

use http::{HeaderMap, Method};
use wakeline_core::Operation;

use crate::ProviderKind;

#[derive(Debug, PartialEq)]
pub struct Target<'a> {
    /// From a `/k/{key}` prefix.
    pub key: Option<&'a str>,
    /// From a `/p/{provider}` prefix.
    pub provider: Option<&'a str>,
    /// What follows the prefixes.
    pub path: &'a str,
    pub operation: Operation,
    /// The protocol that the path belongs to; `None` when both have it, or neither.
    pub kind: Option<ProviderKind>,
}

impl<'a> Target<'a> {
    pub fn is_model_traffic(path: &str, key_in_path: bool) -> bool {
        path.starts_with("/v1/")
            || path.starts_with("/p/")
            || path == HELLO
            || (key_in_path && path.starts_with("/k/"))
    }

    pub fn of(method: &Method, path: &'a str, key_in_path: bool) -> Self {
        let (key, path) = if key_in_path { prefix("/k/", path) } else { (None, path) };
        let (provider, path) = prefix("/p/", path);
        let (operation, kind) =
            endpoint(method, path.strip_prefix("/v1/").unwrap_or_default().trim_end_matches('/'));
        Self { key, provider, path, operation, kind }
    }

    /// The protocol that the client speaks.
    pub fn dialect(&self, headers: &HeaderMap) -> ProviderKind {
        let is_anthropic = headers.contains_key("anthropic-version") || self.path.starts_with("/v1/messages");
        self.kind.unwrap_or(if is_anthropic { ProviderKind::Anthropic } else { ProviderKind::OpenAi })
    }

    /// The path as it goes after a provider's base URL. OpenAI's base URLs end in `/v1`, and Anthropic's do not.
    pub fn path_for(&self, kind: ProviderKind) -> &'a str {
        match kind {
            ProviderKind::Anthropic => self.path,
            ProviderKind::OpenAi => {
                self.path.strip_prefix("/v1").filter(|rest| rest.starts_with('/')).unwrap_or(self.path)
            }
        }
    }

    /// Whether a provider might resolve the path to another endpoint than it seems to name.
    pub fn is_ambiguous(&self) -> bool {
        let decoded =
            self.path.to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
        decoded.split(['/', '\\', ';']).any(|segment| segment == ".." || segment == ".")
    }
}

/// Claude Code asks this to see whether the network is up.
pub const HELLO: &str = "/api/hello";

fn prefix<'a>(marker: &str, path: &'a str) -> (Option<&'a str>, &'a str) {
    let Some(rest) = path.strip_prefix(marker) else { return (None, path) };
    let (value, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (Some(value), rest)
}

fn endpoint(method: &Method, path: &str) -> (Operation, Option<ProviderKind>) {
    let (anthropic, openai) = (Some(ProviderKind::Anthropic), Some(ProviderKind::OpenAi));
    match (method, path) {
        (&Method::POST, "messages") => (Operation::Messages, anthropic),
        (&Method::POST, "messages/count_tokens") => (Operation::CountTokens, anthropic),
        (&Method::POST, "chat/completions") => (Operation::Chat, openai),
        (&Method::POST, "responses") => (Operation::Responses, openai),
        (&Method::POST, "responses/compact") => (Operation::Compact, openai),
        (&Method::POST, "responses/input_tokens") => (Operation::CountTokens, openai),
        (&Method::GET, _) if path == "models" || path.starts_with("models/") => (Operation::Models, None),
        _ => match path.strip_prefix("responses/").map(|rest| rest.split_once('/').map(|(_, action)| action))
        {
            Some(None) if method == Method::GET || method == Method::DELETE => (Operation::Retrieve, openai),
            Some(Some("cancel" | "input_items")) => (Operation::Retrieve, openai),
            _ => (Operation::Other, None),
        },
    }
}
