//! OTLP over HTTP, at `/otlp/v1/{logs,traces,metrics}`.

use bytes::Bytes;
use http::{HeaderValue, Method, Response, StatusCode, header};
use http_body_util::{Either, Full};
use wakeline_observe::{DecodeError, Encoding, declared_origin};
use wakeline_telemetry::{Export, Fault, Format, Receiver, Signal};

use crate::auth::Envelope;
use crate::intake::{self, Intake, MAX_BODY_BYTES};
use crate::refusal::{RETRY_AFTER, Refusal};
use crate::target::Target;
use crate::{Body, Room, Upload, Worker};

/// It has a budget and decoders of its own, so that no model request ever waits for telemetry.
pub struct Telemetry {
    intake: Intake,
    receiver: Receiver,
}

impl Default for Telemetry {
    fn default() -> Self {
        Self { intake: Intake::new(false, 2), receiver: Receiver::default() }
    }
}

#[derive(Debug, thiserror::Error)]
enum Rejection {
    #[error("Wakeline needs a key that it knows. Send it as `Authorization: Bearer …` or in x-wakeline-key.")]
    Key,
    #[error("Telemetry goes to /otlp/v1/logs, /otlp/v1/traces or /otlp/v1/metrics.")]
    Path,
    #[error("Telemetry must be sent with POST.")]
    Method,
    #[error("The Content-Type must be application/x-protobuf or application/json. Wakeline has no gRPC.")]
    ContentType,
    #[error("Wakeline does not know this Content-Encoding. Use gzip, or none.")]
    Encoding,
    #[error("The body cannot be decompressed as its Content-Encoding says.")]
    Compression,
    #[error("Wakeline is stopping.")]
    Stopping,
    #[error(transparent)]
    Body(#[from] Refusal),
    #[error(transparent)]
    Batch(#[from] Fault),
}

impl Worker {
    pub(crate) async fn receive_telemetry(
        &self,
        method: &Method,
        target: &Target<'_>,
        envelope: Envelope,
        mut incoming: Upload,
    ) -> Response<Body> {
        let content_type = envelope.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let format = content_type.and_then(Format::of);
        let taken = self.take_batch(method, target, envelope, format, &mut incoming).await;
        let format = format.unwrap_or(Format::Json);
        let (status, body) = taken.map(|body| (StatusCode::OK, body)).unwrap_or_else(|rejection| {
            intake::discard(incoming);
            let (status, code) = rejection.codes();
            (status, format.failure(code, rejection.to_string()))
        });
        let mut response = Response::new(Either::Left(Full::new(Bytes::from(body))));
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(format.content_type()));
        if status == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
        }
        if status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(header::RETRY_AFTER, RETRY_AFTER);
        }
        response
    }

    /// Gives the body of the answer.
    async fn take_batch(
        &self,
        method: &Method,
        target: &Target<'_>,
        mut envelope: Envelope,
        format: Option<Format>,
        incoming: &mut Upload,
    ) -> Result<Vec<u8>, Rejection> {
        let gateway = self.gateway.clone();
        let (_, caller) =
            envelope.authenticate(&gateway.settings.keys, target.key).map_err(|_| Rejection::Key)?;
        let signal = target.path.trim_end_matches('/').strip_prefix("/otlp/v1/");
        let signal: Signal = signal.and_then(|name| name.parse().ok()).ok_or(Rejection::Path)?;
        if method != Method::POST {
            return Err(Rejection::Method);
        }
        let (format, encoding) = (format.ok_or(Rejection::ContentType)?, Encoding::of(&envelope.headers));
        if encoding == Encoding::Unsupported {
            return Err(Rejection::Encoding);
        }
        if (gateway.settings.room)() != Room::Free {
            return Err(Refusal::SpoolFull.into());
        }
        let intake = &self.gateway.telemetry.intake;
        let body = intake.receive(incoming).await?;
        let read = move || {
            let decoded = (encoding != Encoding::Identity).then(|| encoding.decode(&body, MAX_BODY_BYTES));
            let decoded = decoded.transpose().map_err(|error| match error {
                DecodeError::TooLarge => Refusal::TooLarge.into(),
                DecodeError::Unreadable => Rejection::Compression,
            })?;
            let received = gateway.telemetry.receiver.read(&Export {
                caller: &caller,
                origin: declared_origin(&caller, &envelope.headers),
                received_at: gateway.clock.now(),
                signal,
                format,
                body: decoded.as_deref().unwrap_or(&body),
            })?;
            gateway.record(received.records);
            Ok(format.success(signal, received.rejected))
        };
        intake.off_thread(read).await.unwrap_or(Err(Rejection::Stopping))
    }
}

impl Rejection {
    /// HTTP's status, and gRPC's code for the body. An exporter tries again only after the 503.
    fn codes(&self) -> (StatusCode, u64) {
        match self {
            Self::Key => (StatusCode::UNAUTHORIZED, 16),
            Self::Path => (StatusCode::NOT_FOUND, 5),
            Self::Method => (StatusCode::METHOD_NOT_ALLOWED, 12),
            Self::ContentType | Self::Encoding => (StatusCode::UNSUPPORTED_MEDIA_TYPE, 3),
            Self::Body(Refusal::TooLarge) | Self::Batch(Fault::TooManyItems) => {
                (StatusCode::PAYLOAD_TOO_LARGE, 8)
            }
            Self::Body(Refusal::BodyStalled | Refusal::SpoolFull) | Self::Stopping => {
                (StatusCode::SERVICE_UNAVAILABLE, 14)
            }
            Self::Compression | Self::Body(_) | Self::Batch(_) => (StatusCode::BAD_REQUEST, 3),
        }
    }
}
