//! Anthropic Messages.

use super::{Protocol, alternating, message, named_event};
use crate::agent::{CLAUDE_CODE, session_id};
use crate::conversation::{Conversation, Step, call_id};
use crate::json::{Json, json};
use crate::reply::{EVENTS, Framing, TEXT_EVENTS, Usage, argument_pieces, text_pieces};
use crate::template::Slot;

const MODEL: &str = "claude-sonnet-4-5";
const PATH: &str = "/v1/messages";

pub const PROTOCOL: Protocol = Protocol {
    name: "messages",
    provider: ("anthropic", ""),
    agent: CLAUDE_CODE,
    headers: "anthropic-version: 2023-06-01\r\nauthorization: Bearer",
    path: PATH,
    question: |text| json!({ "model": MODEL, "messages": [(message(("user", text)))], "max_tokens": 256 }),
    answer: |words| response(vec![text(words)], json!("end_turn"), Usage::SMALL),
    stream_path: PATH,
    turn,
    events,
    framing: Framing::SSE,
};

fn turn(conversation: &Conversation) -> Json {
    let mark_last = |blocks: &mut Vec<Json>| {
        let last = blocks.pop();
        blocks.extend(last.map(cached));
    };
    let messages: Vec<_> =
        alternating(conversation, text, step, mark_last).into_iter().map(message).collect();
    json!({
        "model": MODEL,
        "messages": messages,
        "system": [(cached(text(&conversation.system)))],
        "tools": (conversation.tools_as(|tool| tool.label().and(json!({ "input_schema": (tool.schema.clone()) })))),
        "metadata": { "user_id": (format!("user_bench_account__session_{}", session_id())) },
        "max_tokens": 8192,
        "stream": true,
    })
}

fn step(step: &Step) -> [Json; 2] {
    let content = match step.is_image {
        true => json!([{
            "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": (&step.result) },
        }]),
        false => json!((&step.result)),
    };
    let result = json!({ "type": "tool_result", "tool_use_id": (&step.call_id), "content": content });
    [tool_use(&step.call_id, step.tool, step.arguments.clone()), result]
}

fn events(_: &Conversation) -> Vec<Vec<u8>> {
    let block = |name, index: usize, fields| named_event(name, json!({ "index": index }).and(fields));
    let start =
        |index, content: Json| block("content_block_start", index, json!({ "content_block": content }));
    let delta = |index, delta: Json| block("content_block_delta", index, json!({ "delta": delta }));
    let stop = |index| block("content_block_stop", index, json!({}));

    let opening = response(Vec::new(), json!(null), Usage { output: 1, ..Usage::TURN });
    let mut events = vec![named_event("message_start", json!({ "message": opening })), start(0, text(""))];
    events
        .extend(text_pieces(TEXT_EVENTS).map(|text| delta(0, json!({ "type": "text_delta", "text": text }))));
    events.extend([stop(0), start(1, tool_use(&call_id(Slot::MESSAGE), CLAUDE_CODE.tools[0], json!({})))]);
    let outcome = json!({
        "delta": { "stop_reason": "tool_use", "stop_sequence": null },
        "usage": { "output_tokens": (Usage::TURN.output) },
    });
    let end = [stop(1), named_event("message_delta", outcome), named_event("message_stop", json!({}))];
    for piece in argument_pieces(&CLAUDE_CODE, EVENTS - events.len() - end.len()) {
        events.push(delta(1, json!({ "type": "input_json_delta", "partial_json": piece })));
    }
    events.extend(end);
    events
}

fn response(content: Vec<Json>, stop_reason: Json, usage: Usage) -> Json {
    json!({
        "id": (format!("msg_{}", Slot::MESSAGE)), "type": "message", "role": "assistant", "model": MODEL,
        "content": content, "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {
            "input_tokens": (usage.fresh), "cache_creation_input_tokens": (usage.cache_write),
            "cache_read_input_tokens": (usage.cache_read), "output_tokens": (usage.output),
        },
    })
}

fn text(text: &str) -> Json {
    json!({ "type": "text", "text": text })
}

fn tool_use(id: &str, name: &str, input: Json) -> Json {
    json!({ "type": "tool_use", "id": id, "name": name, "input": input })
}

fn cached(block: Json) -> Json {
    block.and(json!({ "cache_control": { "type": "ephemeral" } }))
}
