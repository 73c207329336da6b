//! Amazon Bedrock's Converse. `inputTokens` leaves the cache out, and a response does not name its model.

use wakeline_core::{Finish, Lifetimes, Limit, Outcome, Part, Usage};

use super::{Answer, Piece, Protocol, Reader, overwrite, texts};
use crate::json::{Json, Malformed};

pub static PROTOCOL: Protocol = Protocol {
    reader: |answer| Box::new(Converse { answer }),
    tool_pieces: |tool, pieces| pieces.extend(Piece::tool(tool.get("toolSpec"), None)),
    message_pieces,
    caches_unasked: false,
};

fn message_pieces<'a>(message: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    let [text, content] = message.fields(["text", "content"]);
    for result in content.items().map(|part| part.get("toolResult")).filter(|result| result.is_set()) {
        let [id, content, status] = result.fields(["toolUseId", "content", "status"]);
        pieces.push(Piece::result(id, content, status.is_set().then(|| status.is("error"))));
    }
    pieces.extend(texts(text).chain(texts(content)).map(Piece::Text));
}

struct Converse {
    answer: Answer,
}

impl Reader for Converse {
    fn event(&mut self, _: Json<'_>) -> Result<(), Malformed> {
        Err(Malformed)
    }

    fn named_event(&mut self, name: &str, data: Json<'_>) -> Result<(), Malformed> {
        match name {
            "contentBlockDelta" if self.answer.calls.as_ref().is_some_and(|calls| !calls.is_empty()) => {
                let [index, delta] = data.try_fields(["contentBlockIndex", "delta"])?;
                self.answer
                    .add_arguments(index.count(), delta.get("toolUse").get("input").lossy_text().as_bytes());
            }
            "contentBlockStart" => {
                let [index, start] = data.try_fields(["contentBlockIndex", "start"])?;
                self.take_call(index.count(), start);
            }
            "messageStop" => self.stop(data.get("stopReason")),
            // Usage comes after the stop, in the last event.
            "metadata" => self.take_usage(data)?,
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed> {
        let [output, reason] = body.try_fields(["output", "stopReason"])?;
        output.get("message").get("content").items().for_each(|part| self.take_call(None, part));
        self.stop(reason);
        if reason.is_set() { self.take_usage(body) } else { Err(Malformed) }
    }

    fn answer(&mut self) -> &mut Answer {
        &mut self.answer
    }
}

impl Converse {
    /// A malformed answer is still an answer: the request itself did not fail.
    fn stop(&mut self, reason: Json<'_>) {
        if self.answer.outcome != Outcome::Failed {
            self.answer.stop(reason, finish_of);
            self.answer.outcome = Outcome::Unknown;
        }
    }

    fn take_call(&mut self, slot: Option<u64>, part: Json<'_>) {
        let [id, name, input] = part.get("toolUse").fields(["toolUseId", "name", "input"]);
        if let Some(name) = name.text() {
            self.answer.call(slot, &id.lossy_text(), &name, input.raw());
        }
    }

    fn take_usage(&mut self, message: Json<'_>) -> Result<(), Malformed> {
        let [usage, tier, performance] = message.try_fields(["usage", "serviceTier", "performanceConfig"])?;
        overwrite(&mut self.answer.terms.service_tier, tier.get("type").token());
        overwrite(&mut self.answer.terms.speed, performance.get("latency").token());
        let [fresh_input, cache_read, cache_write, output] = usage
            .fields(["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens", "outputTokens"])
            .map(Json::count);
        let details = usage.get("cacheDetails");
        let written_for = |ttl: &str| {
            details
                .items()
                .take(8)
                .filter(|detail| detail.get("ttl").is(ttl))
                .filter_map(|d| d.get("inputTokens").count())
                .sum()
        };
        let split = Lifetimes {
            five_minutes: written_for("5m"),
            one_hour: written_for("1h"),
            ..Lifetimes::default()
        };
        let lifetimes = Lifetimes::checked(Some(split), cache_write);
        self.answer.limits |= Limit::CacheLifetimeUnknown.when(lifetimes.is_none() && cache_write.is_some());
        if let Some(usage) = (Usage { fresh_input, cache_read, cache_write, output, reasoning: None }).known()
        {
            self.answer.context_tokens = usage.total_input();
            self.answer.parts = vec![Part { usage, lifetimes, ..Part::default() }];
        }
        self.answer.end();
        Ok(())
    }
}

fn finish_of(reason: &str) -> Option<Finish> {
    Some(match reason {
        "end_turn" | "stop_sequence" => Finish::Stop,
        "tool_use" => Finish::ToolUse,
        "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "guardrail_intervened" | "content_filtered" => Finish::Filtered,
        "malformed_model_output" | "malformed_tool_use" => Finish::Error,
        _ => return None,
    })
}
