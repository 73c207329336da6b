//! Gemini CLI. A message is written again whenever it changes. Older versions keep one JSON document.

use std::collections::HashSet;

use wakeline_core::Operation::GenerateContent;
use wakeline_core::{BlockKind, Name};
use wakeline_observe::Json;
use xxhash_rust::xxh3::xxh3_64;

use super::{Format, Lines, Reader, id_in, model, spliced, time, token};
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::{Thread, Turn};

pub static FORMAT: Format = Format {
    agent: "gemini-cli",
    provider: "gemini",
    catalog: "google",
    sends_no_session_id: true,
    lines: Some(Lines {
        recognises: |line| {
            let [session, project, kind, tokens] =
                line.fields(["sessionId", "projectHash", "type", "tokens"]);
            session.is_text() && project.is_text() || kind.is("gemini") && tokens.is_object()
        },
        reader: |journal| Box::new(GeminiCli::new(journal)),
    }),
};

/// What the agent puts in the model's mouth after a summary.
const AFTER_COMPACTION: &[u8] = b"Got it. Thanks for the additional context!";

struct GeminiCli {
    thread: Thread,
    open: Option<(Name, Turn)>,
    /// The open message, as it was last written.
    message: Vec<u8>,
    /// The agent has opened the file again since the last request: to resume, unless it then compacted.
    is_taken_up: bool,
    seen: HashSet<u64>,
    body: Vec<u8>,
}

/// `head` is the start of a file.
pub fn is_document(head: Json<'_>) -> bool {
    let key = memchr::memmem::find(head.raw(), b"\"messages\"");
    let spans_the_key = |at: usize| Json::new(&head.raw()[..at]).try_fields([]).is_err();
    head.get("sessionId").is_text() && head.get("projectHash").is_text() && key.is_some_and(spans_the_key)
}

pub fn read_document(document: Json<'_>, journal: &mut Journal<'_>) {
    let mut reader = GeminiCli::new(journal);
    if reader.line(document, journal).is_none() {
        journal.skip(Skip::Unfinished);
    }
    reader.end(journal);
}

impl Reader for GeminiCli {
    fn line(&mut self, line: Json<'_>, journal: &mut Journal<'_>) -> Option<()> {
        let [id, at, kind, content, tokens, calls, set, patch, rewind, session, messages] = line
            .whole_fields([
                "id",
                "timestamp",
                "type",
                "content",
                "tokens",
                "toolCalls",
                "$set",
                "$patch",
                "$rewindTo",
                "sessionId",
                "messages",
            ])?;
        match &*kind.lossy_text() {
            "gemini" if tokens.is_object() || calls.is_set() => {
                let (name, at) = (token(id)?, time(at)?);
                if self.seen.insert(xxh3_64(id.raw())) {
                    self.close(journal);
                    if std::mem::take(&mut self.is_taken_up) {
                        self.thread.end_run(journal);
                    }
                    self.open = Some((name.clone(), self.thread.begin(GenerateContent, at, journal)));
                }
                if let Some((_, turn)) = self.open.as_mut().filter(|(open, _)| *open == name) {
                    turn.touch(None, journal);
                    line.raw().clone_into(&mut self.message);
                }
            }
            "gemini"
                if memchr::memmem::find(content.raw(), AFTER_COMPACTION).is_some()
                    && self.seen.insert(xxh3_64(id.raw())) =>
            {
                self.close(journal);
                self.thread.compact(false);
                self.is_taken_up = false;
            }
            "user" if self.seen.insert(xxh3_64(id.raw())) => {
                // Results are read where they stand beside their calls, as they do in every version.
                let texts =
                    content.items().filter_map(|part| part.members().next().filter(|(key, _)| key == "text"));
                for text in texts.map(|(_, text)| text).chain(content.is_text().then_some(content)) {
                    self.thread.prompt.message(GenerateContent, BlockKind::User, text);
                }
                self.thread.heard(time(at));
            }
            "gemini" | "user" | "info" | "warning" | "error" => {}
            "" if session.is_text() => self.header(line, messages, journal),
            "" if set.is_object() => self.set(set, journal),
            // History that is taken back was still paid for.
            "" if patch.is_set() || rewind.is_set() => {}
            other => journal.unknown_type(other),
        }
        Some(())
    }

    fn end(&mut self, journal: &mut Journal<'_>) {
        self.close(journal);
        self.thread.end_run(journal);
    }
}

impl GeminiCli {
    fn new(journal: &Journal<'_>) -> Self {
        let mut thread = Thread::new(&FORMAT, journal);
        let marker = journal.path.ancestors().skip(2).take(2).map(|folder| folder.join(".project_root"));
        let folder = marker.filter(|file| file.is_file()).find_map(|file| std::fs::read_to_string(file).ok());
        thread.prompt.enter(folder.unwrap_or_default().trim());
        Self {
            thread,
            open: None,
            message: Vec::new(),
            is_taken_up: false,
            seen: HashSet::new(),
            body: Vec::new(),
        }
    }

    fn header(&mut self, header: Json<'_>, messages: Json<'_>, journal: &mut Journal<'_>) {
        let [session, at, kind, folders] = header.fields(["sessionId", "startTime", "kind", "directories"]);
        // A sub-agent's file lies in a folder that is named after its session.
        let parent = journal.path.parent().and_then(id_in).filter(|_| kind.is("subagent"));
        let origin = &mut self.thread.origin;
        origin.thread = parent.as_ref().and(token(session));
        origin.external_session = parent.or(token(session));
        self.thread.prompt.enter(&folders.items().next().unwrap_or_default().lossy_text());
        self.thread.run_starts_at = time(at);
        self.messages(messages, journal);
    }

    fn set(&mut self, fields: Json<'_>, journal: &mut Journal<'_>) {
        let [session, updated, messages] = fields.fields(["sessionId", "lastUpdated", "messages"]);
        if session.is_set() {
            self.close(journal);
            self.is_taken_up = true;
        } else if self.open.is_none() {
            self.thread.run_starts_at = self.thread.run_starts_at.or(time(updated));
        }
        self.messages(messages, journal);
    }

    fn messages(&mut self, list: Json<'_>, journal: &mut Journal<'_>) {
        for message in list.items() {
            // Nothing else is taken for a message, so a file cannot nest them without end.
            if !message.get("type").is_text()
                || message.get("type").is("")
                || self.line(message, journal).is_none()
            {
                journal.skip(Skip::Corrupt);
            }
        }
    }

    fn close(&mut self, journal: &mut Journal<'_>) {
        let Some((id, mut turn)) = self.open.take() else { return };
        let [content, tokens, name, calls] =
            Json::new(&self.message).fields(["content", "tokens", "model", "toolCalls"]);
        let (mut issued, mut results, mut part, prompt) =
            (Vec::new(), Vec::new(), Vec::new(), &mut self.thread.prompt);
        let (mut answered_at, mut skills) = (None, Vec::new());
        for call in calls.items() {
            let [tool, arguments, result, at, shown] =
                call.fields(["name", "args", "result", "timestamp", "resultDisplay"]);
            issued.extend(
                spliced(
                    &mut part,
                    &[br#"{"functionCall":{"name":"#, tool.raw(), br#","args":"#, arguments.raw(), b"}},"],
                )
                .raw(),
            );
            result.items().for_each(|part| results.extend(part.raw().iter().chain(b",")));
            answered_at = answered_at.max(time(at));
            skills.extend(
                tool.is("activate_skill").then(|| (arguments.get("name").lossy_text(), shown.lossy_text())),
            );
        }
        let [input, cached, tool, output, thoughts, total] =
            tokens.fields(["input", "cached", "tool", "output", "thoughts", "total"]).map(Json::raw);
        issued.extend(b"{}");
        results.extend(b"{}");
        let body: [&[u8]; _] = [
            br#"{"candidates":[{"finishReason":"STOP","content":{"parts":["#,
            &issued,
            br#"]}}],"usageMetadata":{"promptTokenCount":"#,
            input,
            br#","cachedContentTokenCount":"#,
            cached,
            br#","toolUsePromptTokenCount":"#,
            tool,
            br#","candidatesTokenCount":"#,
            output,
            br#","thoughtsTokenCount":"#,
            thoughts,
            br#","totalTokenCount":"#,
            total,
            b"}}",
        ];
        prompt.response(spliced(&mut self.body, &body), true, &mut turn.facts);
        (turn.facts.0.model, turn.facts.1.provider_reason) = (model(name), None);
        prompt.said(content.raw().len() + issued.len());
        prompt.message(
            GenerateContent,
            BlockKind::User,
            spliced(&mut self.body, &[br#"{"parts":["#, &results, b"]}"]),
        );
        skills.iter().for_each(|(name, shown)| {
            shown.split('`').nth(1).into_iter().for_each(|folder| prompt.skill_at(name, folder))
        });
        self.thread.heard(answered_at);
        if tokens.is_object() {
            self.thread.finish(turn, id.as_bytes(), journal)
        } else {
            journal.skip(Skip::NoUsage)
        }
    }
}
