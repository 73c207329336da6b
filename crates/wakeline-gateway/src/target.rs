//! What a request's path asks for.

use std::borrow::Cow;

use http::{HeaderMap, Method};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use wakeline_core::Operation;

/// Claude Code asks this to see whether the network is up.
pub const HELLO: &str = "/api/hello";
pub const MCP: &str = "/mcp/";
pub const OTLP: &str = "/otlp/";
const GEMINI_VERSIONS: [&str; 3] = ["/v1beta/", "/v1beta1/", "/v1alpha/"];
const ROOTS: [&str; 6] = ["/v1/", "/model/", "/openai/", "/p/", MCP, OTLP];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ProviderKind {
    Anthropic,
    OpenAi,
    Azure,
    Gemini,
    Bedrock,
}

#[derive(Debug, Default, PartialEq)]
pub struct Target<'a> {
    /// From a `/k/{key}` prefix.
    pub key: Option<&'a str>,
    /// From a `/p/{provider}` prefix.
    pub provider: Option<&'a str>,
    /// What follows the prefixes.
    pub path: &'a str,
    pub operation: Operation,
    /// The kind of provider that the path belongs to; `None` when several have it, or none.
    pub kind: Option<ProviderKind>,
    /// The part of `path` that names the model, as it is written there.
    pub model: Option<&'a str>,
    /// Whether the path asks for a stream; `None` where the body does that.
    pub streamed: Option<bool>,
}

impl<'a> Target<'a> {
    pub fn is_gateway_path(path: &str, key_in_path: bool) -> bool {
        ROOTS.iter().chain(&GEMINI_VERSIONS).any(|root| path.starts_with(root))
            || path == HELLO
            || (key_in_path && path.starts_with("/k/"))
    }

    pub fn of(method: &Method, path: &'a str, key_in_path: bool) -> Self {
        let (key, path) = if key_in_path { prefix("/k/", path) } else { (None, path) };
        let (provider, path) = prefix("/p/", path);
        let trimmed = path.trim_end_matches('/');
        let endpoint =
            bedrock(method, trimmed).or_else(|| azure(method, trimmed)).or_else(|| gemini(method, trimmed));
        let endpoint =
            endpoint.unwrap_or_else(|| under_v1(method, trimmed.strip_prefix("/v1/").unwrap_or_default()));
        Self { key, provider, path, ..endpoint }
    }

    /// The kind of provider that the client expects.
    pub fn dialect(&self, headers: &HeaderMap) -> ProviderKind {
        match self.kind {
            Some(kind) => kind,
            None if headers.contains_key("anthropic-version") || self.path.starts_with("/v1/messages") => {
                ProviderKind::Anthropic
            }
            None if headers.contains_key("x-goog-api-key") => ProviderKind::Gemini,
            None => ProviderKind::OpenAi,
        }
    }

    pub fn decoded_model(&self) -> Option<Cow<'a, str>> {
        self.model.map(|model| percent_decode_str(model).decode_utf8_lossy())
    }

    /// `path`, with another model in it.
    pub fn path_with_model(&self, model: &str) -> String {
        let Some(old) = self.model else { return self.path.into() };
        let start = old.as_ptr().addr() - self.path.as_ptr().addr();
        [&self.path[..start], model, &self.path[start + old.len()..]].concat()
    }

    /// Whether a provider might resolve the path to another endpoint than it seems to name.
    pub fn is_ambiguous(&self) -> bool {
        self.path.contains(['.', '%'])
            && percent_decode_str(self.path)
                .decode_utf8_lossy()
                .split(['/', '\\', ';'])
                .any(|part| part == ".." || part == ".")
    }

    fn new(operation: Operation, kind: ProviderKind) -> Self {
        Self { operation, kind: Some(kind), ..Self::default() }
    }
}

fn prefix<'a>(marker: &str, path: &'a str) -> (Option<&'a str>, &'a str) {
    let Some(rest) = path.strip_prefix(marker) else { return (None, path) };
    let (value, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (Some(value), rest)
}

fn under_v1(method: &Method, path: &str) -> Target<'static> {
    use ProviderKind::{Anthropic, OpenAi};
    match (method, path) {
        (&Method::POST, "messages") => Target::new(Operation::Messages, Anthropic),
        (&Method::POST, "messages/count_tokens") => Target::new(Operation::CountTokens, Anthropic),
        (&Method::POST, "chat/completions") => Target::new(Operation::Chat, OpenAi),
        // A GET opens a WebSocket.
        (&Method::POST | &Method::GET, "responses") => Target::new(Operation::Responses, OpenAi),
        (&Method::POST, "responses/compact") => Target::new(Operation::Compact, OpenAi),
        (&Method::POST, "responses/input_tokens") => Target::new(Operation::CountTokens, OpenAi),
        (&Method::GET, _) if path == "models" || path.starts_with("models/") => {
            Target { operation: Operation::Models, ..Target::default() }
        }
        _ => match path.strip_prefix("responses/").map(|rest| rest.split_once('/').map(|(_, action)| action))
        {
            Some(None) if method == Method::GET || method == Method::DELETE => {
                Target::new(Operation::Retrieve, OpenAi)
            }
            Some(Some("cancel" | "input_items")) => Target::new(Operation::Retrieve, OpenAi),
            _ => Target { operation: Operation::Other, ..Target::default() },
        },
    }
}

/// `/openai/v1/…`, `/openai/…` and `/openai/deployments/{name}/…`.
fn azure<'a>(method: &Method, path: &'a str) -> Option<Target<'a>> {
    let rest = path.strip_prefix("/openai")?;
    let (model, rest) = prefix("/deployments/", rest.strip_prefix("/v1").unwrap_or(rest));
    let endpoint = under_v1(method, rest.strip_prefix('/')?);
    let operation =
        if endpoint.kind == Some(ProviderKind::Anthropic) { Operation::Other } else { endpoint.operation };
    Some(Target { model, ..Target::new(operation, ProviderKind::Azure) })
}

/// `/{version}/…/models/{model}:{action}`, which covers Vertex's longer paths too.
fn gemini<'a>(method: &Method, path: &'a str) -> Option<Target<'a>> {
    let call = path
        .rsplit_once("/models/")
        .and_then(|(_, last)| last.rsplit_once(':'))
        .filter(|_| method == Method::POST);
    let (operation, streamed) = match call.map(|(_, action)| action) {
        Some("generateContent") => (Operation::GenerateContent, false),
        Some("streamGenerateContent") => (Operation::GenerateContent, true),
        Some("countTokens") => (Operation::CountTokens, false),
        _ => {
            let rest = GEMINI_VERSIONS.iter().find_map(|version| path.strip_prefix(version))?;
            let lists_models = under_v1(method, rest).operation == Operation::Models;
            (if lists_models { Operation::Models } else { Operation::Other }, false)
        }
    };
    Some(Target {
        model: call.map(|(model, _)| model),
        streamed: Some(streamed),
        ..Target::new(operation, ProviderKind::Gemini)
    })
}

/// `/model/{id}/{action}`.
fn bedrock<'a>(method: &Method, path: &'a str) -> Option<Target<'a>> {
    let (model, action) = path.strip_prefix("/model/")?.rsplit_once('/')?;
    let operation = match action {
        _ if method != Method::POST => Operation::Other,
        "converse" | "converse-stream" => Operation::Converse,
        "invoke" | "invoke-with-response-stream" => Operation::Invoke,
        "count-tokens" => Operation::CountTokens,
        _ => Operation::Other,
    };
    Some(Target {
        model: Some(model),
        streamed: Some(action.ends_with("stream")),
        ..Target::new(operation, ProviderKind::Bedrock)
    })
}
