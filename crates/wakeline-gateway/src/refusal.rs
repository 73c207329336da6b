//! The gateway's own error answers, each in the shape of the client's protocol.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::{Either, Full};
use serde_json::json;
use wakeline_core::{Name, TagsError};

use crate::intake::MAX_BODY_BYTES;
use crate::{Body, ProviderKind};

#[derive(Debug, thiserror::Error)]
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
    #[error("The request body stalled.")]
    BodyStalled,
    #[error("The x-wakeline-tags header is invalid: {0}.")]
    Tags(#[from] TagsError),
    #[error("The path has a `.` or `..` segment.")]
    AmbiguousPath,
    #[error("Wakeline has no provider `{0}`.")]
    UnknownProvider(Name),
    #[error("Wakeline has no provider of type `{}` for this request.", .0.name())]
    NoProvider(ProviderKind),
    #[error(
        "Wakeline cannot account for this endpoint, so it does not call it with the key of provider `{0}`."
    )]
    Unaccountable(Name),
    #[error("Wakeline does not relay WebSocket connections. Use HTTP.")]
    Upgrade,
    #[error("Wakeline got no answer from provider `{provider}`: {cause}")]
    NoAnswer { provider: Name, cause: String },
}

impl Refusal {
    pub fn response(&self, dialect: ProviderKind) -> Response<Body> {
        let (status, anthropic_type, openai_code) = match self {
            Self::NoKey | Self::WrongKey => {
                (StatusCode::UNAUTHORIZED, "authentication_error", "invalid_api_key")
            }
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", "request_too_large"),
            Self::BodyStalled => (StatusCode::REQUEST_TIMEOUT, "timeout_error", "request_timeout"),
            Self::BodyCut | Self::Tags(_) | Self::AmbiguousPath => {
                (StatusCode::BAD_REQUEST, "invalid_request_error", "invalid_request")
            }
            Self::UnknownProvider(_) | Self::NoProvider(_) | Self::Unaccountable(_) => {
                (StatusCode::NOT_FOUND, "not_found_error", "not_found")
            }
            // Codex takes this status as its cue to use HTTP.
            Self::Upgrade => (StatusCode::UPGRADE_REQUIRED, "invalid_request_error", "upgrade_not_supported"),
            Self::NoAnswer { .. } => (StatusCode::BAD_GATEWAY, "api_error", "provider_unreachable"),
        };
        let message = self.to_string();
        let body = match dialect {
            ProviderKind::Anthropic => {
                json!({"type": "error", "error": {"type": anthropic_type, "message": message}})
            }
            ProviderKind::OpenAi => {
                let kind = if status.is_server_error() { "server_error" } else { "invalid_request_error" };
                json!({"error": {"message": message, "type": kind, "param": null, "code": openai_code}})
            }
        };
        let mut response = Response::new(Either::Left(Full::new(Bytes::from(body.to_string()))));
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}
