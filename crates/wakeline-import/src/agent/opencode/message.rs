//! A message and its parts. An assistant's is one request, or in older versions one for each of its steps.

use wakeline_core::{BlockKind, Note, Operation, Outcome, Purpose, Time, Usage};
use wakeline_observe::Json;

use crate::agent::neutral;
use crate::agent::values::{error_status, members, time};
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::{Compaction, Thread, Turn};

pub struct Message<'a> {
    pub data: Json<'a>,
    pub parts: &'a [Json<'a>],
    /// A fork's copies have new ids, but keep their times and so are older than their session.
    pub session_created_at: Time,
}

members! {
    struct Data {
        role: "role",
        times: "time",
        tokens: "tokens",
        model: "modelID",
        provider: "providerID",
        finish: "finish",
        error: "error",
        is_summary: "summary",
        path: "path",
    }
}

/// One request of a message.
struct Step<'a> {
    parts: &'a [Json<'a>],
    tokens: Json<'a>,
    reason: Json<'a>,
}

impl<'a> Message<'a> {
    /// `None` if it is corrupt.
    pub fn read(&self, thread: &mut Thread, journal: &mut Journal<'_>) -> Option<()> {
        let data = Data::read(self.data)?;
        for part in self.parts {
            if part.whole_fields([]).is_none() {
                journal.skip(Skip::Corrupt);
            }
        }
        if data.role.is("assistant") {
            return self.requests(&data, thread, journal);
        }
        for part in self.parts.iter().filter(|part| part.get("type").is("text")) {
            thread.prompt.message(Operation::Messages, BlockKind::User, part.get("text"));
        }
        Some(())
    }

    fn requests(&self, data: &Data<'a>, thread: &mut Thread, journal: &mut Journal<'_>) -> Option<()> {
        let [created, completed] = data.times.fields(["created", "completed"]).map(time);
        let (created, operation) = (created?, neutral::operation(&data.provider.lossy_text()));
        thread.prompt.enter(&data.path.get("cwd").lossy_text());
        let (steps, mut at) = (self.steps(data), created);
        for (index, step) in steps.iter().enumerate() {
            let is_last = index + 1 == steps.len();
            let mut turn = if created < self.session_created_at {
                thread.begin_copy(operation, at, thread.origin.external_session.clone(), journal)
            } else {
                thread.begin(operation, at, journal)
            };
            let request = turn.request();
            thread.billing = neutral::served_by(request, data.provider.token(), data.model.model_name());
            request.origin.purpose =
                if data.is_summary.is_true() { Purpose::Compaction } else { Purpose::Turn };
            let error = if is_last { data.error } else { Json::default() };
            let ending = match error.get("name") {
                name if name.is("MessageAbortedError") => "aborted".into(),
                name if name.is_set() => "error".into(),
                _ => step.reason.lossy_text(),
            };
            neutral::take_ending(request, &ending);
            let has_usage = neutral::take_usage(request, usage(step.tokens, data.model), None);
            let succeeded = request.outcome == Outcome::Succeeded;
            // A message is complete only when its calls have run, which can be long after its response.
            let (last_issued, last_answered) = calls(step.parts, &mut turn, thread, journal);
            turn.touch(last_issued.or(completed.filter(|_| is_last)), journal);
            at = at.max(last_answered.unwrap_or(at));
            match error_status(error.get("data").get("statusCode").count()).filter(|_| !has_usage) {
                Some(status) => turn.refuse(status),
                None if has_usage || succeeded && completed.is_some() => {}
                None if completed.is_none() => continue,
                None => {
                    journal.skip(Skip::NoUsage);
                    continue;
                }
            }
            // Two sub-agents can start in one millisecond, and fail alike.
            let (usage, ended) = (turn.request().bill.usage(), completed.filter(|_| !has_usage));
            let figures = [usage.fresh_input, usage.cache_read, usage.cache_write, usage.output]
                .into_iter()
                .chain([Some(index as u64), ended.map(|at| at.millis().cast_unsigned())]);
            let key = Vec::from_iter(figures.flat_map(|figure| figure.unwrap_or(u64::MAX).to_le_bytes()));
            thread.finish(turn, &key, journal);
        }
        if data.is_summary.is_true() && !data.error.is_set() {
            thread.compact(Compaction::Recorded);
        }
        Some(())
    }

    /// Unless several steps have finished, the whole message is one.
    fn steps(&self, data: &Data<'a>) -> Vec<Step<'a>> {
        let ends_a_step = |part: &Json<'_>| part.get("type").is("step-finish");
        let finished = |parts: &'a [Json<'a>]| {
            let [tokens, reason] =
                parts.last().filter(|last| ends_a_step(last))?.fields(["tokens", "reason"]);
            Some(Step { parts, tokens, reason })
        };
        let steps: Vec<_> = self.parts.split_inclusive(ends_a_step).filter_map(finished).collect();
        if steps.len() > 1 {
            steps
        } else {
            vec![Step { parts: self.parts, tokens: data.tokens, reason: data.finish }]
        }
    }
}

/// Takes a step's calls and their results. Gives when the last one began, and when the last one ended.
fn calls(
    step: &[Json<'_>],
    turn: &mut Turn,
    thread: &mut Thread,
    journal: &mut Journal<'_>,
) -> (Option<Time>, Option<Time>) {
    let mut last = (None, None);
    for part in step {
        let [kind, text, tool, id, state] = part.fields(["type", "text", "tool", "callID", "state"]);
        let [status, input, output, error, metadata, times] =
            state.fields(["status", "input", "output", "error", "metadata", "time"]);
        thread.prompt.said(text.raw().len() + input.raw().len());
        if !kind.is("tool") || status.is("pending") {
            continue;
        }
        let (id, [start, end]) = (id.lossy_text(), times.fields(["start", "end"]).map(time));
        last = (last.0.max(start), last.1.max(end));
        thread.prompt.call(&id, &tool.lossy_text(), input, &mut turn.facts);
        let [exit, truncated, skill, folder] = metadata.fields(["exit", "truncated", "name", "dir"]);
        if tool.is("skill") && folder.is_text() {
            thread.prompt.skill_at(&skill.lossy_text(), &folder.lossy_text());
        }
        let Some(end) = end else { continue };
        let known = thread.prompt.notes().len();
        thread.prompt.result(&id, vec![if error.is_text() { error } else { output }], None);
        if let [.., Note::Result(result)] = &mut thread.prompt.notes()[known..] {
            // A command that was killed has a null for its exit.
            let failed = status.is("error") || !matches!(exit.raw(), b"" | b"0");
            let is_news = result.failed.replace(failed) != Some(failed);
            result.truncated |= truncated.is_true();
            result.duration_ms = start.map(|start| end.millis_since(start));
            if is_news {
                let result = result.clone();
                thread.report(turn, result, end, journal);
            }
        }
    }
    last
}

/// Reasoning is apart from the output, except in older versions for models whose own count includes it.
fn usage(tokens: Json<'_>, model: Json<'_>) -> Usage {
    let [fresh_input, output, reasoning, total] =
        tokens.fields(["input", "output", "reasoning", "total"]).map(Json::count);
    let [cache_read, cache_write] = tokens.get("cache").fields(["read", "write"]).map(Json::count);
    let usage = Usage { fresh_input, cache_read, cache_write, output, reasoning };
    let counted = usage.total_input().unwrap_or(0) + output.unwrap_or(0);
    let is_included =
        reasoning <= output && total.map_or(!model.lossy_text().contains("gemini"), |total| total == counted);
    Usage {
        output: output.map(|output| if is_included { output } else { output + reasoning.unwrap_or(0) }),
        ..usage
    }
}
