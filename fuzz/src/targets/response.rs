//! Each protocol's responses, in each framing and encoding. How the bytes are cut into chunks changes neither
//! the facts nor what is relayed.

use std::io::Write;
use std::sync::LazyLock;

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use serde_json::{Value, json};
use wakeline_core::Operation::{self, *};
use wakeline_core::Record;
use wakeline_observe::{BedrockBridge, BedrockEvents, Ending, Observer, UsageFilter};

use super::request::header_map;
use crate::Target;
use crate::facts::{self, NOW};
use crate::input::{Input, seed};
use crate::samples::{self, items, text};

pub static TARGET: Target = Target {
    name: "response",
    sources: &["observe/src/protocol", "observe/src/response", "observe/src/bedrock_bridge.rs"],
    seeds,
    check,
    // A few compressed bytes can be a message of 64 MiB, whose buffer is counted together with its larger copy.
    mebibytes: 256,
};

pub const OPERATIONS: [Operation; 8] =
    [Messages, Chat, Responses, GenerateContent, Converse, Invoke, Compact, Retrieve];

#[derive(Clone, Copy)]
enum Form {
    Plain,
    /// Each part is an event's name, a space and its data. No mutation would get a frame's checksums right.
    AwsFrames,
    Gzipped,
    /// It only claims to be in this encoding.
    Claiming(&'static str),
}

const FORMS: [Form; 7] = [
    Form::Plain,
    Form::AwsFrames,
    Form::Gzipped,
    Form::Claiming("br"),
    Form::Claiming("zstd"),
    Form::Claiming("gzip"),
    Form::Claiming("deflate"),
];

fn seeds() -> Vec<Vec<u8>> {
    let of_case = |case: Value| {
        let protocols =
            ["anthropic_messages", "openai_chat", "openai_responses", "gemini", "bedrock_converse"];
        let operation = protocols.iter().position(|name| case["protocol"] == *name).unwrap();
        let response = text(&case["response"]);
        seed(&[operation, 0, 0, 6], [BASE64_STANDARD.decode(response).unwrap_or_else(|_| response.into())])
    };
    let of_exchange = |exchange: &Value| {
        let operation = OPERATIONS.iter().position(|operation| *operation == samples::operation(exchange))?;
        Some(seed(&[operation, 0, 0, 40], [text(&exchange["response"])]))
    };
    let of_run = |run: Value| items(&run["exchanges"]).iter().filter_map(of_exchange).collect::<Vec<_>>();
    let converse = [
        r#"contentBlockStart {"contentBlockIndex":1,"start":{"toolUse":{"toolUseId":"t","name":"Read"}}}"#,
        r#"contentBlockDelta {"contentBlockIndex":1,"delta":{"toolUse":{"input":"{}"}}}"#,
        r#"messageStop {"stopReason":"tool_use"}"#,
        r#"metadata {"usage":{"inputTokens":9,"outputTokens":2,"cacheDetails":[{"ttl":"1h","inputTokens":3}]}}"#,
    ];
    let invoke = [
        r#"chunk {"type":"message_start","message":{"id":"m","usage":{"input_tokens":9}}}"#,
        r#"chunk {"type":"message_stop","amazon-bedrock-invocationMetrics":{"inputTokenCount":9}}"#,
        r#"throttlingException {"message":"Busy."}"#,
    ];
    let compressed = zstd::encode_all(&br#"{"content":[]}"#[..], 1).unwrap();
    let own = [
        seed(&[4, 1, 0, 6], converse),
        seed(&[5, 1, 0, 6], invoke),
        seed(&[0, 3, 0, 6], [b"\x8b\x00\x80{}\x03"]),
        seed(&[0, 4, 0, 6], [compressed]),
    ];
    let cases = samples::usage_cases().into_iter().map(of_case);
    cases.chain(samples::runs("captures").flat_map(of_run)).chain(own).collect()
}

fn check(mut input: Input<'_>) {
    let (operation, form) = (input.pick(&OPERATIONS), input.pick(&FORMS));
    let (ending, size) = (input.pick(&[Ending::Complete, Ending::Broken, Ending::ClientLeft]), input.size());
    let read =
        |encoding: &str, bytes: &[u8], size: usize| read(operation, encoding, bytes.chunks(size), ending);
    let bytes = match form {
        Form::Claiming(encoding) => return facts::assert_sound(&[read(encoding, input.rest(), size)]),
        Form::AwsFrames => input.parts().flat_map(|part| frame(&facts::marked(part))).collect(),
        Form::Plain | Form::Gzipped => facts::marked(input.rest()),
    };
    let whole = read("identity", &bytes, usize::MAX);
    if let Form::Gzipped = form {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&bytes).unwrap();
        assert_eq!(read("gzip", &encoder.finish().unwrap(), size), whole);
    } else {
        assert_eq!(read("identity", &bytes, size), whole);
        assert_relayed(&bytes, size);
    }
    facts::assert_sound(&[whole]);
}

fn read<'a>(
    operation: Operation,
    encoding: &str,
    chunks: impl Iterator<Item = &'a [u8]>,
    end: Ending,
) -> Record {
    static OBSERVER: LazyLock<Observer> = LazyLock::new(Observer::default);
    let headers = header_map(format!("user-agent:claude-cli/2\ncontent-encoding:{encoding}").as_bytes());
    let body = br#"{"model":"claude-sonnet-4-6"}"#;
    let mut exchange = OBSERVER.begin(facts::arrival(0, operation, &headers, body)).exchange;
    exchange.start_attempt(facts::served(operation), NOW);
    exchange.respond(StatusCode::OK, &headers);
    chunks.for_each(|chunk| exchange.feed(chunk, || NOW));
    let mut record = exchange.finish(end, NOW);
    if let Record::Request(facts) = &mut record {
        (facts.1.response_bytes, facts.1.first_byte_ms) = (0, None);
    }
    record
}

/// Of the two rewriters, one may only drop an event that has usage, and the other writes nothing but events.
fn assert_relayed(bytes: &[u8], size: usize) {
    let [filtered, bridged] = rewritten(bytes, usize::MAX);
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
    assert!(filtered.split_inclusive(|byte| *byte == b'\n').all(|kept| lines.any(|line| line == kept)));
    assert!(
        filtered == bytes || bytes.contains(&b'\\') || String::from_utf8_lossy(bytes).contains("\"usage\"")
    );
    let is_field =
        |line: &[u8]| line.is_empty() || line.starts_with(b"event: ") || line.starts_with(b"data: ");
    assert!(bridged.split(|byte| b"\r\n".contains(byte)).all(is_field));
    assert_eq!(rewritten(bytes, size), [filtered, bridged]);
    BedrockBridge::count_answer(bytes);
}

fn rewritten(bytes: &[u8], size: usize) -> [Vec<u8>; 2] {
    let (mut filter, mut bridge) = (UsageFilter::default(), BedrockEvents::default());
    let passed: Vec<_> = bytes.chunks(size).map(|chunk| filter.pass(chunk)).collect();
    let bridged: Vec<_> = bytes.chunks(size).map(|chunk| bridge.pass(chunk)).collect();
    [[passed.concat(), filter.finish()].concat(), bridged.concat()]
}

fn frame(event: &[u8]) -> Vec<u8> {
    let mut halves = event.splitn(2, |byte| *byte == b' ');
    let (name, data) = (String::from_utf8_lossy(halves.next().unwrap()), halves.next().unwrap_or_default());
    let wrapped = || json!({"bytes": BASE64_STANDARD.encode(data)}).to_string().into();
    let payload: Vec<u8> = if name == "chunk" { wrapped() } else { data.into() };
    let kind = if name.ends_with("Exception") { ":exception-type" } else { ":event-type" };
    let (header, mut bytes) = (Header::new(kind, HeaderValue::String(name.into_owned().into())), Vec::new());
    // A name can be too long for a header.
    _ = write_message_to(&Message::new(payload).add_header(header), &mut bytes);
    bytes
}
