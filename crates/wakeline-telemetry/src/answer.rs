//! The bodies of answers, as OTLP/HTTP has them: in the encoding of the request.

use prost::Message;
use serde_json::json;

use crate::{Format, Signal};

const WHY_REJECTED: &str =
    "Their time is missing, before 2020, or more than a day ahead of Wakeline's clock.";

/// `google.rpc.Status`, and also each signal's `PartialSuccess`, whose two fields are encoded alike.
#[derive(Message)]
struct Remark {
    #[prost(uint64, tag = "1")]
    number: u64,
    #[prost(string, tag = "2")]
    message: String,
}

#[derive(Message)]
struct Response {
    #[prost(message, optional, tag = "1")]
    partial_success: Option<Remark>,
}

impl Format {
    pub fn of(content_type: &str) -> Option<Self> {
        match content_type.split(';').next()?.trim().to_ascii_lowercase().as_str() {
            "application/x-protobuf" | "application/protobuf" => Some(Self::Protobuf),
            "application/json" => Some(Self::Json),
            _ => None,
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
        }
    }

    pub fn success(self, signal: Signal, rejected: u64) -> Vec<u8> {
        let count = if signal == Signal::Logs { "rejectedLogRecords" } else { "rejectedSpans" };
        match self {
            Self::Protobuf => {
                let remark = Remark { number: rejected, message: WHY_REJECTED.into() };
                Response { partial_success: (rejected > 0).then_some(remark) }.encode_to_vec()
            }
            Self::Json if rejected == 0 => "{}".into(),
            Self::Json => {
                let remark = json!({count: rejected.to_string(), "errorMessage": WHY_REJECTED});
                json!({"partialSuccess": remark}).to_string().into()
            }
        }
    }

    /// `code` is gRPC's.
    pub fn failure(self, code: u64, message: String) -> Vec<u8> {
        match self {
            Self::Protobuf => Remark { number: code, message }.encode_to_vec(),
            Self::Json => json!({"code": code, "message": message}).to_string().into(),
        }
    }
}
