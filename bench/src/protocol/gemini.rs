//! Gemini `generateContent`.

use super::{Protocol, alternating};
use crate::agent::GEMINI_CLI;
use crate::conversation::{Conversation, Step, call_id};
use crate::json::{Json, json};
use crate::reply::{EVENTS, Framing, Usage, call_arguments, text_pieces};
use crate::template::Slot;

pub const PROTOCOL: Protocol = Protocol {
    name: "gemini",
    provider: ("gemini", ""),
    agent: GEMINI_CLI,
    headers: "x-goog-api-key:",
    path: "/v1beta/models/gemini-2.5-pro:generateContent",
    question: |words| json!({ "contents": [(content(("user", vec![text(words)])))] }),
    answer: |words| response(text(words), stopped(), Usage::SMALL),
    stream_path: "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
    turn,
    events,
    framing: Framing::SSE,
};

fn turn(conversation: &Conversation) -> Json {
    // Caching is implicit, so there is nothing to mark.
    let contents: Vec<_> = alternating(conversation, text, step, |_| ()).into_iter().map(content).collect();
    let declarations = conversation
        .tools_as(|tool| tool.label().and(json!({ "parametersJsonSchema": (tool.schema.clone()) })));
    json!({
        "contents": contents,
        "systemInstruction": { "parts": [(text(&conversation.system))] },
        "tools": [{ "functionDeclarations": declarations }],
        "generationConfig": { "maxOutputTokens": 8192 },
    })
}

fn step(step: &Step) -> [Json; 2] {
    let result =
        json!({ "id": (&step.call_id), "name": (step.tool), "response": { "output": (&step.result) } });
    [function_call(&step.call_id, step.tool, step.arguments.clone()), json!({ "functionResponse": result })]
}

fn events(_: &Conversation) -> Vec<Vec<u8>> {
    // A call arrives whole, so all other events are text.
    let call = function_call(&call_id(Slot::MESSAGE), GEMINI_CLI.tools[0], call_arguments(&GEMINI_CLI));
    text_pieces(EVENTS - 1)
        .zip(1..)
        .map(|(piece, output)| response(text(&piece), json!({}), Usage { output, ..Usage::TURN }))
        .chain([response(call, stopped(), Usage::TURN)])
        .map(|chunk| format!("data: {chunk}\r\n\r\n").into())
        .collect()
}

fn response(part: Json, finish: Json, usage: Usage) -> Json {
    let mut counts = json!({
        "promptTokenCount": (usage.input()), "candidatesTokenCount": (usage.output), "totalTokenCount": (usage.total()),
    });
    // Gemini leaves out zeros.
    if usage.cache_read > 0 {
        counts = counts.and(json!({ "cachedContentTokenCount": (usage.cache_read) }));
    }
    json!({
        "candidates": [(json!({ "content": (content(("assistant", vec![part]))), "index": 0 }).and(finish))],
        "usageMetadata": counts, "modelVersion": "gemini-2.5-pro", "responseId": (Slot::MESSAGE.to_string()),
    })
}

fn content((role, parts): (&str, Vec<Json>)) -> Json {
    json!({ "parts": parts, "role": (if role == "assistant" { "model" } else { role }) })
}

fn stopped() -> Json {
    json!({ "finishReason": "STOP" })
}

fn text(text: &str) -> Json {
    json!({ "text": text })
}

fn function_call(id: &str, name: &str, args: Json) -> Json {
    json!({ "functionCall": { "id": id, "name": name, "args": args } })
}
