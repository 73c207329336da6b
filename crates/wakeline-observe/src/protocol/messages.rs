//! Anthropic Messages. `input_tokens` is the uncached remainder, so the buckets are disjoint as reported.

mod meter;

use http::HeaderMap;
use wakeline_core::{Finish, Name};

pub use self::meter::MAX_PARTS;
use self::meter::Meter;
use super::{Answer, Piece, Protocol, Reader, overwrite, texts};
use crate::headers;
use crate::json::{Json, Malformed};

pub static PROTOCOL: Protocol = Protocol {
    reader: |answer| Box::new(Messages { answer, ..Messages::default() }),
    tool_pieces,
    message_pieces,
    caches_unasked: false,
};

pub fn tool_pieces<'a>(tool: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    pieces.extend(Piece::tool(tool, None));
}

pub fn message_pieces<'a>(message: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    let [text, content] = message.fields(["text", "content"]);
    pieces.extend([text, content].into_iter().filter(|text| text.is_text()).map(Piece::Text));
    for part in content.items() {
        let [text, id, content, is_error] = part.fields(["text", "tool_use_id", "content", "is_error"]);
        pieces.extend(texts(text).map(Piece::Text));
        pieces.extend(
            id.is_set().then(|| Piece::result(id, content, is_error.is_set().then(|| is_error.is_true()))),
        );
    }
}

#[derive(Default)]
struct Messages {
    answer: Answer,
    meter: Meter,
    /// A tool call is open, so deltas may hold its arguments.
    in_call: bool,
}

impl Reader for Messages {
    /// Bedrock states the tier and the speed in headers.
    fn headers(&mut self, headers: &HeaderMap) {
        let (terms, term) = (&mut self.answer.terms, |name| Name::token(headers::text(headers, name)?));
        overwrite(&mut terms.service_tier, term("x-amzn-bedrock-service-tier"));
        overwrite(&mut terms.speed, term("x-amzn-bedrock-performanceconfig-latency"));
    }

    fn event(&mut self, data: Json<'_>) -> Result<(), Malformed> {
        if !self.in_call && data.raw().starts_with(br#"{"type":"content_block_delta""#)
            || data.raw() == b"[DONE]"
        {
            return Ok(());
        }
        let [kind, index, message, block, delta, usage, error] =
            data.try_fields(["type", "index", "message", "content_block", "delta", "usage", "error"])?;
        match kind.text().as_deref() {
            Some("message_start") => {
                let [id, model, usage] = message.fields(["id", "model", "usage"]);
                self.answer.identify(id, model);
                self.meter.take(usage, &mut self.answer);
                self.meter.forget_output();
            }
            Some("content_block_start") => self.take_block(index.count(), block),
            Some("content_block_delta") => {
                self.answer.add_arguments(index.count(), delta.get("partial_json").lossy_text().as_bytes());
            }
            Some("message_delta") => {
                let [reason, details] = delta.fields(["stop_reason", "stop_details"]);
                self.take_stop(reason, details);
                self.meter.take(usage, &mut self.answer);
            }
            Some("message_stop") => self.answer.end(),
            _ if error.is_set() => self.answer.fail(error),
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed> {
        let [id, model, content, reason, details, usage, error] =
            body.try_fields(["id", "model", "content", "stop_reason", "stop_details", "usage", "error"])?;
        self.answer.identify(id, model);
        self.meter.take(usage, &mut self.answer);
        if error.is_set() {
            self.answer.fail(error);
        } else if content.is_set() || reason.is_set() {
            content.items().for_each(|block| self.take_block(None, block));
            self.take_stop(reason, details);
            self.answer.end();
        } else {
            return Err(Malformed);
        }
        Ok(())
    }

    fn answer(&mut self) -> &mut Answer {
        &mut self.answer
    }

    fn finish(&mut self) -> Answer {
        let Self { mut answer, meter, .. } = std::mem::take(self);
        meter.bill(&mut answer);
        answer
    }
}

impl Messages {
    fn take_block(&mut self, slot: Option<u64>, block: Json<'_>) {
        let kind = block.get("type");
        if kind.is("fallback") {
            self.meter.fallback_category = block.get("trigger").get("category").token();
        } else if kind.is("tool_use") {
            let [id, name, input] = block.fields(["id", "name", "input"]);
            // In a stream the input starts as `{}`, and its deltas then give all of it.
            let input =
                if slot.is_some() && input.members().next().is_none() { Json::default() } else { input };
            self.in_call |=
                self.answer.call(slot, &id.lossy_text(), &name.lossy_text(), input.raw()).is_some();
        } else if kind.is("compaction") {
            self.answer.compacted = true;
        }
    }

    fn take_stop(&mut self, reason: Json<'_>, details: Json<'_>) {
        self.answer.stop(reason, finish_of);
        overwrite(&mut self.meter.refusal_category, details.get("category").token());
    }
}

fn finish_of(reason: &str) -> Option<Finish> {
    Some(match reason {
        "end_turn" | "stop_sequence" => Finish::Stop,
        "tool_use" => Finish::ToolUse,
        "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "refusal" => Finish::Filtered,
        "pause_turn" | "server_timeout" => Finish::Paused,
        "compaction" => Finish::Compaction,
        "schema_enforcement_failed" => Finish::Error,
        _ => return None,
    })
}
