//! The frames of an AWS event stream.

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

fn frame(kind: &str, name: &str, payload: &str) -> Vec<u8> {
    let header = |name: String, value: &str| Header::new(name, HeaderValue::String(value.to_owned().into()));
    let message = Message::new(payload.to_owned())
        .add_header(header(":message-type".into(), kind))
        .add_header(header(format!(":{kind}-type"), name));
    let mut bytes = Vec::new();
    write_message_to(&message, &mut bytes).unwrap();
    bytes
}

pub fn aws_event(name: &str, payload: &str) -> Vec<u8> {
    frame("event", name, payload)
}

pub fn aws_exception(name: &str, message: &str) -> Vec<u8> {
    frame("exception", name, &json!({"message": message}).to_string())
}

/// A model's own events, as InvokeModel streams them.
pub fn invoke_chunks<'a>(events: impl IntoIterator<Item = &'a str>) -> Vec<Vec<u8>> {
    let chunk = |event| json!({"bytes": BASE64_STANDARD.encode(event), "p": "abc"}).to_string();
    events.into_iter().map(|event| aws_event("chunk", &chunk(event))).collect()
}
