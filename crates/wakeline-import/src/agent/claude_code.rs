//! Claude Code. A response is one line for each of its content blocks, all with its id and its usage.

mod context;
mod strand;

use std::collections::{HashMap, HashSet};

use wakeline_core::Operation::Messages;
use wakeline_core::{Billing, BlockKind, Name};
use wakeline_observe::Json;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use self::strand::Strand;
use super::{Format, Lines, Reader, error_status, leading_status, model, time, token};
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::Thread;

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

#[derive(Default)]
struct ClaudeCode {
    /// By session and sub-agent: older versions write them all to one file.
    strands: Vec<Strand>,
    /// The lines and the responses so far. Some are written again.
    seen: HashSet<u64>,
    /// For sub-agents that have no id: the first line of the chain that each line is in.
    roots: HashMap<u64, u64>,
    billing: Billing,
}

impl Reader for ClaudeCode {
    fn line(&mut self, line: Json<'_>, journal: &mut Journal<'_>) -> Option<()> {
        let [
            kind,
            session,
            agent,
            is_sidechain,
            uuid,
            parent,
            at,
            cwd,
            version,
            message,
            attachment,
            rendered,
            request_id,
            requested_in,
            forked_from,
            lifetime,
            is_error,
        ] = line.whole_fields([
            "type",
            "sessionId",
            "agentId",
            "isSidechain",
            "uuid",
            "parentUuid",
            "timestamp",
            "cwd",
            "version",
            "message",
            "attachment",
            "rendered",
            "requestId",
            "requestSessionId",
            "forkedFrom",
            "promptCacheRequested",
            "isApiErrorMessage",
        ])?;
        let kind = kind.lossy_text();
        match &*kind {
            "user" | "assistant" | "attachment" | "system" | "api-request" | "api-request-shape" => {}
            "api-request-route" => {
                self.billing = context::billing(line.get("credential"));
                return Some(());
            }
            other if IGNORED.contains(&other) => return Some(()),
            other => {
                journal.unknown_type(other);
                return Some(());
            }
        }
        let at = time(at);
        if uuid.is_text() && !self.seen.insert(xxh3_64(uuid.raw())) {
            return Some(());
        }
        let is_response = kind == "assistant" && !is_error.is_true();
        let [id, answered_by, content] = if kind == "assistant" {
            message.try_fields(["id", "model", "content"]).ok()?
        } else {
            Default::default()
        };
        if is_response && !answered_by.is("<synthetic>") && (!id.is_text() || at.is_none()) {
            return None;
        }
        // The seed keeps a response apart from a line with the same id.
        let is_first_line = is_response && self.seen.insert(xxh3_64_with_seed(id.raw(), 1));
        let sub_agent = token(agent).or_else(|| is_sidechain.is_true().then(|| self.chain_of(uuid, parent)));
        let strand = self.strand(session, sub_agent, journal);
        strand.thread.prompt.enter(&cwd.lossy_text());
        if version.is_text() {
            strand.thread.origin.agent_version = token(version);
        }
        let copied_from = || token(requested_in).or_else(|| token(forked_from.get("sessionId")));
        match &*kind {
            "assistant" => {
                strand.copied_from =
                    copied_from().filter(|from| Some(from) != strand.thread.origin.external_session.as_ref());
                if !is_response {
                    let text = content.items().next().unwrap_or_default().get("text").lossy_text();
                    let status = error_status(line.get("apiErrorStatus").count())
                        .or_else(|| leading_status(text.strip_prefix("API Error: ")?));
                    strand.fail(status, request_id, uuid, at?, journal);
                } else if !answered_by.is("<synthetic>") {
                    if is_first_line {
                        let mut turn = strand.begin(at?, journal);
                        turn.facts.0.provider_request_id = token(request_id);
                        turn.facts.0.bill.terms.asked_lifetime =
                            lifetime.text().and_then(|text| text.parse().ok());
                        strand.open = Some((token(id)?, turn));
                    }
                    strand.answer(id, message, content, at, journal);
                }
            }
            "user" => {
                strand.thread.prompt.message(Messages, BlockKind::User, message);
                strand.thread.heard(at);
            }
            "attachment" if attachment.get("type").is("model_call") => {
                strand.model_call(attachment, uuid, at?, journal)
            }
            "attachment" => context::attachment(attachment, rendered, &mut strand.thread.prompt),
            "system" => match &*line.get("subtype").lossy_text() {
                "api_error" => {
                    let [status, id, older_id] =
                        line.get("error").fields(["status", "requestId", "requestID"]);
                    strand.copied_from = copied_from().or(strand.copied_from.take());
                    strand.fail(
                        error_status(status.count()),
                        if id.is_set() { id } else { older_id },
                        uuid,
                        at?,
                        journal,
                    );
                }
                "compact_boundary" => {
                    strand.close(journal);
                    strand.thread.compact(false);
                }
                _ => {}
            },
            "api-request" => {
                let [shape, parameters] = line.fields(["shapeHash", "params"]);
                let earlier = strand.asked.replace((at, model(parameters.get("model"))));
                if earlier.is_some_and(|(sent_at, _)| sent_at != at) {
                    journal.skip(Skip::NoUsage);
                }
                if let Some(shape) = strand.shapes.get(&xxh3_64(shape.raw())) {
                    [strand.thread.tips.tools, strand.thread.tips.system] = *shape;
                }
                strand.copied_from = None;
            }
            _ => {
                let [name, shape] = line.fields(["shapeHash", "shape"]);
                strand.shapes.insert(xxh3_64(name.raw()), context::shape(shape, &mut strand.thread, journal));
            }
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
                    .map_or_else(|| token(session).is_none(), |id| session.is(id))
        };
        match self.strands.iter().rposition(is_it) {
            Some(index) => self.strands[index..].rotate_left(1),
            None => {
                if self.strands.len() == Self::MAX_STRANDS {
                    self.strands.remove(0).close(journal);
                }
                self.strands.push(Strand::new(token(session), sub_agent, journal));
            }
        }
        let last = self.strands.len() - 1;
        self.strands[last].thread.billing = self.billing;
        &mut self.strands[last]
    }

    fn chain_of(&mut self, uuid: Json<'_>, parent: Json<'_>) -> Name {
        let own = xxh3_64(uuid.raw());
        let root = self.roots.get(&xxh3_64(parent.raw())).copied().unwrap_or(own);
        self.roots.insert(own, root);
        Name::new(&format!("sub-{:08x}", root as u32))
    }
}
