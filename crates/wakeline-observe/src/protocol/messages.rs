//! Anthropic Messages. `input_tokens` is the uncached remainder, so the buckets are disjoint as reported.

use http::HeaderMap;
use wakeline_core::{Finish, Lifetimes, Limit, Name, Part, Refusal, Usage};

use super::{Answer, Piece, Protocol, Reader, invoke, model_name, overwrite, texts, token};
use crate::json::{Json, Malformed};

const MAX_ITERATIONS: usize = 256;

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
    counts: Counts,
    /// When present, these are what is billed: the top-level counts leave some of them out.
    iterations: Vec<Iteration>,
    used_server_tools: bool,
    /// A tool call is open, so deltas may hold its arguments.
    in_call: bool,
    /// Why the model that answered declined.
    refusal_category: Option<Name>,
    /// Why an earlier model declined, so that a fallback took over.
    fallback_category: Option<Name>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    usage: Usage,
    split: Option<Lifetimes>,
}

struct Iteration {
    /// It answered the prompt itself, unlike a compaction or an advisor.
    answers: bool,
    is_fallback: bool,
    model: Option<Name>,
    counts: Counts,
}

impl Reader for Messages {
    fn headers(&mut self, headers: &HeaderMap) {
        invoke::take_terms(&mut self.answer, headers);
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
                self.take_usage(usage);
                // The start's output count is a placeholder.
                (self.counts.usage.output, self.counts.usage.reasoning) = (None, None);
            }
            Some("content_block_start") => self.take_block(index.count(), block),
            Some("content_block_delta") => {
                self.answer.add_arguments(index.count(), delta.get("partial_json").lossy_text().as_bytes());
            }
            Some("message_delta") => {
                let [reason, details] = delta.fields(["stop_reason", "stop_details"]);
                self.take_stop(reason, details);
                self.take_usage(usage);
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
        self.take_usage(usage);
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
        let Self {
            mut answer,
            counts,
            mut iterations,
            used_server_tools,
            refusal_category,
            fallback_category,
            ..
        } = std::mem::take(self);
        let itemised = !iterations.is_empty();
        if !itemised && counts.usage.known().is_some() {
            iterations.push(Iteration { answers: true, is_fallback: false, model: None, counts });
        }
        let last = iterations.iter().rposition(|iteration| iteration.answers);
        let first_fallback = iterations.iter().position(|iteration| iteration.is_fallback);
        let started_with = answer.model.clone();
        if let Some(last) = last.map(|index| &iterations[index]) {
            overwrite(&mut answer.model, last.model.clone());
            // A server tool loop samples several times, and the top-level input is their sum.
            answer.context_tokens =
                last.counts.usage.total_input().filter(|_| itemised || !used_server_tools);
        }
        let reasoning_itemised =
            iterations.iter().any(|iteration| iteration.counts.usage.reasoning.is_some());
        for (index, iteration) in iterations.into_iter().enumerate() {
            let Counts { mut usage, split } = iteration.counts;
            let is_last = Some(index) == last;
            if is_last && !reasoning_itemised {
                usage.reasoning = counts.usage.reasoning;
            }
            let declined = if is_last {
                (answer.finish == Some(Finish::Filtered)).then_some(&refusal_category)
            } else {
                (iteration.answers && first_fallback.is_some_and(|first| index + 1 >= first))
                    .then_some(&fallback_category)
            };
            let lifetimes = Lifetimes::checked(split.or(counts.split), usage.cache_write);
            if lifetimes.is_none() && usage.cache_write.is_some() {
                answer.limits |= Limit::CacheLifetimeUnknown;
            }
            answer.parts.push(Part {
                model: iteration
                    .model
                    .or(started_with.clone())
                    .filter(|model| Some(model) != answer.model.as_ref()),
                usage,
                lifetimes,
                refusal: declined
                    .filter(|_| usage.output == Some(0))
                    .map(|c| Refusal { category: c.clone() }),
            });
        }
        answer
    }
}

impl Messages {
    fn take_block(&mut self, slot: Option<u64>, block: Json<'_>) {
        let kind = block.get("type");
        if kind.is("fallback") {
            self.fallback_category = token(block.get("trigger").get("category"));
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
        overwrite(&mut self.refusal_category, token(details.get("category")));
    }

    fn take_usage(&mut self, usage: Json<'_>) {
        self.counts.overwrite(usage);
        let [tier, speed, region, tools, iterations] =
            usage.fields(["service_tier", "speed", "inference_geo", "server_tool_use", "iterations"]);
        overwrite(&mut self.answer.terms.service_tier, token(tier));
        overwrite(&mut self.answer.terms.speed, token(speed));
        overwrite(&mut self.answer.terms.region, token(region));
        if tools.is_set() {
            let uses = tools.fields(["web_search_requests", "web_fetch_requests"]).map(Json::count);
            self.answer.web_searches = uses[0].unwrap_or(0);
            self.used_server_tools = uses.iter().any(|uses| uses.is_some_and(|uses| uses > 0));
        }
        if iterations.is_set() {
            self.iterations = iterations.items().take(MAX_ITERATIONS).map(Iteration::read).collect();
            if iterations.items().nth(MAX_ITERATIONS).is_some() {
                self.answer.limits |= Limit::UsageMissing;
            }
        }
    }
}

impl Counts {
    fn overwrite(&mut self, usage: Json<'_>) {
        let [fresh, read, write, output, details, split] = usage.fields([
            "input_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
            "output_tokens",
            "output_tokens_details",
            "cache_creation",
        ]);
        overwrite(&mut self.usage.fresh_input, fresh.count());
        overwrite(&mut self.usage.cache_read, read.count());
        overwrite(&mut self.usage.cache_write, write.count());
        overwrite(&mut self.usage.output, output.count());
        overwrite(&mut self.usage.reasoning, details.get("thinking_tokens").count());
        if split.is_set() {
            let [five_minutes, one_hour] = split
                .fields(["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"])
                .map(|tokens| tokens.count().unwrap_or(0));
            self.split = Some(Lifetimes { five_minutes, one_hour, ..Lifetimes::default() });
        }
    }
}

impl Iteration {
    fn read(entry: Json<'_>) -> Self {
        let [kind, model] = entry.fields(["type", "model"]);
        let (mut counts, is_fallback) = (Counts::default(), kind.is("fallback_message"));
        counts.overwrite(entry);
        Self { answers: is_fallback || kind.is("message"), is_fallback, model: model_name(model), counts }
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
