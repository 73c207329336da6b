//! Reads messages that an agent wrote down, with the code that reads them on the wire. So a call, a file or a
//! result has the same fingerprint from either source.

use std::sync::Arc;

use wakeline_core::{BlockKind, Caller, Inspection, Limit, Name, Note, Operation, Request, RequestLog};

use crate::agent::Agent;
use crate::ending::{Ending, conclude};
use crate::findings::{Findings, MAX_SKILLS, Places};
use crate::json::Json;
use crate::observer::PARSER_VERSION;
use crate::protocol::{Answer, OpenAiCounts, Piece, Protocol, RawResult, completed_response};
use crate::work::{Issued, MAX_FACTS, Workspace};

/// Follows one thread of one agent. Where the payload policy forbids it, no prompt and no call is read.
pub struct Interpreter {
    workspace: Workspace,
    inspects: bool,
    findings: Findings,
    bytes: u64,
}

/// What was added to a prompt.
#[derive(Default)]
pub struct Heard {
    pub bytes: u64,
    pub notes: Vec<Note>,
    /// There were more notes than are kept.
    pub cut: bool,
}

impl Interpreter {
    pub fn new(agent: &str, caller: &Caller) -> Self {
        let agent = Agent::called(agent);
        Self {
            workspace: Workspace { agent, key: caller.key.clone(), places: vec![Arc::default()] },
            inspects: caller.inspection == Inspection::Full,
            findings: Findings::default(),
            bytes: 0,
        }
    }

    pub fn inspects(&self) -> bool {
        self.inspects
    }

    /// The log of a request that has no calls so far.
    pub fn log(&self) -> RequestLog {
        RequestLog {
            calls: self.inspects.then(Vec::new),
            tools_understood: self.workspace.agent.knows_its_tools(),
            parser_version: PARSER_VERSION,
            ..RequestLog::default()
        }
    }

    pub fn working_folder(&self) -> Option<&str> {
        self.workspace.places.first()?.cwd.as_deref()
    }

    pub fn enter(&mut self, folder: &str) {
        if !folder.is_empty() && self.working_folder() != Some(folder) {
            self.settle_in(Places { cwd: Some(folder.into()), ..Places::default() });
        }
    }

    /// From now on, a file that is read from `location` is this skill's.
    pub fn skill_at(&mut self, name: &str, location: &str) {
        if let Some(name) = Name::token(name) {
            self.findings.skill_at(&name, location);
            self.take_places();
        }
    }

    /// A message, or a block of the system prompt, as `operation` spells it.
    pub fn message(&mut self, operation: Operation, kind: BlockKind, message: Json<'_>) {
        let Some(protocol) = Protocol::of(operation).filter(|_| self.inspects) else { return };
        let mut pieces = Vec::new();
        match kind {
            _ if message.is_text() => pieces.push(Piece::Text(message)),
            BlockKind::Tool => (protocol.tool_pieces)(message, &mut pieces),
            _ => (protocol.message_pieces)(message, &mut pieces),
        }
        pieces.into_iter().for_each(|piece| self.read(piece, kind));
    }

    pub fn text(&mut self, kind: BlockKind, text: &str) {
        if self.inspects {
            self.bytes += text.len() as u64;
            (self.workspace.agent.read_text)(text, kind, &mut self.findings);
            self.take_places();
        }
    }

    pub fn result(&mut self, id: &str, texts: Vec<Json<'_>>, is_error: Option<bool>) {
        if self.inspects {
            self.read(Piece::Result(RawResult { id: id.into(), texts, is_error }), BlockKind::ToolResult);
        }
    }

    /// What the model itself said, which later prompts repeat.
    pub fn said(&mut self, bytes: usize) {
        if self.inspects {
            self.bytes += bytes as u64;
        }
    }

    /// The notes since [`take`](Self::take).
    pub fn notes(&mut self) -> &mut Vec<Note> {
        &mut self.findings.notes
    }

    pub fn take(&mut self) -> Heard {
        use std::mem::take;
        Heard {
            bytes: take(&mut self.bytes),
            notes: take(&mut self.findings.notes),
            cut: take(&mut self.findings.cut),
        }
    }

    /// Takes a whole response, as the request's operation spells it.
    pub fn response(&self, body: Json<'_>, reads_calls: bool, facts: &mut (Request, RequestLog)) {
        let Some(protocol) = Protocol::of(facts.0.operation) else { return };
        let mut reader = (protocol.reader)(Answer::new(reads_calls && facts.1.calls.is_some()));
        let unreadable = reader.whole(body).is_err();
        let mut answer = reader.finish();
        answer.limits |= Limit::ResponseUnreadable.when(unreadable);
        self.take_answer(answer, facts);
    }

    /// Takes a response of the Responses API that completed, from its output items and its counts.
    pub fn response_items<'a>(
        &self,
        items: impl Iterator<Item = Json<'a>>,
        counts: OpenAiCounts,
        facts: &mut (Request, RequestLog),
    ) {
        self.take_answer(completed_response(Answer::new(facts.1.calls.is_some()), items, counts), facts);
    }

    /// Takes one call of a response.
    pub fn call(&self, id: &str, name: &str, arguments: Json<'_>, facts: &mut (Request, RequestLog)) {
        self.issue([Issued { id, name, arguments, ..Issued::default() }], facts);
    }

    fn take_answer(&self, mut answer: Answer, facts: &mut (Request, RequestLog)) {
        self.issue(answer.calls.iter().flatten().map(Issued::from), facts);
        let (request, log) = facts;
        log.provider_reason = answer.provider_reason.take();
        conclude(request, answer, Ending::Complete);
    }

    fn issue<'a>(
        &self,
        issued: impl IntoIterator<Item = Issued<'a>>,
        (request, log): &mut (Request, RequestLog),
    ) {
        let Some(calls) = &mut log.calls else { return };
        let work = self.workspace.understand(issued);
        calls.extend(work.calls);
        request.limits |= Limit::ActivityLimitReached.when(work.cut || calls.len() > MAX_FACTS);
        calls.truncate(MAX_FACTS);
    }

    fn read(&mut self, piece: Piece<'_>, kind: BlockKind) {
        self.bytes += match &piece {
            Piece::Text(text) => text.raw().len() as u64,
            Piece::Tool { bytes, .. } => *bytes,
            Piece::Result(result) => result.texts.iter().map(|text| text.raw().len() as u64).sum(),
        };
        self.findings.read(piece, kind, self.workspace.agent, &self.workspace.key);
        self.take_places();
    }

    fn take_places(&mut self) {
        let found = std::mem::take(&mut self.findings.places);
        if !found.is_empty() {
            self.settle_in(found);
        }
    }

    fn settle_in(&mut self, found: Places) {
        let Some(places) = self.workspace.places.first_mut().map(Arc::make_mut) else { return };
        places.cwd = found.cwd.or(places.cwd.take());
        for skill in found.skill_folders {
            if places.skill_folders.len() < MAX_SKILLS && !places.skill_folders.contains(&skill) {
                places.skill_folders.push(skill);
            }
        }
    }
}
