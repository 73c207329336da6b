//! One thread of a conversation, as its reader goes through it: the prompt so far, and each request in turn.
//!
//! All that is added between two requests becomes one block, so a transcript costs the store a row a request.

use std::time::Duration;

use wakeline_core::{
    Bill, Billing, Block, BlockKind, Declaration, Event, Fingerprint, Finish, Limit, Limits, Name, Note,
    Operation, Origin, Outcome, Record, ReportedCall, Request, RequestId, RequestLog, Source, Time, Tips,
    ToolResult,
};
use wakeline_observe::{Heard, Interpreter};

use crate::agent::Format;
use crate::importer::Place;
use crate::journal::Journal;

/// As on the wire.
const MAX_BLOCKS: usize = 20_000;
/// An input that is older than this did not start the request.
const LONGEST_WAIT: Duration = Duration::from_mins(10);
/// After this much silence, the agent is taken to have been started again.
const RUN_GAP: Duration = Duration::from_mins(30);

pub struct Thread {
    pub origin: Origin,
    pub prompt: Interpreter,
    pub billing: Billing,
    pub tips: Tips,
    /// Where the transcript gives none, the working folder stands in.
    pub remote: Option<String>,
    /// When the agent's process began, if the transcript says so.
    pub run_starts_at: Option<Time>,
    format: &'static Format,
    /// What later requests can still build on. The first `sent` are stored, as of `sent_on`.
    blocks: Vec<Block>,
    sent: usize,
    sent_on: i64,
    heard_at: Option<Time>,
    compacted: bool,
    /// The last block holds a skill, which a later session must take for history.
    follows_a_skill: bool,
    has_project: bool,
    /// When the run's last request ended, and its position.
    run: Option<(Time, u64)>,
}

/// A request whose response is still being read.
pub struct Turn {
    pub facts: Box<(Request, RequestLog)>,
    /// The time of its first record, which is the same in every copy.
    first_at: Time,
    /// The position of its last record.
    position: u64,
}

impl Thread {
    pub fn new(format: &'static Format, journal: &Journal<'_>) -> Self {
        let importer = journal.importer;
        Self {
            origin: Origin {
                agent: Some(format.agent.into()),
                is_coding_agent: true,
                machine: importer.machine,
                ..importer.caller.origin()
            },
            prompt: Interpreter::new(format.agent, &importer.caller),
            billing: Billing::Unknown,
            tips: Tips::default(),
            remote: None,
            run_starts_at: None,
            format,
            blocks: Vec::new(),
            sent: 0,
            sent_on: 0,
            heard_at: None,
            compacted: false,
            follows_a_skill: false,
            has_project: false,
            run: None,
        }
    }

    /// The model was given something to answer.
    pub fn heard(&mut self, at: Option<Time>) {
        self.heard_at = self.heard_at.max(at);
    }

    /// A summary replaces the history. Results that no request has carried yet stay.
    pub fn compact(&mut self, has_own_request: bool) {
        self.compacted = !has_own_request;
        self.restart();
    }

    /// Makes one block of what `fill` gives the prompt, apart from the history.
    pub fn preamble(
        &mut self,
        kind: BlockKind,
        text: &[u8],
        journal: &Journal<'_>,
        fill: impl FnOnce(&mut Interpreter),
    ) -> Option<Fingerprint> {
        let caller = &journal.importer.caller;
        let mut apart = Interpreter::new(self.format.agent, caller);
        fill(&mut apart);
        let Heard { bytes, notes, .. } = apart.take();
        let id =
            caller.key.fingerprint(&xxhash_rust::xxh3::xxh3_128_with_seed(text, kind as u64).to_le_bytes());
        if bytes > 0 && !self.blocks.iter().any(|block| block.id == id) {
            self.blocks.push(Block { id, parent: None, content: id, kind, bytes, opaque: false, notes });
        }
        (bytes > 0).then_some(id)
    }

    /// Seals the prompt. `at` is when the response was first heard of.
    pub fn begin(&mut self, operation: Operation, at: Time, journal: &Journal<'_>) -> Turn {
        let mut turn = self.aside(operation, at, journal);
        let (request, log) = &mut *turn.facts;
        request.started_at =
            self.heard_at.take().filter(|heard| (at - LONGEST_WAIT..=at).contains(heard)).unwrap_or(at);
        request.compacted = self.compacted;
        if self.prompt.inspects() {
            request.limits |= self.seal(at, journal) | Limit::PromptPartial;
            (request.prompt, log.tips) = (self.tips.history, Some(self.tips));
        }
        turn
    }

    /// A request whose prompt is not this thread's.
    pub fn aside(&mut self, operation: Operation, at: Time, journal: &Journal<'_>) -> Turn {
        if !std::mem::replace(&mut self.has_project, true) {
            let folder = || Some(Place::Folder(self.prompt.working_folder()?.into()));
            self.origin.project = self
                .remote
                .take()
                .map(Place::Remote)
                .or_else(folder)
                .and_then(|place| journal.importer.project(place));
        }
        let request = Request {
            sources: Source::Transcript.into(),
            origin: self.origin.clone(),
            operation,
            provider: self.format.provider.into(),
            started_at: at,
            ended_at: at,
            status: Some(200),
            bill: Bill { catalog: self.format.catalog.into(), ..Bill::default() },
            limits: Limit::RequestsNotRecorded.into(),
            ..Request::default()
        };
        Turn {
            facts: Box::new((request, RequestLog { streamed: true, ..self.prompt.log() })),
            first_at: at,
            position: journal.position,
        }
    }

    /// A request that a fork inherited from `session`. It counts only where its original is gone.
    pub fn begin_copy(
        &mut self,
        operation: Operation,
        at: Time,
        session: Option<Name>,
        journal: &Journal<'_>,
    ) -> Turn {
        self.inherit();
        let mut turn = self.aside(operation, at, journal);
        let (request, log) = &mut *turn.facts;
        (request.origin.external_session, log.calls) = (session, None);
        request.limits |= Limit::OnlyCopyFound;
        turn
    }

    /// What was heard so far is history, and no result or skill of this conversation's.
    pub fn inherit(&mut self) {
        self.prompt.notes().retain(|note| !matches!(note, Note::Result(_) | Note::SkillBody { .. }));
        (self.heard_at, self.compacted) = (None, false);
    }

    /// `key` names the request, in every file that holds it.
    pub fn finish(&mut self, turn: Turn, key: &[u8], journal: &mut Journal<'_>) {
        let Turn { mut facts, first_at, position } = turn;
        let (request, log) = &mut *facts;
        request.id = RequestId::derived(request.origin.owner, Source::Transcript, key, first_at);
        request.bill.billing = self.billing;
        log.requested_model = log.requested_model.take().or_else(|| request.model.clone());
        request.compacted &= request.outcome == Outcome::Succeeded;
        self.compacted &= !request.compacted;
        let (is_new, started_at, ended_at) =
            (position >= journal.resume_at, request.started_at, request.ended_at);
        if log.tips.is_some() {
            self.send_blocks(started_at, is_new, journal);
        }
        let is_own = !request.limits.contains(Limit::OnlyCopyFound);
        if is_new {
            journal.push(&request.origin.clone(), Record::Request(facts));
        }
        if is_own {
            self.extend_run(started_at, ended_at, position, journal);
        }
    }

    /// Tells the store of a result, for when the gateway's blocks stand in place of this thread's.
    pub fn report(&self, turn: &Turn, result: ToolResult, at: Time, journal: &mut Journal<'_>) {
        let call = turn.facts.1.calls.iter().flatten().find(|call| call.key == result.key);
        if let Some(call) = call.filter(|_| turn.position >= journal.resume_at) {
            let (owner, conversation) = (self.origin.owner, self.origin.conversation());
            let (tool, kind) = (call.tool.clone(), call.kind);
            let call = ReportedCall {
                source: Source::Transcript,
                owner,
                conversation,
                at,
                tool,
                kind,
                result,
                is_measured: true,
            };
            journal.push(&self.origin, Record::ReportedCall(Box::new(call)));
        }
    }

    /// The agent's process has ended, as far as the transcript shows.
    pub fn end_run(&mut self, journal: &mut Journal<'_>) {
        if let Some((at, position)) = self.run.take().filter(|_| self.format.sends_no_session_id) {
            self.declare(Event::Completed, at, position, journal);
        }
    }

    fn extend_run(&mut self, started_at: Time, ended_at: Time, position: u64, journal: &mut Journal<'_>) {
        if self.format.sends_no_session_id && self.run.is_some_and(|(last, _)| last + RUN_GAP < started_at) {
            self.end_run(journal);
        }
        let began =
            self.run_starts_at.take().filter(|at| (started_at - LONGEST_WAIT..started_at).contains(at));
        match self.run.replace((ended_at, position)) {
            None => self.declare(Event::Started, began.unwrap_or(started_at), position, journal),
            // An earlier import took that request for the run's last.
            Some((last, before)) if self.format.sends_no_session_id && before < journal.resume_at => self
                .declare(
                    Event::Started,
                    (last + Duration::from_millis(1)).min(started_at),
                    position,
                    journal,
                ),
            Some(_) => {}
        }
    }

    fn declare(&self, event: Event, at: Time, position: u64, journal: &mut Journal<'_>) {
        let origin = &self.origin;
        if position >= journal.resume_at && origin.thread.is_none() && origin.external_session.is_some() {
            let declaration = Declaration {
                source: Source::Transcript,
                origin: origin.clone(),
                at,
                event,
                definition: None,
            };
            journal.push(origin, Record::Declaration(Box::new(declaration)));
        }
    }

    fn seal(&mut self, at: Time, journal: &Journal<'_>) -> Limits {
        let Heard { bytes, notes, cut } = self.prompt.take();
        let mut limits = if cut { Limit::ActivityLimitReached.into() } else { Limits::empty() };
        if self.blocks.len() >= MAX_BLOCKS {
            self.restart();
            limits |= Limit::BlockLimitReached;
        }
        if bytes > 0 || !notes.is_empty() {
            let has_skill = notes.iter().any(|note| matches!(note, Note::SkillBody { .. }));
            if std::mem::replace(&mut self.follows_a_skill, has_skill) {
                self.extend(Block { kind: BlockKind::Assistant, ..Block::default() }, at, journal);
            }
            let has_result = notes.iter().any(|note| matches!(note, Note::Result(_)));
            let kind = if has_result { BlockKind::ToolResult } else { BlockKind::User };
            self.extend(Block { kind, bytes, notes, ..Block::default() }, at, journal);
        }
        limits
    }

    /// A transcript never repeats its history, so a block's place names it as well as its content would.
    fn extend(&mut self, block: Block, at: Time, journal: &Journal<'_>) {
        let parent = self.tips.history;
        let thread = self.origin.thread.as_deref().unwrap_or_default();
        let place = [
            parent.unwrap_or_default().0,
            at.millis() as u64,
            block.bytes,
            xxhash_rust::xxh3::xxh3_64(thread.as_bytes()),
        ];
        let id = journal.importer.caller.key.fingerprint(place.map(u64::to_le_bytes).as_flattened());
        self.blocks.push(Block { id, parent, content: id, ..block });
        self.tips.history = Some(id);
    }

    fn restart(&mut self) {
        self.blocks.retain(|block| matches!(block.kind, BlockKind::Tool | BlockKind::System));
        (self.sent, self.tips.history, self.follows_a_skill) = (0, None, false);
    }

    /// As from the gateway, blocks that are still in use are sent again each day, and so outlive retention.
    fn send_blocks(&mut self, at: Time, is_new: bool, journal: &mut Journal<'_>) {
        let from = if std::mem::replace(&mut self.sent_on, at.day()) == at.day() { self.sent } else { 0 };
        self.sent = self.blocks.len();
        if is_new && from < self.sent {
            let (owner, conversation) = (self.origin.owner, self.origin.conversation());
            journal.push(
                &self.origin,
                Record::Blocks { owner, conversation, seen_at: at, blocks: self.blocks[from..].into() },
            );
        }
    }
}

impl Turn {
    /// The record that is being read adds to it.
    pub fn touch(&mut self, at: Option<Time>, journal: &Journal<'_>) {
        let request = &mut self.facts.0;
        (request.ended_at, self.position) = (request.ended_at.max(at.unwrap_or_default()), journal.position);
    }

    /// For an agent that says when it sent the request.
    pub fn sent_at(&mut self, at: Option<Time>) {
        if let Some(at) = at.filter(|at| (self.first_at - RUN_GAP..=self.first_at).contains(at)) {
            self.facts.0.started_at = at;
        }
    }

    /// The provider answered with an error status.
    pub fn refuse(&mut self, status: u16) {
        let request = &mut self.facts.0;
        (request.status, request.outcome, request.finish) =
            (Some(status), Outcome::Failed, Some(Finish::Error));
        request.bill.refused = true;
        request.limits -= Limit::UsageMissing;
    }
}
