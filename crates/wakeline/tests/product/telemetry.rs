//! OTLP over HTTP.

pub mod captures;
mod gen_ai;
mod protocol;

use serde_json::{Value, json};

use crate::support::*;

/// [`START`], in nanoseconds.
pub const NOW: u64 = 1_798_459_200_000_000_000;

pub fn attributes(object: Value) -> Value {
    fn any(value: &Value) -> Value {
        match value {
            Value::Array(values) => json!({"arrayValue": {"values": Vec::from_iter(values.iter().map(any))}}),
            Value::Bool(_) => json!({"boolValue": value}),
            Value::Number(_) => json!({"intValue": value}),
            _ => json!({"stringValue": value}),
        }
    }
    object.as_object().unwrap().iter().map(|(key, value)| json!({"key": key, "value": any(value)})).collect()
}

pub fn logs(service: &str, records: &[Value]) -> Value {
    let resource = json!({"attributes": attributes(json!({"service.name": service}))});
    json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}], "resource": resource}]})
}

pub fn traces(service: &str, spans: &[Value]) -> Value {
    let resource = json!({"attributes": attributes(json!({"service.name": service}))});
    json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]})
}

pub fn record(nanos: u64, fields: Value) -> Value {
    json!({"timeUnixNano": nanos.to_string(), "attributes": attributes(fields)})
}

/// It takes a second, and ends `id` seconds after [`NOW`].
pub fn span(id: u64, parent: u64, fields: Value) -> Value {
    json!({
        "traceId": "5b8efff798038103d269b633813fc60c", "spanId": format!("{id:016x}"), "parentSpanId": format!("{parent:016x}"),
        "startTimeUnixNano": NOW + (id - 1) * 1_000_000_000, "endTimeUnixNano": (NOW + id * 1_000_000_000).to_string(),
        "attributes": attributes(fields),
    })
}

/// Claude Code's record of a request that costs $0.00135 as `claude-sonnet-4-6`.
pub fn api_request(model: &str) -> Value {
    json!({
        "event.name": "api_request", "session.id": "s1", "model": model, "duration_ms": "1500",
        "input_tokens": "100", "cache_read_tokens": 1000, "cache_creation_tokens": 0, "output_tokens": "50",
    })
}

impl Gateway {
    pub fn otlp(&self, signal: &str, body: impl AsRef<[u8]>) -> Call {
        self.post(&format!("/otlp/v1/{signal}"), body).header("content-type", "application/json")
    }

    /// All of it must be taken.
    pub fn export(&self, batch: &Value) {
        let signal = if batch.get("resourceLogs").is_some() { "logs" } else { "traces" };
        let answer = self.otlp(signal, batch.to_string()).send();
        assert_eq!((answer.status(), answer.text()), (200, "{}"));
    }
}
