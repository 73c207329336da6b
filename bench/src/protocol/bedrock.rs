//! Bedrock Converse, which streams in the binary AWS event-stream framing.

use super::{BEARER, Protocol, alternating, message};
use crate::agent::CLAUDE_CODE;
use crate::conversation::{Conversation, Step, Tool, call_id};
use crate::json::{Json, json};
use crate::reply::{EVENTS, Framing, TEXT_EVENTS, Usage, argument_pieces, text_pieces};
use crate::template::Slot;

pub const PROTOCOL: Protocol = Protocol {
    name: "bedrock",
    provider: ("bedrock", ""),
    agent: CLAUDE_CODE,
    headers: BEARER,
    path: "/model/us.anthropic.claude-sonnet-4-6/converse",
    question: |words| json!({ "messages": [(message(("user", vec![text(words)])))] }),
    answer,
    stream_path: "/model/us.anthropic.claude-sonnet-4-6/converse-stream",
    turn,
    events,
    framing: Framing { content_type: "application/vnd.amazon.eventstream", seal },
};

fn answer(words: &str) -> Json {
    let message = message(("assistant", vec![text(words)]));
    json!({ "output": { "message": message }, "stopReason": "end_turn" }).and(metadata(Usage::SMALL))
}

fn turn(conversation: &Conversation) -> Json {
    let messages = alternating(conversation, text, step, |blocks| blocks.push(cache_point()));
    let spec = |tool: &Tool| tool.label().and(json!({ "inputSchema": { "json": (tool.schema.clone()) } }));
    json!({
        "messages": (messages.into_iter().map(message).collect::<Vec<_>>()),
        "system": [(text(&conversation.system)), (cache_point())],
        "inferenceConfig": { "maxTokens": 8192 },
        "toolConfig": { "tools": (conversation.tools_as(|tool| json!({ "toolSpec": (spec(tool)) }))) },
    })
}

fn step(step: &Step) -> [Json; 2] {
    let id = &step.call_id;
    [
        json!({ "toolUse": { "toolUseId": id, "name": (step.tool), "input": (step.arguments.clone()) } }),
        json!({ "toolResult": { "toolUseId": id, "content": [(text(&step.result))] } }),
    ]
}

fn events(_: &Conversation) -> Vec<Vec<u8>> {
    let block = |name, index: usize, fields| frame(name, json!({ "contentBlockIndex": index }).and(fields));
    let delta = |index, delta: Json| block("contentBlockDelta", index, json!({ "delta": delta }));
    let stop = |index| block("contentBlockStop", index, json!({}));
    let call = json!({ "toolUseId": (call_id(Slot::MESSAGE)), "name": (CLAUDE_CODE.tools[0]) });

    let mut events = vec![frame("messageStart", json!({ "role": "assistant" }))];
    events.extend(text_pieces(TEXT_EVENTS).map(|piece| delta(0, text(&piece))));
    events.extend([stop(0), block("contentBlockStart", 1, json!({ "start": { "toolUse": call } }))]);
    let end = [
        stop(1),
        frame("messageStop", json!({ "stopReason": "tool_use" })),
        frame("metadata", metadata(Usage::TURN)),
    ];
    let pieces = argument_pieces(&CLAUDE_CODE, EVENTS - events.len() - end.len());
    events.extend(pieces.map(|piece| delta(1, json!({ "toolUse": { "input": piece } }))).chain(end));
    events
}

fn metadata(usage: Usage) -> Json {
    let usage = json!({
        "inputTokens": (usage.fresh), "outputTokens": (usage.output), "totalTokens": (usage.total()),
        "cacheReadInputTokens": (usage.cache_read), "cacheWriteInputTokens": (usage.cache_write),
    });
    json!({ "usage": usage, "metrics": { "latencyMs": 1500 } })
}

fn text(text: &str) -> Json {
    json!({ "text": text })
}

fn cache_point() -> Json {
    json!({ "cachePoint": { "type": "default" } })
}

/// Two lengths and their checksum, the headers, the payload, and a checksum of it all.
fn frame(event: &str, payload: Json) -> Vec<u8> {
    const STRING: u8 = 7;
    let mut headers = Vec::new();
    for (name, value) in
        [(":event-type", event), (":content-type", "application/json"), (":message-type", "event")]
    {
        let length = (value.len() as u16).to_be_bytes();
        headers.extend([&[name.len() as u8], name.as_bytes(), &[STRING], &length, value.as_bytes()].concat());
    }
    // Bedrock pads every payload.
    let payload = payload.and(json!({ "p": "abcdefghijklmnopqrstuvwxyzABCDEF" })).to_string();
    let lengths =
        [16 + headers.len() + payload.len(), headers.len()].map(|n| (n as u32).to_be_bytes()).concat();
    let checksum = crc32fast::hash(&lengths).to_be_bytes();
    let mut frame = [&lengths, &checksum[..], &headers, payload.as_bytes(), &[0; 4]].concat();
    seal(&mut frame);
    frame
}

fn seal(frame: &mut [u8]) {
    if let Some((covered, checksum)) = frame.split_last_chunk_mut() {
        *checksum = crc32fast::hash(covered).to_be_bytes();
    }
}
