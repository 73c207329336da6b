//! One thread of a conversation, as its reader goes through it: the prompt so far, and each request in turn.

mod blocks;
mod runs;
mod turn;

use std::time::Duration;

use wakeline_core::{
    Bill, Billing, BlockKind, Fingerprint, Limit, Name, Note, Operation, Origin, Outcome, Record,
    ReportedCall, Request, RequestId, RequestLog, Source, Time, ToolResult,
};
use wakeline_observe::Interpreter;

use self::blocks::Blocks;
use self::runs::Runs;
pub use self::turn::Turn;
use crate::agent::Format;
use crate::journal::Journal;
use crate::workstation::Place;

/// What came longer than this before a request did not start it.
const LONGEST_WAIT: Duration = Duration::from_mins(10);

pub struct Thread {
    pub origin: Origin,
    pub prompt: Interpreter,
    pub blocks: Blocks,
    pub runs: Runs,
    pub billing: Billing,
    /// The URL of its git remote. Where the transcript gives none, the working folder stands in.
    pub remote: Option<String>,
    format: &'static Format,
    /// When the model was last given something to answer.
    heard_at: Option<Time>,
    /// The history was summarised, and no request has said so yet.
    compacted: bool,
    has_sought_project: bool,
}

/// Whether the transcript has the request that made a summary.
#[derive(PartialEq)]
pub enum Compaction {
    Recorded,
    /// The next request that succeeds stands for it.
    Unrecorded,
}

impl Thread {
    pub fn new(format: &'static Format, journal: &Journal<'_>) -> Self {
        let workstation = journal.workstation;
        Self {
            origin: Origin {
                agent: Some(format.agent.into()),
                is_coding_agent: true,
                machine: workstation.machine,
                ..workstation.caller.origin()
            },
            prompt: Interpreter::new(format.agent, &workstation.caller),
            blocks: Blocks::default(),
            runs: Runs::new(format),
            billing: Billing::Unknown,
            remote: None,
            format,
            heard_at: None,
            compacted: false,
            has_sought_project: false,
        }
    }

    /// The model was given something to answer.
    pub fn heard(&mut self, at: Option<Time>) {
        self.heard_at = self.heard_at.max(at);
    }

    /// A summary replaces the history. Results that no request has carried yet stay.
    pub fn compact(&mut self, compaction: Compaction) {
        self.compacted = compaction == Compaction::Unrecorded;
        self.blocks.forget_history();
    }

    /// What was heard so far is history, and no result or skill of this conversation's.
    pub fn inherit(&mut self) {
        self.prompt.notes().retain(|note| !is_work(note));
        (self.heard_at, self.compacted) = (None, false);
    }

    /// Makes one block, apart from the history, of what `fill` reads from `text`.
    pub fn preamble(
        &mut self,
        kind: BlockKind,
        text: &[u8],
        journal: &Journal<'_>,
        fill: impl FnOnce(&mut Interpreter),
    ) -> Option<Fingerprint> {
        let mut apart = Interpreter::new(self.format.agent, &journal.workstation.caller);
        fill(&mut apart);
        self.blocks.add_preamble(kind, text, apart.take(), journal.key())
    }

    /// A request with the prompt so far. `at` is when its response was first heard of.
    pub fn begin(&mut self, operation: Operation, at: Time, journal: &Journal<'_>) -> Turn {
        let mut turn = self.begin_aside(operation, at, journal);
        let (request, log) = &mut *turn.facts;
        request.started_at =
            self.heard_at.take().filter(|heard| (at - LONGEST_WAIT..=at).contains(heard)).unwrap_or(at);
        request.compacted = self.compacted;
        if self.prompt.inspects() {
            let thread = self.origin.thread.as_deref().unwrap_or_default();
            request.limits |= self.blocks.add_history(self.prompt.take(), thread, at, journal.key());
            request.limits |= Limit::PromptPartial;
            (request.prompt, log.tips) = (self.blocks.tips.history, Some(self.blocks.tips));
        }
        turn
    }

    /// A request whose prompt is not this thread's.
    pub fn begin_aside(&mut self, operation: Operation, at: Time, journal: &Journal<'_>) -> Turn {
        if !std::mem::replace(&mut self.has_sought_project, true) {
            let folder = || Some(Place::Folder(self.prompt.working_folder()?.into()));
            let place = self.remote.take().map(Place::Remote).or_else(folder);
            self.origin.project = place.and_then(|place| journal.workstation.project(place));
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
        let log = RequestLog { streamed: true, ..self.prompt.log() };
        Turn { facts: Box::new((request, log)), first_at: at, position: journal.position }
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
        let mut turn = self.begin_aside(operation, at, journal);
        let (request, log) = &mut *turn.facts;
        (request.origin.external_session, log.calls) = (session, None);
        request.limits |= Limit::OnlyCopyFound;
        turn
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

        let (is_new, during) = (journal.is_new(position), request.started_at..request.ended_at);
        let is_copy = request.limits.contains(Limit::OnlyCopyFound);
        let unsent = if log.tips.is_some() { self.blocks.take_unsent(during.start) } else { &[] };
        if is_new && !unsent.is_empty() {
            let (owner, conversation) = (self.origin.owner, self.origin.conversation());
            let blocks = Record::Blocks { owner, conversation, seen_at: during.start, blocks: unsent.into() };
            journal.push(&self.origin, blocks);
        }
        if is_new {
            journal.push_request(facts);
        }
        if !is_copy {
            self.runs.extend(&self.origin, during, position, journal);
        }
    }

    /// Tells the store of a result, for when the gateway's blocks stand in place of this thread's.
    pub fn report(&self, turn: &Turn, result: ToolResult, at: Time, journal: &mut Journal<'_>) {
        let call = turn.facts.1.calls.iter().flatten().find(|call| call.key == result.key);
        let Some(call) = call.filter(|_| journal.is_new(turn.position)) else { return };
        let call = ReportedCall {
            source: Source::Transcript,
            owner: self.origin.owner,
            conversation: self.origin.conversation(),
            at,
            tool: call.tool.clone(),
            kind: call.kind,
            result,
            is_measured: true,
        };
        journal.push(&self.origin, Record::ReportedCall(Box::new(call)));
    }

    /// The agent's process has ended, as far as the transcript shows.
    pub fn end_run(&mut self, journal: &mut Journal<'_>) {
        self.runs.end(&self.origin, journal);
    }
}

/// Whether it tells of something that was done, which must not count again where the history is repeated.
pub fn is_work(note: &Note) -> bool {
    matches!(note, Note::Result(_) | Note::SkillBody { .. })
}
