//! Gemini CLI. A message is written again whenever it changes. Older versions keep one JSON document.

mod message;

use wakeline_core::Operation::GenerateContent;
use wakeline_core::{BlockKind, Name};
use wakeline_observe::Json;

use super::values::{Seen, id_in, members, time};
use super::{Format, Lines, Reader};
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::{Compaction, Thread, Turn};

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

members! {
    /// A message, the file's header, or a change to either.
    struct Line {
        id: "id",
        at: "timestamp",
        kind: "type",
        content: "content",
        tokens: "tokens",
        calls: "toolCalls",
        set: "$set",
        patch: "$patch",
        rewind: "$rewindTo",
        session: "sessionId",
        messages: "messages",
    }
}

struct GeminiCli {
    thread: Thread,
    open: Option<(Name, Turn)>,
    /// The open message, as it was last written.
    message: Vec<u8>,
    /// The agent has opened the file again since the last request: to resume, unless it then compacted.
    is_taken_up: bool,
    seen: Seen,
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
        let Line { id, at, kind, content, tokens, calls, set, patch, rewind, session, messages } =
            Line::read(line)?;
        match &*kind.lossy_text() {
            "gemini" if tokens.is_object() || calls.is_set() => {
                let (name, at) = (id.token()?, time(at)?);
                if self.seen.insert(id) {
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
                    && self.seen.insert(id) =>
            {
                self.close(journal);
                self.thread.compact(Compaction::Unrecorded);
                self.is_taken_up = false;
            }
            "user" if self.seen.insert(id) => {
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
        Self { thread, open: None, message: Vec::new(), is_taken_up: false, seen: Seen::default() }
    }

    fn header(&mut self, header: Json<'_>, messages: Json<'_>, journal: &mut Journal<'_>) {
        let [session, at, kind, folders] = header.fields(["sessionId", "startTime", "kind", "directories"]);
        // A sub-agent's file lies in a folder that is named after its session.
        let parent = journal.path.parent().and_then(id_in).filter(|_| kind.is("subagent"));
        let origin = &mut self.thread.origin;
        origin.thread = parent.as_ref().and(session.token());
        origin.external_session = parent.or(session.token());
        self.thread.prompt.enter(&folders.items().next().unwrap_or_default().lossy_text());
        self.thread.runs.starts_at = time(at);
        self.messages(messages, journal);
    }

    fn set(&mut self, fields: Json<'_>, journal: &mut Journal<'_>) {
        let [session, updated, messages] = fields.fields(["sessionId", "lastUpdated", "messages"]);
        if session.is_set() {
            self.close(journal);
            self.is_taken_up = true;
        } else if self.open.is_none() {
            self.thread.runs.starts_at = self.thread.runs.starts_at.or(time(updated));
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
        if message::read(Json::new(&self.message), &mut turn, &mut self.thread) {
            self.thread.finish(turn, id.as_bytes(), journal)
        } else {
            journal.skip(Skip::NoUsage)
        }
    }
}
