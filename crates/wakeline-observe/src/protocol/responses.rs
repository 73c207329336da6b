//! OpenAI Responses. Usage comes only with the last event, which repeats the whole response.

use wakeline_core::{Finish, Limit, Outcome};

use super::openai_usage::{self, OpenAiCounts, Spelling};
use super::{Answer, Piece, Protocol, Reader, overwrite, texts};
use crate::json::{Json, Malformed};

const SPELLING: Spelling = Spelling {
    input: "input_tokens",
    output: "output_tokens",
    input_details: "input_tokens_details",
    output_details: "output_tokens_details",
};
/// Output items that the client must run. Other calls run at the provider, within the turn.
const CLIENT_CALLS: [&str; 7] = [
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
    "computer_call",
    "mcp_approval_request",
];

pub static PROTOCOL: Protocol = Protocol {
    reader: |answer| Box::new(Responses { answer, output: Output::default() }),
    tool_pieces,
    message_pieces,
    caches_unasked: true,
};

fn tool_pieces<'a>(tool: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    if tool.get("type").is("namespace") {
        let [namespace, tools] = tool.fields(["name", "tools"]);
        pieces.extend(tools.items().filter_map(|tool| Piece::tool(tool, namespace.text())));
    } else {
        pieces.extend(Piece::tool(tool, None));
    }
}

/// Tools are also offered within the history: all of them in Codex's code mode, and those that a search found.
fn message_pieces<'a>(item: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    let [content, id, output, tools, status] =
        item.fields(["content", "call_id", "output", "tools", "status"]);
    tools.items().for_each(|tool| tool_pieces(tool, pieces));
    pieces.extend(texts(content).map(Piece::Text));
    if id.is_set() {
        // `completed` says only that the item is whole, except for a search, which has no other result.
        let is_error =
            if tools.is_set() { Some(!status.is("completed")) } else { status.is("failed").then_some(true) };
        pieces.push(Piece::result(id, output, is_error));
    }
}

/// Adds to `answer` a response that completed, and of which only the output items and the counts were kept.
pub fn completed_response<'a>(
    answer: Answer,
    items: impl Iterator<Item = Json<'a>>,
    counts: OpenAiCounts,
) -> Answer {
    let mut reader = Responses { answer, output: Output::default() };
    items.for_each(|item| reader.take_item(item));
    reader.complete();
    if !counts.is_empty() {
        counts.write_to(&mut reader.answer, None);
    }
    reader.take_tool_usage(Json::default());
    reader.finish()
}

struct Responses {
    answer: Answer,
    output: Output,
}

/// What the output items were. ChatGPT's backend sends them only as events, and not again at the end.
#[derive(Default)]
struct Output {
    calls_a_tool: bool,
    speaks: bool,
    compacts: bool,
    web_searches: u64,
}

impl Reader for Responses {
    fn event(&mut self, data: Json<'_>) -> Result<(), Malformed> {
        let kind = data.get("type");
        if kind.raw().ends_with(b".delta\"") || data.raw() == b"[DONE]" {
            return Ok(());
        }
        let [response, item, error] = data.try_fields(["response", "item", "error"])?;
        match kind.text().as_deref().map(|kind| kind.strip_prefix("response.").unwrap_or(kind)) {
            Some("output_item.done") => self.take_item(item),
            Some("created" | "queued") => self.take(response, Some("in_progress"))?,
            Some(status @ ("completed" | "incomplete" | "failed" | "cancelled")) => {
                self.take(response, Some(status))?
            }
            _ if error.is_set() => self.answer.fail(error),
            Some("error") => self.answer.fail(data),
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed> {
        self.take(body, None)
    }

    fn answer(&mut self) -> &mut Answer {
        &mut self.answer
    }

    fn finish(&mut self) -> Answer {
        let mut answer = std::mem::take(&mut self.answer);
        answer.compacted = self.output.compacts;
        if answer.background && answer.outcome == Outcome::Unknown && answer.parts.is_empty() {
            answer.limits |= Limit::ResponsePending;
        }
        answer
    }
}

impl Responses {
    /// `announced` is the status that an event's name gives. It holds unless the response states another.
    fn take(&mut self, response: Json<'_>, announced: Option<&str>) -> Result<(), Malformed> {
        let [id, model, object, status, output, usage, tools, tier, background, incomplete, error] = response
            .try_fields([
                "id",
                "model",
                "object",
                "status",
                "output",
                "usage",
                "tool_usage",
                "service_tier",
                "background",
                "incomplete_details",
                "error",
            ])?;
        self.answer.identify(id, model);
        self.answer.background |= background.is_true();
        overwrite(&mut self.answer.terms.service_tier, tier.token());
        if output.items().next().is_some() {
            self.output = Output::default();
            self.answer.forget_calls();
            output.items().for_each(|item| self.take_item(item));
        }

        let stated = status.text();
        let status =
            stated.as_deref().or(announced).or(object.is("response.compaction").then_some("completed"));
        match status {
            _ if error.is_set() => self.answer.fail(error),
            Some("failed") => self.answer.fail(error),
            Some("completed") => self.complete(),
            Some("incomplete") => {
                self.answer.stop(incomplete.get("reason"), finish_of);
                self.answer.end();
            }
            Some("cancelled") => {}
            Some(_) => return Ok(()),
            None => return Err(Malformed),
        }

        openai_usage::take(&mut self.answer, usage, &SPELLING);
        self.take_tool_usage(tools);
        Ok(())
    }

    fn complete(&mut self) {
        self.answer.finish.get_or_insert(self.output.finish());
        self.answer.end();
    }

    /// Of the tools that ran at the provider.
    fn take_tool_usage(&mut self, tools: Json<'_>) {
        self.answer.web_searches =
            tools.get("web_search").get("num_requests").count().unwrap_or(self.output.web_searches);
        if self.answer.web_searches > 0 {
            // The model ran again after each search, so the input is a sum and not a prompt's size.
            self.answer.context_tokens = None;
        }
        self.answer.limits |=
            Limit::MediaTokens.when(tools.get("image_gen").get("total_tokens").count() > Some(0));
    }

    fn take_item(&mut self, item: Json<'_>) {
        match &*item.get("type").lossy_text() {
            "message" => self.output.speaks = true,
            "compaction" => self.output.compacts = true,
            // Opening a page that a search found is not billed as another search.
            "web_search_call" => {
                let action = item.get("action").get("type");
                self.output.web_searches += u64::from(!action.is_set() || action.is("search"));
            }
            "tool_search_call" if !item.get("execution").is("client") => {}
            kind if kind == "tool_search_call" || CLIENT_CALLS.contains(&kind) => self.take_call(kind, item),
            _ => {}
        }
    }

    fn take_call(&mut self, kind: &str, item: Json<'_>) {
        self.output.calls_a_tool = true;
        let [id, name, namespace, arguments, others @ ..] =
            item.fields(["call_id", "name", "namespace", "arguments", "input", "action", "operation"]);
        // A function's arguments are JSON inside a string. Other calls have theirs as they are.
        let (text, other) =
            (arguments.lossy_text(), [arguments].into_iter().chain(others).find(|value| value.is_set()));
        let arguments = if arguments.is_text() { text.as_bytes() } else { other.unwrap_or_default().raw() };
        let name = name.text().unwrap_or(kind.trim_end_matches("_call").into());
        if let Some(call) = self.answer.call(None, &id.lossy_text(), &name, arguments) {
            call.namespace = namespace.token().map(|namespace| namespace.to_string());
        }
    }
}

impl Output {
    fn finish(&self) -> Finish {
        match self {
            Self { calls_a_tool: true, .. } => Finish::ToolUse,
            Self { compacts: true, speaks: false, .. } => Finish::Compaction,
            _ => Finish::Stop,
        }
    }
}

fn finish_of(reason: &str) -> Option<Finish> {
    Some(match reason {
        "max_output_tokens" | "max_messages" | "reasoning_deadline_exceeded" => Finish::Length,
        "content_filter" => Finish::Filtered,
        "steered" => Finish::Paused,
        _ => return None,
    })
}
