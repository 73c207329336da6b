//! OpenAI Chat Completions.

use super::{BEARER, Protocol, message};
use crate::agent::CLAUDE_CODE;
use crate::conversation::{Conversation, call_id};
use crate::json::{Json, json};
use crate::reply::{EVENTS, Framing, TEXT_EVENTS, Usage, argument_pieces, text_pieces};
use crate::template::Slot;

const MODEL: &str = "gpt-4o";
const PATH: &str = "/v1/chat/completions";

pub const PROTOCOL: Protocol = Protocol {
    name: "chat",
    provider: ("openai", "/v1"),
    agent: CLAUDE_CODE,
    headers: BEARER,
    path: PATH,
    question: |text| json!({ "model": MODEL, "messages": [(message(("user", text)))], "max_tokens": 256 }),
    answer,
    stream_path: PATH,
    turn,
    events,
    framing: Framing::SSE,
};

fn answer(text: &str) -> Json {
    let choice = json!({ "index": 0, "message": (message(("assistant", text))), "finish_reason": "stop" });
    completion("chat.completion", vec![choice]).and(usage(Usage::SMALL))
}

fn turn(conversation: &Conversation) -> Json {
    let mut messages = vec![message(("system", &conversation.system)), message(("user", &conversation.task))];
    for step in &conversation.steps {
        let call = tool_call(&step.call_id, step.tool, step.arguments.to_string());
        messages.push(message(("assistant", &step.text)).and(json!({ "tool_calls": [call] })));
        messages.push(json!({ "role": "tool", "tool_call_id": (&step.call_id), "content": (&step.result) }));
    }
    messages.extend(conversation.prompt.iter().map(|prompt| message(("user", prompt))));
    json!({
        "model": MODEL, "messages": messages, "max_tokens": 8192,
        "stream": true, "stream_options": { "include_usage": true },
        "tools": (conversation.tools_as(|tool| json!({ "type": "function", "function": (tool.function()) }))),
    })
}

fn events(_: &Conversation) -> Vec<Vec<u8>> {
    let chunk = |choices| completion("chat.completion.chunk", choices);
    let choice = |delta: Json, finish: Json| {
        chunk(vec![json!({ "index": 0, "delta": delta, "finish_reason": finish })])
    };
    let delta = |delta| choice(delta, json!(null));
    let call = |fields| delta(json!({ "tool_calls": [(json!({ "index": 0 }).and(fields))] }));

    let mut chunks = vec![delta(message(("assistant", "")))];
    chunks.extend(text_pieces(TEXT_EVENTS).map(|text| delta(json!({ "content": text }))));
    chunks.push(call(tool_call(&call_id(Slot::MESSAGE), CLAUDE_CODE.tools[0], String::new())));
    let end = [choice(json!({}), json!("tool_calls")), chunk(Vec::new()).and(usage(Usage::TURN))];
    let pieces = argument_pieces(&CLAUDE_CODE, EVENTS - chunks.len() - end.len() - 1);
    chunks.extend(pieces.map(|piece| call(json!({ "function": { "arguments": piece } }))).chain(end));
    let data = chunks.iter().map(Json::to_string).chain(["[DONE]".into()]);
    data.map(|data| format!("data: {data}\n\n").into()).collect()
}

fn completion(object: &str, choices: Vec<Json>) -> Json {
    let id = format!("chatcmpl-{}", Slot::MESSAGE);
    json!({ "id": id, "object": object, "created": 1_760_000_000, "model": MODEL, "choices": choices })
}

fn tool_call(id: &str, name: &str, arguments: String) -> Json {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}

fn usage(usage: Usage) -> Json {
    json!({ "usage": {
        "prompt_tokens": (usage.input()), "completion_tokens": (usage.output), "total_tokens": (usage.total()),
        "prompt_tokens_details": { "cached_tokens": (usage.cache_read) },
        "completion_tokens_details": { "reasoning_tokens": 0 },
    } })
}
