//! Gemini's `generateContent`. The prompt count includes the cache, thoughts are outside the candidates, and
//! a count of zero is left out.

use std::collections::HashMap;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use wakeline_core::{Finish, Limit, Name, Outcome, Part, Usage};

use super::{Answer, Piece, Protocol, RawResult, Reader, overwrite, texts};
use crate::json::{Json, Malformed};

pub static PROTOCOL: Protocol = Protocol {
    reader: |answer| Box::new(Gemini { answer, ..Gemini::default() }),
    tool_pieces,
    message_pieces,
    caches_unasked: true,
};

fn tool_pieces<'a>(tool: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    let declarations = tool.fields(["functionDeclarations", "function_declarations"]);
    pieces.extend(
        declarations.into_iter().flat_map(Json::items).filter_map(|function| Piece::tool(function, None)),
    );
}

fn message_pieces<'a>(message: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    let (parts, mut positions) = (message.get("parts"), Positions::default());
    for part in parts.items() {
        let result = part.members().find(|(key, _)| key == "functionResponse" || key == "function_response");
        let [name, response] = result.unwrap_or_default().1.fields(["name", "response"]);
        if let Some(name) = name.text() {
            let [output, error] = response.fields(["output", "error"]);
            let texts = [output, error].into_iter().filter(|text| text.is_text()).collect();
            pieces.push(Piece::Result(RawResult {
                id: positions.next(&name).into(),
                texts,
                is_error: Some(error.is_set()),
            }));
        }
    }
    pieces.extend(texts(parts).map(Piece::Text));
}

/// Calls often have no id, and clients invent and rewrite ids. But results come in the order of their calls.
#[derive(Default)]
struct Positions(HashMap<Name, u32>);

impl Positions {
    const MAX_TOOLS: usize = 1024;

    fn next(&mut self, tool: &str) -> String {
        if self.0.len() >= Self::MAX_TOOLS {
            self.0.clear();
        }
        let count = self.0.entry(tool.into()).or_default();
        *count += 1;
        format!("{count} {tool}")
    }
}

#[derive(Default)]
struct Gemini {
    answer: Answer,
    positions: Positions,
    calls_a_tool: bool,
    /// The latest chunk with only text and running counts. It is read only if nothing later has counts.
    unread: Vec<u8>,
}

impl Reader for Gemini {
    fn event(&mut self, data: Json<'_>) -> Result<(), Malformed> {
        static FINDERS: LazyLock<[Finder<'_>; 5]> = LazyLock::new(|| {
            ["TokenCount\"", "Reason\"", "\"functionCall\"", "\"error\"", "\"webSearchQueries\""]
                .map(Finder::new)
        });
        let [counts, events @ ..] = &*FINDERS;
        let has = |finder: &Finder<'_>| finder.find(data.raw()).is_some();
        if self.answer.model.is_none() || events.iter().any(has) || !data.raw().ends_with(b"}") {
            return self.take(data);
        }
        if has(counts) {
            data.raw().clone_into(&mut self.unread);
        }
        Ok(())
    }

    /// Without `alt=sse`, a stream is one array.
    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed> {
        if body.is_object() {
            self.take(body)?;
        }
        body.items().try_for_each(|chunk| self.event(chunk))?;
        if self.answer.outcome == Outcome::Unknown && self.answer.model.is_none() {
            Err(Malformed)
        } else {
            Ok(())
        }
    }

    fn answer(&mut self) -> &mut Answer {
        &mut self.answer
    }

    fn finish(&mut self) -> Answer {
        let unread = std::mem::take(&mut self.unread);
        self.take_usage(Json::new(&unread).get("usageMetadata"));
        let mut answer = std::mem::take(&mut self.answer);
        if answer.finish == Some(Finish::Stop) && self.calls_a_tool {
            answer.finish = Some(Finish::ToolUse);
        }
        // Until a finish reason comes, the output count is only a lower bound.
        if answer.outcome != Outcome::Succeeded {
            answer.parts.iter_mut().for_each(|part| (part.usage.output, part.usage.reasoning) = (None, None));
        }
        answer
    }
}

impl Gemini {
    fn take(&mut self, chunk: Json<'_>) -> Result<(), Malformed> {
        let [id, model, candidates, usage, feedback, error] = chunk.try_fields([
            "responseId",
            "modelVersion",
            "candidates",
            "usageMetadata",
            "promptFeedback",
            "error",
        ])?;
        self.answer.identify(id, model);
        self.take_usage(usage);
        for candidate in candidates.items() {
            let [content, reason, grounding] =
                candidate.fields(["content", "finishReason", "groundingMetadata"]);
            content.get("parts").items().for_each(|part| self.take_call(part.get("functionCall")));
            if let queries @ 1.. = grounding.get("webSearchQueries").items().count() as u64 {
                // Before Gemini 3, a grounded prompt was billed once, however many searches it ran.
                let per_prompt =
                    self.answer.model.as_ref().is_some_and(|model| model.starts_with("gemini-2"));
                self.answer.web_searches = if per_prompt { 1 } else { queries };
            }
            self.finish_with(reason, finish_of);
        }
        self.finish_with(feedback.get("blockReason"), |_| Some(Finish::Filtered));
        if error.is_set() {
            self.answer.fail(error);
        }
        Ok(())
    }

    /// Every finish reason is the provider's last word, also one that tells of a malformed answer.
    fn finish_with(&mut self, reason: Json<'_>, meaning: fn(&str) -> Option<Finish>) {
        if reason.is_set() && self.answer.outcome != Outcome::Failed {
            self.answer.stop(reason, meaning);
            self.answer.outcome = Outcome::Succeeded;
        }
    }

    fn take_call(&mut self, call: Json<'_>) {
        let [name, arguments] = call.fields(["name", "args"]);
        let Some(name) = name.text() else { return };
        self.calls_a_tool = true;
        if let Some(call) = self.answer.call(None, &self.positions.next(&name), &name, arguments.raw()) {
            call.is_positional = true;
        }
    }

    /// The last block with counts is taken whole: a later one can be lower.
    fn take_usage(&mut self, usage: Json<'_>) {
        let [tier, traffic, input_details, output_details, counts @ ..] = usage.fields([
            "serviceTier",
            "trafficType",
            "promptTokensDetails",
            "candidatesTokensDetails",
            "promptTokenCount",
            "cachedContentTokenCount",
            "toolUsePromptTokenCount",
            "candidatesTokenCount",
            "thoughtsTokenCount",
            "totalTokenCount",
        ]);
        let by_traffic = traffic.token().map(|traffic| match traffic.strip_prefix("ON_DEMAND") {
            Some("") => "standard".into(),
            tier => tier.unwrap_or(&traffic).trim_start_matches('_').to_lowercase().as_str().into(),
        });
        overwrite(&mut self.answer.terms.service_tier, tier.token().or(by_traffic));

        let counts = counts.map(Json::count);
        if counts.iter().all(Option::is_none) {
            return;
        }
        self.unread.clear();
        let [prompt, read, tool_results, candidates, thoughts, total] =
            counts.map(|count| count.unwrap_or(0));
        // Some servers count thoughts within the candidates, and the total gives that away.
        let includes_thoughts = thoughts <= candidates && total == prompt + tool_results + candidates;
        let usage = Usage {
            fresh_input: prompt.checked_sub(read).map(|fresh| fresh + tool_results),
            cache_read: Some(read),
            cache_write: None,
            output: Some(if includes_thoughts { candidates } else { candidates + thoughts }),
            reasoning: Some(thoughts),
        };
        self.answer.parts = vec![Part { usage, ..Part::default() }];
        self.answer.context_tokens = Some(prompt);
        let uses = |details: Json<'_>, kinds: &[&str]| {
            details.items().any(|one| kinds.iter().any(|kind| one.get("modality").is(kind)))
        };
        let has_media = uses(input_details, &["AUDIO"]) || uses(output_details, &["AUDIO", "IMAGE"]);
        self.answer.limits |=
            Limit::MediaTokens.when(has_media) | Limit::UsageInconsistent.when(read > prompt);
    }
}

fn finish_of(reason: &str) -> Option<Finish> {
    Some(match reason {
        "STOP" => Finish::Stop,
        "MAX_TOKENS" => Finish::Length,
        "CONTINUATION" => Finish::Paused,
        "SAFETY"
        | "RECITATION"
        | "LANGUAGE"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "ESCALATION"
        | "MODEL_ARMOR"
        | "PUP_LIMITED_DISABLED"
        | "IMAGE_SAFETY"
        | "IMAGE_PROHIBITED_CONTENT"
        | "IMAGE_RECITATION" => Finish::Filtered,
        "MALFORMED_FUNCTION_CALL"
        | "MALFORMED_RESPONSE"
        | "UNEXPECTED_TOOL_CALL"
        | "TOO_MANY_TOOL_CALLS"
        | "MISSING_THOUGHT_SIGNATURE" => Finish::Error,
        _ => return None,
    })
}
