//! OpenAI Chat Completions, and the many servers that imitate it.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use wakeline_core::Finish;

use super::openai_usage::{self, Spelling};
use super::{Answer, Piece, Protocol, Reader, overwrite, texts};
use crate::json::{Json, Malformed};

const SPELLING: Spelling = Spelling {
    input: "prompt_tokens",
    output: "completion_tokens",
    input_details: "prompt_tokens_details",
    output_details: "completion_tokens_details",
};

pub static PROTOCOL: Protocol = Protocol {
    reader: |answer| Box::new(Chat { answer }),
    tool_pieces: |tool, pieces| {
        pieces.extend(tool.fields(["function", "custom"]).into_iter().find_map(|t| Piece::tool(t, None)))
    },
    message_pieces,
    caches_unasked: true,
};

fn message_pieces<'a>(message: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    match message.fields(["tool_call_id", "content"]) {
        [id, content] if id.is_set() => pieces.push(Piece::result(id, content, None)),
        [_, content] => pieces.extend(texts(content).map(Piece::Text)),
    }
}

struct Chat {
    answer: Answer,
}

impl Reader for Chat {
    fn event(&mut self, data: Json<'_>) -> Result<(), Malformed> {
        if data.raw() == b"[DONE]" {
            self.answer.end();
        } else if self.answer.id.is_none() || !is_plain_delta(data.raw()) {
            self.take(data)?;
        }
        Ok(())
    }

    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed> {
        let has_result = self.take(body)?;
        has_result.then(|| self.answer.end()).ok_or(Malformed)
    }

    fn answer(&mut self) -> &mut Answer {
        &mut self.answer
    }
}

impl Chat {
    /// Reads a chunk or a whole body, and says whether it had choices or an error.
    fn take(&mut self, message: Json<'_>) -> Result<bool, Malformed> {
        let [id, model, choices, usage, groq, tier, error] =
            message.try_fields(["id", "model", "choices", "usage", "x_groq", "service_tier", "error"])?;
        self.answer.identify(id, model);
        overwrite(&mut self.answer.terms.service_tier, tier.token());
        let usage = if usage.is_set() { usage } else { groq.get("usage") };
        openai_usage::take(&mut self.answer, usage, &SPELLING);
        for choice in choices.items() {
            let [reason, error, delta, whole] = choice.fields(["finish_reason", "error", "delta", "message"]);
            if self.answer.calls.is_some() {
                let calls = if delta.is_set() { delta } else { whole }.get("tool_calls");
                calls.items().for_each(|call| self.take_call(call));
            }
            self.answer.stop(reason, finish_of);
            if error.is_set() {
                self.answer.fail(error);
            }
        }
        if error.is_set() {
            self.answer.fail(error);
        }
        Ok(choices.is_set() || error.is_set())
    }

    /// A call's first piece has its name. Some servers give every call the same index, or repeat its id.
    fn take_call(&mut self, piece: Json<'_>) {
        let [index, id, function, custom] = piece.fields(["index", "id", "function", "custom"]);
        let [name, arguments, input] =
            if custom.is_set() { custom } else { function }.fields(["name", "arguments", "input"]);
        let (slot, id, name, text) =
            (index.count(), id.lossy_text(), name.lossy_text(), arguments.lossy_text());
        let arguments = if input.is_set() { input.raw() } else { text.as_bytes() };
        if name.is_empty() || self.answer.call_in(slot).is_some_and(|open| slot.is_some() && open.id == id) {
            self.answer.add_arguments(slot, arguments);
        } else {
            self.answer.call(slot, &id, &name, arguments);
        }
    }
}

/// Most chunks carry a few letters and nothing else. Quotes inside text are escaped, so text cannot match.
fn is_plain_delta(chunk: &[u8]) -> bool {
    static FINDERS: LazyLock<[Finder<'_>; 4]> = LazyLock::new(|| {
        ["\"finish_reason\":null", "_tokens\"", "\"error\"", "\"tool_calls\""].map(Finder::new)
    });
    let [unfinished, others @ ..] = &*FINDERS;
    unfinished.find(chunk).is_some() && others.iter().all(|finder| finder.find(chunk).is_none())
}

fn finish_of(reason: &str) -> Option<Finish> {
    Some(match reason {
        "stop" | "eos" => Finish::Stop,
        "tool_calls" | "function_call" => Finish::ToolUse,
        "length" | "model_length" => Finish::Length,
        "content_filter" => Finish::Filtered,
        "error" | "abort" | "aborted" | "insufficient_system_resource" => Finish::Error,
        _ => return None,
    })
}
