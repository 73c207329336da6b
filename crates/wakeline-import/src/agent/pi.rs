//! Pi. A response is one line. A fork begins with its parent's lines, which keep their times.

use std::path::Path;

use wakeline_core::{BlockKind, Name, Operation, Outcome, Time, Usage};
use wakeline_observe::Json;

use super::values::{Seen, id_in, leading_status, time};
use super::{Format, Lines, Reader, neutral};
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::{Compaction, Thread};

pub static FORMAT: Format = Format {
    agent: "pi",
    provider: "",
    catalog: "",
    sends_no_session_id: true,
    lines: Some(Lines {
        recognises: |line| {
            let [kind, id, folder, parent] = line.fields(["type", "id", "cwd", "parentId"]);
            id.is_text()
                && (kind.is("session") && folder.is_text() || kind.is("message") && !parent.raw().is_empty())
        },
        reader: |journal| {
            let mut thread = Thread::new(&FORMAT, journal);
            thread.origin.external_session = id_in(journal.path);
            Box::new(Pi { thread, fork: None, seen: Seen::default() })
        },
    }),
};

const IGNORED: [&str; 6] =
    ["branch_summary", "custom", "label", "model_change", "session_info", "thinking_level_change"];

struct Pi {
    thread: Thread,
    /// When it was forked, and from which session.
    fork: Option<(Time, Option<Name>)>,
    seen: Seen,
}

impl Reader for Pi {
    fn line(&mut self, line: Json<'_>, journal: &mut Journal<'_>) -> Option<()> {
        let [kind, id, at, message] = line.whole_fields(["type", "id", "timestamp", "message"])?;
        if !self.seen.insert(line) {
            return Some(());
        }
        let (at, prompt) = (time(at), &mut self.thread.prompt);
        match &*kind.lossy_text() {
            "session" => {
                let [folder, parent, older_parent] = line.fields(["cwd", "parentSession", "branchedFrom"]);
                prompt.enter(&folder.lossy_text());
                self.thread.origin.external_session = id.token();
                let parent = parent.text().or(older_parent.text());
                self.fork = at.zip(parent.map(|file| id_in(Path::new(&*file)).or(id.token())));
            }
            "message" if message.get("role").is("assistant") => self.response(message, at?, journal),
            "message" => {
                let [role, call, content, is_error] =
                    message.try_fields(["role", "toolCallId", "content", "isError"]).ok()?;
                if role.is("toolResult") {
                    let texts = content.items().map(|part| part.get("text")).filter(|text| text.is_text());
                    prompt.result(call_id(&call.lossy_text()), texts.collect(), Some(is_error.is_true()));
                } else {
                    prompt.message(Operation::Messages, BlockKind::User, message);
                }
                self.thread.heard(at);
            }
            "custom_message" => prompt.message(Operation::Messages, BlockKind::User, line),
            "compaction" => self.thread.compact(Compaction::Unrecorded),
            other if IGNORED.contains(&other) => {}
            other => journal.unknown_type(other),
        }
        Some(())
    }

    fn end(&mut self, journal: &mut Journal<'_>) {
        self.thread.end_run(journal);
    }
}

impl Pi {
    fn response(&mut self, message: Json<'_>, at: Time, journal: &mut Journal<'_>) {
        let [content, api, provider, name, usage, reason, sent_at, id, error] = message.fields([
            "content",
            "api",
            "provider",
            "model",
            "usage",
            "stopReason",
            "timestamp",
            "responseId",
            "errorMessage",
        ]);
        let operation = neutral::operation(&api.lossy_text());
        let mut turn = match self.fork.clone().filter(|(forked_at, _)| at < *forked_at) {
            Some((_, parent)) => self.thread.begin_copy(operation, at, parent, journal),
            None => self.thread.begin(operation, at, journal),
        };
        turn.sent_at(time(sent_at));
        let prompt = &mut self.thread.prompt;
        for block in content.items() {
            let [kind, id, tool, arguments] = block.fields(["type", "id", "name", "arguments"]);
            if kind.is("toolCall") {
                // The list of skills is not written down, but a skill is loaded by reading it.
                let path = arguments.get("path").lossy_text();
                if let Some(skill) = skill_in(&path) {
                    prompt.skill_at(skill, &path);
                }
                prompt.call(call_id(&id.lossy_text()), &tool.lossy_text(), arguments, &mut turn.facts);
            }
        }
        let request = turn.request();
        self.thread.billing = neutral::served_by(request, provider.token(), name.model_name());
        request.response_id = id.token();
        neutral::take_ending(request, &reason.lossy_text());
        let [fresh_input, cache_read, cache_write, output, reasoning, for_an_hour] = usage
            .fields(["input", "cacheRead", "cacheWrite", "output", "reasoning", "cacheWrite1h"])
            .map(Json::count);
        let status = leading_status(&error.lossy_text()).filter(|_| request.outcome == Outcome::Failed);
        if let Some(status) = status {
            turn.refuse(status);
        } else {
            let usage = Usage { fresh_input, cache_read, cache_write, output, reasoning };
            let has_usage = neutral::take_usage(request, usage, for_an_hour);
            if !has_usage && request.outcome != Outcome::Succeeded && request.response_id.is_none() {
                return journal.skip(Skip::NoUsage);
            }
            prompt.said(content.raw().len());
        }
        self.thread.finish(turn, &[id.raw(), sent_at.raw()].concat(), journal);
    }
}

/// The name in `…/skills/NAME/SKILL.md`.
fn skill_in(path: &str) -> Option<&str> {
    let mut segments = path.rsplit(['/', '\\']);
    let [file, skill, folder] = [segments.next()?, segments.next()?, segments.next()?];
    (file == "SKILL.md" && folder == "skills").then_some(skill)
}

/// On the Responses API, Pi adds the item's id to the call's.
fn call_id(id: &str) -> &str {
    id.split('|').next().unwrap_or(id)
}
