//! A message and its parts. An assistant's is one request, or in older versions one for each of its steps.

use wakeline_core::{BlockKind, Note, Operation, Outcome, Purpose, Time, Usage};
use wakeline_observe::Json;

use crate::agent::{error_status, model, neutral, time, token};
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::{Thread, Turn};

pub struct Message<'a> {
    pub data: Json<'a>,
    pub parts: &'a [Json<'a>],
    /// A fork's copies have new ids, but keep their times and so are older than their session.
    pub session_created_at: Time,
}

impl Message<'_> {
    /// `None` if it is corrupt.
    pub fn read(&self, thread: &mut Thread, journal: &mut Journal<'_>) -> Option<()> {
        let [role, times, tokens, name, provider, finish, error, is_summary, path] =
            self.data.whole_fields([
                "role",
                "time",
                "tokens",
                "modelID",
                "providerID",
                "finish",
                "error",
                "summary",
                "path",
            ])?;
        self.parts
            .iter()
            .filter(|part| part.whole_fields([]).is_none())
            .for_each(|_| journal.skip(Skip::Corrupt));
        if !role.is("assistant") {
            let texts = self.parts.iter().filter(|part| part.get("type").is("text"));
            texts.for_each(|part| {
                thread.prompt.message(Operation::Messages, BlockKind::User, part.get("text"))
            });
            return Some(());
        }
        let [created, completed] = times.fields(["created", "completed"]).map(time);
        let (created, operation) = (created?, neutral::operation(&provider.lossy_text()));
        thread.prompt.enter(&path.get("cwd").lossy_text());
        let ends_a_step = |part: &Json<'_>| part.get("type").is("step-finish");
        let mut steps: Vec<_> = self
            .parts
            .split_inclusive(ends_a_step)
            .filter(|step| step.last().is_some_and(ends_a_step))
            .collect();
        let has_steps = steps.len() > 1;
        if !has_steps {
            steps = vec![self.parts];
        }
        let mut at = created;
        for (index, step) in steps.iter().enumerate() {
            let [own_tokens, own_reason] =
                step.last().filter(|_| has_steps).copied().unwrap_or_default().fields(["tokens", "reason"]);
            let (tokens, reason) = if has_steps { (own_tokens, own_reason) } else { (tokens, finish) };
            let mut turn = match created < self.session_created_at {
                true => thread.begin_copy(operation, at, thread.origin.external_session.clone(), journal),
                false => thread.begin(operation, at, journal),
            };
            let request = &mut turn.facts.0;
            thread.billing = neutral::served_by(request, token(provider), model(name));
            request.origin.purpose = if is_summary.is_true() { Purpose::Compaction } else { Purpose::Turn };
            let error = if index + 1 == steps.len() { error } else { Json::default() };
            let ending = match error.get("name") {
                name if name.is("MessageAbortedError") => "aborted".into(),
                name if name.is_set() => "error".into(),
                _ => reason.lossy_text(),
            };
            neutral::take_ending(request, &ending);
            let has_usage = neutral::take_usage(request, usage(tokens, name), None);
            let (succeeded, status) = (
                request.outcome == Outcome::Succeeded,
                error_status(error.get("data").get("statusCode").count()),
            );
            // A message is complete only when its calls have run, which can be long after its response.
            let (last_issued, last_answered) = calls(step, &mut turn, thread, journal);
            turn.touch(last_issued.or(completed.filter(|_| index + 1 == steps.len())), journal);
            at = at.max(last_answered.unwrap_or(at));
            match status.filter(|_| !has_usage) {
                Some(status) => turn.refuse(status),
                None if has_usage || succeeded && completed.is_some() => {}
                None if completed.is_none() => continue,
                None => {
                    journal.skip(Skip::NoUsage);
                    continue;
                }
            }
            // Two sub-agents can start in one millisecond, and fail alike.
            let key =
                format!("{index} {:?} {:?}", turn.facts.0.bill.usage(), completed.filter(|_| !has_usage));
            thread.finish(turn, key.as_bytes(), journal);
        }
        if is_summary.is_true() && !error.is_set() {
            thread.compact(true);
        }
        Some(())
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
            let result = is_news.then(|| result.clone());
            result.into_iter().for_each(|result| thread.report(turn, result, end, journal));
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
