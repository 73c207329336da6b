//! What Bedrock requires of a Messages client: the same protocol, in another envelope.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use serde_json::{Value, json};

use crate::headers;
use crate::json::Json;
use crate::response::{AwsEvent, AwsEvents};

const FIRST_VERSION: &str = "2023-06-01";

pub struct BedrockBridge;

impl BedrockBridge {
    /// `model` and `stream` go in the URL instead, and two headers go in the body. Every other member keeps
    /// its bytes and its place. `None` when `body` is no JSON object.
    pub fn invoke_body(body: &[u8], headers: &HeaderMap, extra: &[(&str, Value)]) -> Option<Vec<u8>> {
        let version = headers::text(headers, "anthropic-version").filter(|version| *version != FIRST_VERSION);
        let betas = headers
            .get_all("anthropic-beta")
            .iter()
            .filter_map(|line| line.to_str().ok())
            .flat_map(|l| l.split(','));
        let betas: Vec<_> =
            betas.map(str::trim).filter(|beta| !beta.is_empty() && !beta.starts_with("oauth-")).collect();
        let mut added = vec![("anthropic_version", json!(version.unwrap_or("bedrock-2023-05-31")))];
        added.extend((!betas.is_empty()).then(|| ("anthropic_beta", json!(betas))));
        added.extend_from_slice(extra);

        let body = Json::new(body);
        body.try_fields([]).ok()?;
        let mut edited = Vec::with_capacity(body.raw().len() + 512);
        let mut member = |key: &str, value: &[u8]| {
            edited.push(if edited.is_empty() { b'{' } else { b',' });
            edited.extend_from_slice(format!("{}:", json!(key)).as_bytes());
            edited.extend_from_slice(value);
        };
        for (key, value) in body.members().filter(|(key, _)| key != "model" && key != "stream") {
            added.retain(|(name, _)| *name != key);
            member(&key, value.raw());
        }
        added.iter().for_each(|(key, value)| member(key, value.to_string().as_bytes()));
        edited.push(b'}');
        Some(edited)
    }

    /// Bedrock counts the tokens of a whole InvokeModel body, which must have an output limit.
    pub fn count_body(body: &[u8], headers: &HeaderMap) -> Option<Vec<u8>> {
        let thinking = Json::new(body).get("thinking").get("budget_tokens").count().unwrap_or(0);
        let invoke = Self::invoke_body(body, headers, &[("max_tokens", json!(thinking + 1))])?;
        Some(json!({"input": {"invokeModel": {"body": BASE64_STANDARD.encode(invoke)}}}).to_string().into())
    }

    /// Bedrock's answer to [`count_body`](Self::count_body), as Anthropic would give it.
    pub fn count_answer(body: &[u8]) -> Option<Vec<u8>> {
        Some(json!({"input_tokens": Json::new(body).get("inputTokens").count()?}).to_string().into())
    }
}

/// Turns Bedrock's frames back into the server-sent events that they carry.
#[derive(Default)]
pub struct BedrockEvents {
    frames: AwsEvents,
    broken: bool,
}

impl BedrockEvents {
    /// Bedrock sends none, and Claude Code gives up on a stream that is silent for long.
    pub const PING: &[u8] = b"event: ping\ndata: {\"type\": \"ping\"}\n\n";

    pub fn pass(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(chunk.len());
        if self.broken {
            return out;
        }
        let read = self.frames.feed(chunk, |event| match event {
            AwsEvent::Data { data, .. } => write_event(&mut out, &data.get("type").lossy_text(), data.raw()),
            AwsEvent::Exception { name, data } => {
                let kind = match name {
                    "throttlingException" => "rate_limit_error",
                    "serviceUnavailableException" => "overloaded_error",
                    "validationException" => "invalid_request_error",
                    "modelTimeoutException" => "timeout_error",
                    _ => "api_error",
                };
                write_error(&mut out, kind, &data.get("message").lossy_text());
            }
        });
        if read.is_err() {
            self.broken = true;
            write_error(&mut out, "api_error", "Bedrock sent a damaged event stream.");
        }
        out
    }
}

fn write_error(out: &mut Vec<u8>, kind: &str, message: &str) {
    write_event(
        out,
        "error",
        json!({"type": "error", "error": {"type": kind, "message": message}}).to_string().as_bytes(),
    );
}

fn write_event(out: &mut Vec<u8>, name: &str, data: &[u8]) {
    let on_one_line = |byte: &u8| if matches!(byte, b'\n' | b'\r') { b' ' } else { *byte };
    out.extend_from_slice(b"event: ");
    out.extend(name.as_bytes().iter().map(on_one_line));
    out.extend_from_slice(b"\ndata: ");
    out.extend(data.iter().map(on_one_line));
    out.extend_from_slice(b"\n\n");
}
