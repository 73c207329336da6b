//! OTLP batches. Each tells of new sessions of ten requests that ended an hour ago, so the worker reports on them.

use std::time::{Duration, SystemTime};

use super::{REQUEST_LOGS, Script};
use crate::json::{Json, json};
use crate::protocol::BEARER;
use crate::reply::{Framing, Reply, Usage};
use crate::template::{Slot, Template};

const MODEL: &str = "claude-sonnet-4-5";

/// Claude Code's log records, as JSON.
pub fn logs(requests: usize) -> Script {
    let text = |key: &str, text: &str| json!({ "key": key, "value": { "stringValue": text } });
    let count = |key: &str, count: usize| json!({ "key": key, "value": { "intValue": count } });
    let record = |index: usize| {
        let attributes = vec![
            text("user.id", &"0".repeat(64)),
            text("session.id", &session(index)),
            text("event.name", "api_request"),
            count("event.sequence", index),
            text("model", MODEL),
            count("input_tokens", Usage::TURN.fresh),
            count("output_tokens", Usage::TURN.output + index),
            count("cache_read_tokens", Usage::TURN.cache_read),
            count("cache_creation_tokens", Usage::TURN.cache_write),
            count("duration_ms", 900),
            text("request_id", &format!("req_{}{index}", Slot::MESSAGE)),
            text("query_source", "repl_main_thread"),
        ];
        let body = json!({ "stringValue": "claude_code.api_request" });
        json!({ "timeUnixNano": (ended_nanos(index).to_string()), "body": body, "attributes": attributes })
    };
    let batch = json!({ "resourceLogs": [{
        "resource": { "attributes": [(text("service.name", "claude-code"))] },
        "scopeLogs": [{ "logRecords": (Json::Array((0..requests).map(record).collect())) }],
    }] });
    script("/otlp/v1/logs", requests, batch.to_string().into(), "{}")
}

/// Spans in the GenAI conventions, as protobuf. The numbers are the fields' in OTLP's `.proto` files.
pub fn spans(requests: usize) -> Script {
    let attribute = |key: &str, value: Vec<u8>| [field(1, key), field(2, value)].concat();
    let text = |key, text: &str| attribute(key, field(1, text));
    let count = |key, count: usize| attribute(key, [varint(3 << 3), varint(count)].concat());
    let time = |number: usize, nanos: u64| [&varint(number << 3 | 1)[..], &nanos.to_le_bytes()].concat();
    let span = |index: usize| {
        let attributes = [
            text("gen_ai.operation.name", "chat"),
            text("gen_ai.provider.name", "anthropic"),
            text("gen_ai.conversation.id", &session(index)),
            text("gen_ai.request.model", MODEL),
            text("gen_ai.response.id", &format!("msg_{}{index}", Slot::MESSAGE)),
            count("gen_ai.usage.input_tokens", Usage::TURN.input()),
            count("gen_ai.usage.cache_read.input_tokens", Usage::TURN.cache_read),
            count("gen_ai.usage.output_tokens", Usage::TURN.output + index),
        ];
        let ids = [field(1, format!("{}0000", Slot::MESSAGE)), field(2, (1 + index as u64).to_be_bytes())];
        let rest = [field(5, "chat"), time(7, ended_nanos(index) - 900_000_000), time(8, ended_nanos(index))];
        field(2, [ids.concat(), rest.concat(), attributes.map(|each| field(9, each)).concat()].concat())
    };
    let resource = field(1, field(1, text("service.name", "triage")));
    let batch = field(1, [resource, field(2, Vec::from_iter((0..requests).flat_map(span)))].concat());
    Script { content_type: "application/x-protobuf", ..script("/otlp/v1/traces", requests, batch, "") }
}

fn script(path: &str, requests: usize, batch: Vec<u8>, success: &str) -> Script {
    let reply = Reply::stream(Framing::JSON, vec![success.into()], None);
    let script = Script::new(path, BEARER.into(), vec![Template::new(batch)], reply);
    Script { turns_per_session: Some(1), stored: (REQUEST_LOGS, requests), ..script }
}

fn session(index: usize) -> String {
    format!("{}-{}", Slot::SESSION, index / 10)
}

#[expect(clippy::disallowed_methods, reason = "the server under test has the real clock")]
fn ended_nanos(index: usize) -> u64 {
    let ended = SystemTime::now() - Duration::from_hours(1) + Duration::from_secs(index as u64 % 10);
    ended.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

/// One whose length comes first.
fn field(number: usize, value: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(number << 3 | 2), &varint(value.as_ref().len()), value.as_ref()].concat()
}

fn varint(number: usize) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], varint(number >> 7)].concat() }
}
