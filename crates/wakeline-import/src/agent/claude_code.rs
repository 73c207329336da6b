//! Claude Code. A response is one line for each of its content blocks, all with its id and its usage.

mod context;
mod strand;

use std::collections::HashMap;

use wakeline_core::Operation::Messages;
use wakeline_core::{Billing, BlockKind, Name, Time};
use wakeline_observe::Json;
use xxhash_rust::xxh3::xxh3_64;

use self::strand::{Asked, Strand};
use super::values::{Seen, error_status, leading_status, members, time};
use super::{Format, Lines, Reader};
use crate::journal::Journal;
use crate::thread::{Compaction, Thread};

pub static FORMAT: Format = Format {
    agent: "claude-code",
    provider: "anthropic",
    catalog: "anthropic",
    sends_no_session_id: false,
    lines: Some(Lines {
        recognises: |line| {
            let [kind, session, leaf, message] = line.fields(["type", "sessionId", "leafUuid", "messageId"]);
            kind.is_text() && (session.is_text() || leaf.is_text() || message.is_text())
        },
        reader: |_| Box::<ClaudeCode>::default(),
    }),
};

/// Records that say nothing about requests.
const IGNORED: [&str; 28] = [
    "agent-color",
    "agent-name",
    "agent-setting",
    "ai-title",
    "api-request-blob",
    "atis-latch",
    "attribution-snapshot",
    "bridge-session",
    "call-started",
    "content-replacement",
    "cost-state",
    "custom-title",
    "file-history-delta",
    "file-history-snapshot",
    "last-prompt",
    "marble-origami-commit",
    "marble-origami-snapshot",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "speculation-accept",
    "summary",
    "tag",
    "task-summary",
    "tools-used",
    "worktree-state",
];

members! {
    struct Line {
        kind: "type",
        session: "sessionId",
        agent: "agentId",
        is_sidechain: "isSidechain",
        uuid: "uuid",
        parent: "parentUuid",
        at: "timestamp",
        cwd: "cwd",
        version: "version",
        message: "message",
        attachment: "attachment",
        rendered: "rendered",
        request_id: "requestId",
        requested_in: "requestSessionId",
        forked_from: "forkedFrom",
        lifetime: "promptCacheRequested",
        is_error: "isApiErrorMessage",
    }
}

#[derive(Default)]
struct ClaudeCode {
    /// By session and sub-agent: older versions write them all to one file. The latest used is last.
    strands: Vec<Strand>,
    lines: Seen,
    responses: Seen,
    /// For sub-agents that have no id: the first line of the chain that each line is in.
    roots: HashMap<u64, u64>,
    billing: Billing,
}

impl Reader for ClaudeCode {
    fn line(&mut self, json: Json<'_>, journal: &mut Journal<'_>) -> Option<()> {
        let line = Line::read(json)?;
        let kind = line.kind.lossy_text();
        match &*kind {
            "user" | "assistant" | "attachment" | "system" | "api-request" | "api-request-shape" => {
                if !line.uuid.is_text() || self.lines.insert(line.uuid) {
                    return self.record(&kind, &line, json, journal);
                }
            }
            "api-request-route" => self.billing = context::billing(json.get("credential")),
            other if IGNORED.contains(&other) => {}
            other => journal.unknown_type(other),
        }
        Some(())
    }

    fn end(&mut self, journal: &mut Journal<'_>) {
        self.strands.iter_mut().for_each(|strand| strand.close(journal));
    }
}

impl ClaudeCode {
    /// Beyond this many in one file, the one that was used longest ago has ended.
    const MAX_STRANDS: usize = 64;

    /// A line of some strand. `json` is all of it, for the members that few lines have.
    fn record(
        &mut self,
        kind: &str,
        line: &Line<'_>,
        json: Json<'_>,
        journal: &mut Journal<'_>,
    ) -> Option<()> {
        let at = time(line.at);
        if kind == "assistant" {
            return self.assistant(line, json, at, journal);
        }
        let strand = self.enter(line, journal);
        match kind {
            "user" => {
                strand.thread.prompt.message(Messages, BlockKind::User, line.message);
                strand.thread.heard(at);
            }
            "attachment" if line.attachment.get("type").is("model_call") => {
                strand.model_call(line.attachment, line.uuid, at?, journal)
            }
            "attachment" => context::attachment(line.attachment, line.rendered, &mut strand.thread.prompt),
            "system" => match &*json.get("subtype").lossy_text() {
                "api_error" => {
                    let [status, id, older_id] =
                        json.get("error").fields(["status", "requestId", "requestID"]);
                    let id = if id.is_set() { id } else { older_id };
                    strand.copied_from = line.copied_from().or(strand.copied_from.take());
                    strand.fail(error_status(status.count()), id, line.uuid, at?, journal);
                }
                "compact_boundary" => {
                    strand.close(journal);
                    strand.thread.compact(Compaction::Unrecorded);
                }
                _ => {}
            },
            "api-request" => {
                let [shape, parameters] = json.fields(["shapeHash", "params"]);
                strand.ask(Asked { at, model: parameters.get("model").model_name() }, shape, journal);
            }
            "api-request-shape" => {
                let [name, shape] = json.fields(["shapeHash", "shape"]);
                strand.define_shape(name, shape, journal);
            }
            _ => {}
        }
        Some(())
    }

    /// A block of a response, or an error in its place.
    fn assistant(
        &mut self,
        line: &Line<'_>,
        json: Json<'_>,
        at: Option<Time>,
        journal: &mut Journal<'_>,
    ) -> Option<()> {
        let [id, model, content] = line.message.try_fields(["id", "model", "content"]).ok()?;
        let is_error = line.is_error.is_true();
        let is_response = !is_error && !model.is("<synthetic>");
        if is_response && (!id.is_text() || at.is_none()) {
            return None;
        }
        let is_first_line = !is_error && self.responses.insert(id);
        let strand = self.enter(line, journal);
        strand.copied_from =
            line.copied_from().filter(|from| Some(from) != strand.thread.origin.external_session.as_ref());
        if is_error {
            let text = content.items().next().unwrap_or_default().get("text").lossy_text();
            let status = error_status(json.get("apiErrorStatus").count())
                .or_else(|| leading_status(text.strip_prefix("API Error: ")?));
            strand.fail(status, line.request_id, line.uuid, at?, journal);
        } else if is_response {
            if is_first_line {
                let mut turn = strand.begin(at?, journal);
                turn.request().provider_request_id = line.request_id.token();
                turn.request().bill.terms.asked_lifetime = line.lifetime.parse();
                strand.open = Some((id.token()?, turn));
            }
            strand.answer(id, line.message, content, at, journal);
        }
        Some(())
    }

    /// The line's strand, with what every line says of it.
    fn enter(&mut self, line: &Line<'_>, journal: &mut Journal<'_>) -> &mut Strand {
        let sub_agent =
            line.agent.token().or_else(|| line.is_sidechain.is_true().then(|| self.chain_of(line)));
        let billing = self.billing;
        let strand = self.strand(line.session, sub_agent, journal);
        strand.thread.billing = billing;
        strand.thread.prompt.enter(&line.cwd.lossy_text());
        if line.version.is_text() {
            strand.thread.origin.agent_version = line.version.token();
        }
        strand
    }

    fn strand(
        &mut self,
        session: Json<'_>,
        sub_agent: Option<Name>,
        journal: &mut Journal<'_>,
    ) -> &mut Strand {
        let is_it = |Strand { thread: Thread { origin, .. }, .. }: &Strand| {
            origin.thread == sub_agent
                && origin
                    .external_session
                    .as_ref()
                    .map_or_else(|| session.token().is_none(), |id| session.is(id))
        };
        match self.strands.iter().rposition(is_it) {
            Some(index) => self.strands[index..].rotate_left(1),
            None => {
                if self.strands.len() == Self::MAX_STRANDS {
                    self.strands.remove(0).close(journal);
                }
                self.strands.push(Strand::new(session.token(), sub_agent, journal));
            }
        }
        let last = self.strands.len() - 1;
        &mut self.strands[last]
    }

    fn chain_of(&mut self, line: &Line<'_>) -> Name {
        let own = xxh3_64(line.uuid.raw());
        let root = self.roots.get(&xxh3_64(line.parent.raw())).copied().unwrap_or(own);
        self.roots.insert(own, root);
        Name::new(&format!("sub-{:08x}", root as u32))
    }
}

impl Line<'_> {
    /// The session that a fork took it from.
    fn copied_from(&self) -> Option<Name> {
        self.requested_in.token().or_else(|| self.forked_from.get("sessionId").token())
    }
}
