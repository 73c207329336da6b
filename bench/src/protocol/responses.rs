//! OpenAI Responses.

use super::{BEARER, Protocol, message, named_event};
use crate::agent::{CODEX, session_id};
use crate::conversation::{Conversation, call_id};
use crate::json::{Json, json};
use crate::reply::{EVENTS, Framing, TEXT_EVENTS, Usage, argument_pieces, call_arguments, text_pieces};
use crate::template::Slot;

const MODEL: &str = "gpt-5.5";
const PATH: &str = "/v1/responses";

pub const PROTOCOL: Protocol = Protocol {
    name: "responses",
    provider: ("openai", "/v1"),
    agent: CODEX,
    headers: BEARER,
    path: PATH,
    question: |text| json!({ "model": MODEL, "input": [(user(text))], "max_output_tokens": 256 }),
    answer: |text| response("completed", vec![assistant(text)]).and(usage(Usage::SMALL)),
    stream_path: PATH,
    turn,
    events,
    framing: Framing::SSE,
};

fn turn(conversation: &Conversation) -> Json {
    let mut input = vec![user(&conversation.task)];
    for step in &conversation.steps {
        input.extend([
            assistant(&step.text),
            function_call(&step.call_id, step.tool, step.arguments.to_string()),
            json!({ "type": "function_call_output", "call_id": (&step.call_id), "output": (&step.result) }),
        ]);
    }
    input.extend(conversation.prompt.as_deref().map(user));
    json!({
        "model": MODEL, "instructions": (&conversation.system), "input": input, "tools": (tools(conversation)),
        "store": false, "stream": true, "prompt_cache_key": (session_id()),
    })
}

fn events(conversation: &Conversation) -> Vec<Vec<u8>> {
    // The API repeats the instructions and the tools in each event that holds the whole response.
    let echo = json!({ "instructions": (&conversation.system), "tools": (tools(conversation)) });
    let whole = |status, output, usage| json!({ "response": (response(status, output).and(echo.clone()).and(usage)) });
    let id = |index: usize| format!("{}_{}", ["msg", "fc"][index], Slot::MESSAGE);
    let identified = |index, item| json!({ "id": (id(index)) }).and(item);
    let item = |index: usize, item| json!({ "output_index": index, "item": (identified(index, item)) });
    let within = |index: usize, fields| json!({ "item_id": (id(index)), "output_index": index }).and(fields);
    let in_text = |fields| within(0, json!({ "content_index": 0 }).and(fields));
    let call = |arguments| function_call(&call_id(Slot::MESSAGE), CODEX.tools[0], arguments);
    let (text, arguments) =
        (text_pieces(TEXT_EVENTS).collect::<String>(), call_arguments(&CODEX).to_string());

    let opening = whole("in_progress", Vec::new(), json!({ "usage": null }));
    let mut events = vec![
        ("created", opening.clone()),
        ("in_progress", opening),
        ("output_item.added", item(0, message_item("assistant", Vec::new()))),
        ("content_part.added", in_text(json!({ "part": (output_text("")) }))),
    ];
    events.extend(
        text_pieces(TEXT_EVENTS).map(|piece| ("output_text.delta", in_text(json!({ "delta": piece })))),
    );
    events.extend([
        ("output_text.done", in_text(json!({ "text": (&text) }))),
        ("content_part.done", in_text(json!({ "part": (output_text(&text)) }))),
        ("output_item.done", item(0, assistant(&text))),
        ("output_item.added", item(1, call(String::new()))),
    ]);
    let output = vec![identified(0, assistant(&text)), identified(1, call(arguments.clone()))];
    let end = [
        ("function_call_arguments.done", within(1, json!({ "arguments": (&arguments) }))),
        ("output_item.done", item(1, call(arguments))),
        ("completed", whole("completed", output, usage(Usage::TURN))),
    ];
    for piece in argument_pieces(&CODEX, EVENTS - events.len() - end.len()) {
        events.push(("function_call_arguments.delta", within(1, json!({ "delta": piece }))));
    }
    let numbered = |(number, (name, fields)): (usize, (&str, Json))| {
        named_event(&format!("response.{name}"), json!({ "sequence_number": number }).and(fields))
    };
    events.into_iter().chain(end).enumerate().map(numbered).collect()
}

fn response(status: &str, output: Vec<Json>) -> Json {
    json!({
        "id": (format!("resp_{}", Slot::MESSAGE)), "object": "response", "created_at": 1_760_000_000,
        "status": status, "model": MODEL, "output": output,
    })
}

fn tools(conversation: &Conversation) -> Json {
    conversation.tools_as(|tool| json!({ "type": "function" }).and(tool.function()))
}

fn message_item(role: &str, content: Vec<Json>) -> Json {
    json!({ "type": "message" }).and(message((role, content)))
}

fn user(text: &str) -> Json {
    message_item("user", vec![json!({ "type": "input_text", "text": text })])
}

fn assistant(text: &str) -> Json {
    message_item("assistant", vec![output_text(text)])
}

fn output_text(text: &str) -> Json {
    json!({ "type": "output_text", "text": text })
}

fn function_call(call_id: &str, name: &str, arguments: String) -> Json {
    json!({ "type": "function_call", "name": name, "arguments": arguments, "call_id": call_id })
}

fn usage(usage: Usage) -> Json {
    json!({ "usage": {
        "input_tokens": (usage.input()), "input_tokens_details": { "cached_tokens": (usage.cache_read) },
        "output_tokens": (usage.output), "output_tokens_details": { "reasoning_tokens": 0 },
        "total_tokens": (usage.total()),
    } })
}
