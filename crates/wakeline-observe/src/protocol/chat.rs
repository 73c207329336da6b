//! OpenAI Chat Completions, and the many servers that imitate it.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use wakeline_core::Finish;

use super::{Answer, Reader, openai_usage, overwrite, token};
use crate::json::{Json, Malformed};

const SPELLING: openai_usage::Spelling =
    ["prompt_tokens", "completion_tokens", "prompt_tokens_details", "completion_tokens_details"];

#[derive(Default)]
pub struct Chat {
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

    fn finish(&mut self) -> Answer {
        std::mem::take(&mut self.answer)
    }
}

impl Chat {
    /// Reads a chunk or a whole body, and says whether it had choices or an error.
    fn take(&mut self, message: Json<'_>) -> Result<bool, Malformed> {
        let [id, model, choices, usage, groq, tier, error] =
            message.try_fields(["id", "model", "choices", "usage", "x_groq", "service_tier", "error"])?;
        self.answer.identify(id, model);
        overwrite(&mut self.answer.terms.service_tier, token(tier));
        openai_usage::take(
            &mut self.answer,
            if usage.is_set() { usage } else { groq.get("usage") },
            SPELLING,
        );
        for choice in choices.items() {
            let [reason, error] = choice.fields(["finish_reason", "error"]);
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
}

/// Most chunks carry a few letters and nothing else. Quotes inside text are escaped, so text cannot match.
fn is_plain_delta(chunk: &[u8]) -> bool {
    static FINDERS: LazyLock<[Finder<'_>; 3]> =
        LazyLock::new(|| ["\"finish_reason\":null", "_tokens\"", "\"error\""].map(Finder::new));
    let [unfinished, counts, error] = &*FINDERS;
    unfinished.find(chunk).is_some() && counts.find(chunk).is_none() && error.find(chunk).is_none()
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
