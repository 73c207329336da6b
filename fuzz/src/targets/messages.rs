//! WebSocket messages and MCP. Each request that was sent ends as one record, whatever comes back.

use std::collections::HashSet;
use std::sync::LazyLock;

use http::StatusCode;
use serde_json::Value;
use wakeline_core::{Operation, Record, RequestId};
use wakeline_observe::{Ending, Json, McpExchange, Observer, Socket};

use super::request::header_map;
use crate::Target;
use crate::facts::{self, NOW};
use crate::input::{Input, seed};
use crate::samples::{self, items, text};

pub static TARGET: Target = Target {
    name: "messages",
    sources: &["observe/src/socket.rs", "observe/src/mcp.rs", "observe/src/protocol/responses.rs"],
    seeds,
    check: |mut input| input.pick(&[socket as fn(Input<'_>), mcp])(input),
    mebibytes: 32,
};

fn seeds() -> Vec<Vec<u8>> {
    let frames = |exchange: &Value| {
        let events = text(&exchange["response"]).lines().filter_map(|line| line.strip_prefix("data: "));
        events
            .fold(format!(">{}\n", samples::shrunk(text(&exchange["body"]))), |all, event| all + event + "\n")
    };
    let of_run = |run: Value| {
        let on_socket: Vec<_> =
            items(&run["exchanges"]).iter().filter(|it| it["method"] == "WS").map(frames).collect();
        on_socket.windows(2).map(|pair| seed(&[0], [pair.concat()])).collect::<Vec<_>>()
    };
    let create = r#">{"type":"response.create","model":"gpt-5.4","stream_id":"lane-1","input":"a"}"#;
    let error = r#"{"type":"error","status":429,"stream_id":"lane-1","error":{"code":"busy"}}"#;
    let steered = samples::usage_cases().into_iter().filter(|case| case["content_type"] == "websocket");
    let steered =
        steered.map(|case| seed(&[0], [[create, text(&case["response"]), create, error, ""].join("\n")]));
    let batch = r#"[{"id":1,"method":"tools/call","params":{"name":"a","arguments":{"text":"b"}}},
        {"id":"two","method":"tools/call","params":{"name":"b","_meta":{"callId":"c","x-codex-turn-metadata":{}}}}]"#;
    let answers = [
        r#"[{"id":"two","error":{"code":1}},{"id":1,"result":{"content":[{"text":"é"}]}}]"#,
        "id: 0\r\n\r\ndata: {\"id\":\"two\",\r\ndata: \"result\":{\"isError\":true}}\r\n\r\ndata: {\"id\":1,\"result\":{}}",
    ];
    let headers = "user-agent:codex/1\nmcp-method:tools/call\nmcp-name:=?base64?YQ==?=";
    let calls = answers.map(|answer| seed(&[1, 3, 0], [headers, batch, answer]));
    samples::runs("captures").flat_map(of_run).chain(steered).chain(calls).collect()
}

/// A line is a frame: the client's after a `>`, and else the server's.
fn socket(input: Input<'_>) {
    static OBSERVER: LazyLock<Observer> = LazyLock::new(Observer::default);
    OBSERVER.forget();
    let (headers, lines) = (header_map(b"user-agent:codex/1"), facts::marked(input.rest()));
    let (mut socket, mut records, mut sent) =
        (Socket::new(facts::served(Operation::Responses)), Vec::new(), Vec::new());
    for (turn, line) in lines.split(|byte| *byte == b'\n').enumerate() {
        let frame = line.strip_prefix(b">");
        let arrival = facts::arrival(turn, Operation::Responses, &headers, frame.unwrap_or_default());
        if let Some(frame) = frame {
            let [kind, generate] = Json::new(frame).fields(["type", "generate"]);
            sent.extend((kind.is("response.create") && !generate.is_set()).then_some(arrival.id));
            records.extend(socket.client_frame(&OBSERVER, arrival));
        } else {
            records.extend(socket.server_frame(line, |_| arrival.id, || arrival.at));
        }
    }
    records.extend(socket.close(Ending::Broken, NOW));
    let mut recorded = HashSet::new();
    for record in &records {
        assert!(
            !matches!(record, Record::Request(facts) if !recorded.insert(facts.0.id)),
            "one counts twice"
        );
    }
    assert!(socket.is_idle() && sent.iter().all(|id| recorded.contains(id)), "a request is lost");
    facts::assert_sound(&records);
}

/// The parts are headers, a request and its answer.
fn mcp(mut input: Input<'_>) {
    use wakeline_core::Inspection::{Full, HeadersOnly};
    let (size, inspection) = (input.size(), input.pick(&[Full, HeadersOnly]));
    let (caller, mut parts) = (wakeline_core::Caller { inspection, ..facts::CALLER.clone() }, input.parts());
    let headers = header_map(parts.next().unwrap_or_default());
    let [request, answer] = [(); 2].map(|()| facts::marked(parts.next().unwrap_or_default()));
    let calls = |size: usize| {
        let arrival = wakeline_observe::Arrival {
            caller: &caller,
            ..facts::arrival(0, Operation::Other, &headers, &request)
        };
        let Some(mut exchange) = McpExchange::begin(&arrival, &"server".into(), RequestId::default) else {
            return Vec::new();
        };
        exchange.respond(StatusCode::OK, &http::HeaderMap::new());
        answer.chunks(size).for_each(|chunk| exchange.feed(chunk, || NOW));
        exchange.finish(Ending::Complete, NOW)
    };
    let whole = calls(usize::MAX);
    assert_eq!(calls(size), whole);
    facts::assert_sound(&whole);
}
