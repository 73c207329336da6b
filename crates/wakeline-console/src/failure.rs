//! Why a request gets no answer. The API has one error shape, and pages show the same message.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    BadRequest(String),
    #[error("Sign in, or send an admin token as `Authorization: Bearer`.")]
    SignedOut,
    #[error("Send a valid Wakeline key as `Authorization: Bearer`.")]
    NoKey,
    #[error("This sign-in link has been used or has expired.")]
    SpentLink,
    #[error("{0}")]
    NotSignedIn(&'static str),
    #[error("{0}")]
    TooMany(String),
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("{0}")]
    NotFound(&'static str),
    #[error("{0}")]
    Conflict(String),
    #[error("This path does not take that method.")]
    WrongMethod,
    #[error("The database did not answer. The server's log has the cause.")]
    Unavailable,
    #[error("The server's spool is full, so it cannot record this now. Try again later.")]
    SpoolFull,
}

impl Failure {
    pub fn status(&self) -> (StatusCode, &'static str) {
        match self {
            Self::BadRequest(_) => (StatusCode::BAD_REQUEST, "bad_request"),
            Self::SignedOut | Self::NoKey | Self::SpentLink | Self::NotSignedIn(_) => {
                (StatusCode::UNAUTHORIZED, "unauthorized")
            }
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::Conflict(_) => (StatusCode::CONFLICT, "conflict"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::TooMany(_) => (StatusCode::TOO_MANY_REQUESTS, "too_many_requests"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            Self::SpoolFull => (StatusCode::SERVICE_UNAVAILABLE, "spool_full"),
        }
    }
}

/// The cause can name hosts and files, so only the log gets it.
impl From<wakeline_store::Error> for Failure {
    fn from(cause: wakeline_store::Error) -> Self {
        match cause {
            // The log has been told of these, and is not told again for each request.
            wakeline_store::Error::SpoolFull => return Self::SpoolFull,
            wakeline_store::Error::Away(_) => {}
            _ => tracing::error!("a console query failed: {cause}"),
        }
        Self::Unavailable
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ErrorBody {
    error: ErrorDetail,
}

#[derive(Serialize, JsonSchema)]
struct ErrorDetail {
    code: &'static str,
    message: String,
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, code) = self.status();
        let retry = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(header::RETRY_AFTER, "5")]);
        (status, retry, Json(ErrorBody { error: ErrorDetail { code, message: self.to_string() } }))
            .into_response()
    }
}
