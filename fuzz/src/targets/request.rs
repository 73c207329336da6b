//! A conversation: headers, and then each request with its response. What the observer remembers changes no
//! fact, and an edited body differs only where it should.

use std::sync::LazyLock;

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use serde_json::{Map, Value};
use wakeline_core::{Block, Limit, Operation, Record};
use wakeline_observe::{BedrockBridge, Edits, Ending, Observer, billing_of_credential};

use super::response::OPERATIONS;
use crate::input::{Input, seed};
use crate::samples::{self, items, text};
use crate::{Target, facts};

pub static TARGET: Target = Target {
    name: "request",
    sources: &[
        "observe/src/agent",
        "observe/src/headers.rs",
        "observe/src/prompt",
        "observe/src/prompt.rs",
        "observe/src/protocol",
    ],
    seeds,
    check,
    mebibytes: 32,
};

fn seeds() -> Vec<Vec<u8>> {
    let of_turns = |turns: &[Value]| {
        let operation =
            OPERATIONS.iter().position(|operation| *operation == samples::operation(&turns[0]))?;
        let headers = turns[0]["headers"].as_object()?.iter();
        let headers = headers.map(|(name, value)| format!("{name}:{}\n", text(value))).collect();
        let both = |turn: &Value| [samples::shrunk(text(&turn["body"])), text(&turn["response"]).into()];
        Some(seed(&[operation], [headers].into_iter().chain(turns.iter().flat_map(both))))
    };
    let of_run = |run: Value| items(&run["exchanges"]).chunks(2).filter_map(of_turns).collect::<Vec<_>>();
    let converse = r#"{"system":[{"text":"a"},{"cachePoint":{"type":"default"}}],"toolConfig":{"tools":[{"toolSpec":
        {"name":"t"}}]},"messages":[{"role":"user","content":[{"toolResult":{"toolUseId":"1","content":[]}}]}]}"#;
    samples::runs("captures").flat_map(of_run).chain([seed(&[4], ["", converse, ""])]).collect()
}

fn check(mut input: Input<'_>) {
    static OBSERVERS: LazyLock<[Observer; 2]> = LazyLock::new(Default::default);
    let ([warm, cold], operation, mut parts) = (&*OBSERVERS, input.pick(&OPERATIONS), input.parts());
    let headers = header_map(parts.next().unwrap_or_default());
    billing_of_credential(&headers);
    let (parts, mut records) = (parts.map(facts::marked).collect::<Vec<_>>(), Vec::new());
    warm.forget();
    for (turn, [body, response]) in parts.as_chunks().0.iter().take(16).enumerate() {
        cold.forget();
        let [(record, new, edits), (cold_record, all, _)] = [warm, cold].map(|observer| {
            let mut begun = observer.begin(facts::arrival(turn, operation, &headers, body));
            let at = begun.exchange.request().started_at;
            begun.exchange.start_attempt(facts::served(operation), at);
            begun.exchange.respond(StatusCode::OK, &headers);
            begun.exchange.feed(response, || at);
            (begun.exchange.finish(Ending::Complete, at), begun.new_blocks, begun.edits)
        });
        assert_eq!(record, cold_record);
        assert!(blocks(&new).iter().all(|block| blocks(&all).contains(block)));
        if let Ok(members) = serde_json::from_slice(body) {
            assert!(
                matches!(&record, Record::Request(it) if !it.0.limits.contains(Limit::RequestUnreadable))
            );
            assert_edits(body, &members, &edits, operation);
        } else {
            _ = (edits.apply(body, Some("other")), BedrockBridge::count_body(body, &headers));
        }
        records.extend(new.into_iter().chain([record]));
    }
    facts::assert_sound(&records);
}

fn assert_edits(body: &[u8], members: &Map<String, Value>, edits: &Edits, operation: Operation) {
    let parsed = |body: Vec<u8>| serde_json::from_slice::<Map<String, Value>>(&body).unwrap();
    let assert_same_but = |mut edited: Map<String, Value>, names: [&str; 3]| {
        let mut original = members.clone();
        names.iter().for_each(|name| drop((edited.remove(*name), original.remove(*name))));
        assert_eq!(edited, original);
    };
    assert_eq!(edits.model(), members.get("model").and_then(Value::as_str));
    assert!(edits.apply(body, None).is_none() || operation == Operation::Chat);
    if let Some(edited) = edits.apply(body, Some("\"other\"")).map(parsed) {
        assert!(edits.model().is_none() || edited["model"] == "\"other\"");
        assert!(!edits.adds_usage_chunk() || edited["stream_options"]["include_usage"] == true);
        assert_same_but(edited, ["model", "stream_options", "model"]);
    }
    let bridged = parsed(BedrockBridge::invoke_body(body, &HeaderMap::new(), &[]).unwrap());
    assert_same_but(bridged, ["model", "stream", "anthropic_version"]);
}

fn blocks(record: &Option<Record>) -> &[Block] {
    if let Some(Record::Blocks { blocks, .. }) = record { blocks } else { &[] }
}

/// Of lines such as `name:value`.
pub fn header_map(lines: &[u8]) -> HeaderMap {
    let header = |line: &[u8]| {
        let mut halves = line.splitn(2, |byte| *byte == b':');
        HeaderName::from_bytes(halves.next()?).ok().zip(HeaderValue::from_bytes(halves.next()?).ok())
    };
    lines.split(|byte| *byte == b'\n').filter_map(header).collect()
}
