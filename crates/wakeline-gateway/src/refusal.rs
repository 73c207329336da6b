//! The gateway's own error answers, each in the shape of the client's protocol.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::{Either, Full};
use serde_json::{Value, json};
use wakeline_core::{Name, TagsError};

use crate::intake::MAX_BODY_BYTES;
use crate::upstream::Failure;
use crate::{Body, ProviderKind};

pub const RETRY_AFTER: HeaderValue = HeaderValue::from_static("5");

#[derive(Debug, thiserror::Error, strum::EnumDiscriminants, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error(
        "Wakeline needs a key. Send it in the x-wakeline-key header, or as the API key if the gateway holds the \
         provider's."
    )]
    NoKey,
    #[error(
        "Wakeline does not know this key. To pass your own provider credential through, also send your Wakeline \
         key in the x-wakeline-key header."
    )]
    WrongKey,
    #[error("The request body is above Wakeline's limit of {} MiB, counted after decompression.", MAX_BODY_BYTES >> 20)]
    TooLarge,
    #[error("The request body stopped before its end.")]
    BodyCut,
    #[error("The request body stalled, or came too slowly.")]
    BodyStalled,
    #[error("The x-wakeline-tags header is invalid: {0}.")]
    Tags(#[from] TagsError),
    #[error("The path has a `.` or `..` segment.")]
    AmbiguousPath,
    #[error("The request must be a JSON object that names a model.")]
    NoModel,
    #[error("Wakeline has no provider `{0}`.")]
    UnknownProvider(Name),
    #[error("Wakeline has no provider of type `{}` for this request.", .0.name())]
    NoProvider(ProviderKind),
    #[error(
        "Wakeline cannot account for this endpoint, so it does not call it with the key of provider `{0}`."
    )]
    Unaccountable(Name),
    #[error("Wakeline has no MCP server `{0}`.")]
    UnknownMcpServer(Name),
    #[error("Wakeline does not relay this over a WebSocket. Use HTTP.")]
    Upgrade,
    #[error("Wakeline got no answer from {what} `{id}`: {cause}")]
    NoAnswer { what: &'static str, id: Name, cause: String },
    #[error("{0}")]
    OverLimit(String),
    #[error(
        "Wakeline's spool is full, so it cannot record this request. Try again later, and tell your Wakeline admin."
    )]
    SpoolFull,
}

impl Refusal {
    /// Also logs it, since this is the one refusal that the operator must mend.
    pub fn no_answer(what: &'static str, id: &Name, failure: Failure) -> Self {
        let refusal = Self::NoAnswer { what, id: id.clone(), cause: failure.cause };
        tracing::warn!(upstream = %id, "{refusal}");
        refusal
    }

    /// With no `dialect`, the client speaks MCP.
    pub fn response(&self, dialect: Option<ProviderKind>) -> Response<Body> {
        let (status, [.., aws]) = self.status();
        let mut response =
            Response::new(Either::Left(Full::new(Bytes::from(self.body(dialect).to_string()))));
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if dialect == Some(ProviderKind::Bedrock) {
            headers.insert("x-amzn-errortype", HeaderValue::from_static(aws));
        }
        if let Self::OverLimit(_) = self {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        if let Self::SpoolFull = self {
            headers.insert(header::RETRY_AFTER, RETRY_AFTER);
        }
        response
    }

    /// The answer to one request on a WebSocket.
    pub fn event(&self, lane: Option<Name>) -> String {
        let mut event = self.body(Some(ProviderKind::OpenAi));
        (event["type"], event["status"]) = (json!("error"), json!(self.status().0));
        if let Some(lane) = lane {
            event["stream_id"] = json!(lane);
        }
        event.to_string()
    }

    /// The status, and its name at Anthropic, OpenAI, Google and AWS.
    fn status(&self) -> (u16, [&'static str; 4]) {
        match self {
            Self::NoKey | Self::WrongKey => (
                401,
                ["authentication_error", "invalid_api_key", "UNAUTHENTICATED", "UnrecognizedClientException"],
            ),
            Self::TooLarge => {
                (413, ["request_too_large", "request_too_large", "INVALID_ARGUMENT", "ValidationException"])
            }
            Self::BodyStalled => {
                (408, ["timeout_error", "request_timeout", "DEADLINE_EXCEEDED", "RequestTimeoutException"])
            }
            Self::BodyCut | Self::Tags(_) | Self::AmbiguousPath | Self::NoModel => {
                (400, ["invalid_request_error", "invalid_request", "INVALID_ARGUMENT", "ValidationException"])
            }
            // Codex retries other statuses. Claude Code sends an invalid request again, without some features.
            Self::OverLimit(_) => (
                400,
                ["billing_error", "wakeline_limit_reached", "FAILED_PRECONDITION", "ValidationException"],
            ),
            Self::UnknownProvider(_)
            | Self::NoProvider(_)
            | Self::Unaccountable(_)
            | Self::UnknownMcpServer(_) => {
                (404, ["not_found_error", "not_found", "NOT_FOUND", "ResourceNotFoundException"])
            }
            // Codex takes this status as its cue to use HTTP.
            Self::Upgrade => (
                426,
                ["invalid_request_error", "upgrade_not_supported", "UNIMPLEMENTED", "ValidationException"],
            ),
            Self::SpoolFull => {
                (503, ["api_error", "wakeline_spool_full", "UNAVAILABLE", "ServiceUnavailableException"])
            }
            Self::NoAnswer { .. } => {
                (502, ["api_error", "provider_unreachable", "UNAVAILABLE", "ServiceUnavailableException"])
            }
        }
    }

    fn body(&self, dialect: Option<ProviderKind>) -> Value {
        let ((status, [anthropic, openai, google, aws]), message) = (self.status(), self.to_string());
        match dialect {
            Some(ProviderKind::Anthropic) => {
                json!({"type": "error", "error": {"type": anthropic, "message": message}})
            }
            Some(ProviderKind::OpenAi | ProviderKind::Azure) => {
                let kind = if status >= 500 { "server_error" } else { "invalid_request_error" };
                json!({"error": {"message": message, "type": kind, "param": null, "code": openai}})
            }
            Some(ProviderKind::Gemini) => {
                json!({"error": {"code": status, "message": message, "status": google}})
            }
            Some(ProviderKind::Bedrock) => json!({"__type": aws, "message": message}),
            None => json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": message}}),
        }
    }
}
