//! A model's message, which holds its calls together with their results. Both are put back as the wire has them.

use wakeline_core::BlockKind;
use wakeline_core::Operation::GenerateContent;
use wakeline_observe::Json;

use crate::agent::values::{spliced, time};
use crate::thread::{Thread, Turn};

/// Gives the response to `turn`, and the results to the prompt. Says whether it has usage.
pub fn read(message: Json<'_>, turn: &mut Turn, thread: &mut Thread) -> bool {
    let [content, tokens, model, calls] = message.fields(["content", "tokens", "model", "toolCalls"]);
    let (mut issued, mut results, mut buffer) = (Vec::new(), Vec::new(), Vec::new());
    let (mut answered_at, mut skills) = (None, Vec::new());
    for call in calls.items() {
        let [tool, arguments, result, at, shown] =
            call.fields(["name", "args", "result", "timestamp", "resultDisplay"]);
        let part = [br#"{"functionCall":{"name":"#, tool.raw(), br#","args":"#, arguments.raw(), b"}},"];
        issued.extend_from_slice(spliced(&mut buffer, &part).raw());
        for part in result.items() {
            results.extend_from_slice(part.raw());
            results.push(b',');
        }
        answered_at = answered_at.max(time(at));
        if tool.is("activate_skill") {
            skills.push((arguments.get("name").lossy_text(), shown.lossy_text()));
        }
    }
    // An empty part follows the last comma.
    issued.extend_from_slice(b"{}");
    results.extend_from_slice(b"{}");

    let prompt = &mut thread.prompt;
    prompt.response(response(&mut buffer, &issued, tokens), true, &mut turn.facts);
    turn.request().model = model.model_name();
    // The finish reason was made up here.
    turn.log().provider_reason = None;
    prompt.said(content.raw().len() + issued.len());
    prompt.message(
        GenerateContent,
        BlockKind::User,
        spliced(&mut buffer, &[br#"{"parts":["#, &results, b"]}"]),
    );
    for (name, shown) in skills {
        // What the user is shown has the skill's folder in backticks.
        if let Some(folder) = shown.split('`').nth(1) {
            prompt.skill_at(&name, folder);
        }
    }
    thread.heard(answered_at);
    tokens.is_object()
}

fn response<'a>(buffer: &'a mut Vec<u8>, parts: &[u8], tokens: Json<'_>) -> Json<'a> {
    let [input, cached, tool, output, thoughts, total] =
        tokens.fields(["input", "cached", "tool", "output", "thoughts", "total"]).map(Json::raw);
    let body: [&[u8]; _] = [
        br#"{"candidates":[{"finishReason":"STOP","content":{"parts":["#,
        parts,
        br#"]}}],"usageMetadata":{"promptTokenCount":"#,
        input,
        br#","cachedContentTokenCount":"#,
        cached,
        br#","toolUsePromptTokenCount":"#,
        tool,
        br#","candidatesTokenCount":"#,
        output,
        br#","thoughtsTokenCount":"#,
        thoughts,
        br#","totalTokenCount":"#,
        total,
        b"}}",
    ];
    spliced(buffer, &body)
}
