//! The requests of the main thread, or of one sub-agent.

use std::collections::HashMap;

use wakeline_core::Operation::Messages;
use wakeline_core::{BlockKind, Fingerprint, Finish, Limit, Name, Purpose, Time};
use wakeline_observe::Json;
use xxhash_rust::xxh3::xxh3_64;

use super::FORMAT;
use crate::agent::values::spliced;
use crate::journal::Journal;
use crate::tally::Skip;
use crate::thread::{Thread, Turn};

pub struct Strand {
    pub thread: Thread,
    pub open: Option<(Name, Turn)>,
    /// The open response's last line, whose usage counts.
    message: Vec<u8>,
    asked: Option<Asked>,
    /// The sub-agent whose history that request held, for one that the agent made for itself.
    on_behalf_of: Option<Name>,
    last_model: Option<Name>,
    /// The session that the last lines were copied from.
    pub copied_from: Option<Name>,
    /// By the hash of their names.
    shapes: HashMap<u64, Shape>,
}

/// A request that has no answer yet.
#[derive(Default)]
pub struct Asked {
    pub at: Option<Time>,
    pub model: Option<Name>,
}

/// What requests have before their history. It is written once, and each of them names it.
#[derive(Clone, Copy)]
struct Shape {
    tools: Option<Fingerprint>,
    system: Option<Fingerprint>,
}

impl Strand {
    pub fn new(session: Option<Name>, sub_agent: Option<Name>, journal: &Journal<'_>) -> Self {
        let mut thread = Thread::new(&FORMAT, journal);
        (thread.origin.external_session, thread.origin.thread) = (session, sub_agent);
        Self {
            thread,
            open: None,
            message: Vec::new(),
            asked: None,
            on_behalf_of: None,
            last_model: None,
            copied_from: None,
            shapes: HashMap::new(),
        }
    }

    pub fn define_shape(&mut self, name: Json<'_>, shape: Json<'_>, journal: &Journal<'_>) {
        let [tools, system] = shape.fields(["tools", "system"]);
        let [tools, system] = [(BlockKind::Tool, tools), (BlockKind::System, system)].map(|(kind, list)| {
            self.thread.preamble(kind, list.raw(), journal, |prompt| {
                list.items().for_each(|item| prompt.message(Messages, kind, item))
            })
        });
        self.shapes.insert(xxh3_64(name.raw()), Shape { tools, system });
    }

    /// `shape` is the name of the request's.
    pub fn ask(&mut self, asked: Asked, shape: Json<'_>, journal: &mut Journal<'_>) {
        if self.asked.as_ref().is_some_and(|unanswered| unanswered.at != asked.at) {
            journal.skip(Skip::NoUsage);
        }
        (self.asked, self.copied_from) = (Some(asked), None);
        if let Some(&Shape { tools, system }) = self.shapes.get(&xxh3_64(shape.raw())) {
            (self.thread.blocks.tips.tools, self.thread.blocks.tips.system) = (tools, system);
        }
    }

    pub fn begin(&mut self, at: Time, journal: &mut Journal<'_>) -> Turn {
        self.close(journal);
        if self.copied_from.is_some() {
            return self.thread.begin_copy(Messages, at, self.copied_from.clone(), journal);
        }
        let mut turn = self.thread.begin(Messages, at, journal);
        let asked = self.asked.take().unwrap_or_default();
        turn.sent_at(asked.at);
        turn.log().requested_model = asked.model;
        // Older versions keep their own housekeeping as sub-agents.
        let origin = &mut turn.request().origin;
        (origin.purpose, origin.thread) = match origin.thread.as_deref().and_then(|name| name.split_once('-'))
        {
            Some(("acompact", _)) => (Purpose::Compaction, None),
            Some(("aprompt_suggestion", _)) => (Purpose::Side, None),
            _ => (Purpose::Turn, origin.thread.take()),
        };
        turn
    }

    pub fn answer(
        &mut self,
        id: Json<'_>,
        message: Json<'_>,
        content: Json<'_>,
        at: Option<Time>,
        journal: &Journal<'_>,
    ) {
        let Some((_, turn)) = self.open.as_mut().filter(|(open, _)| id.is(open)) else { return };
        turn.touch(at, journal);
        message.raw().clone_into(&mut self.message);
        self.thread.prompt.said(content.raw().len());
        for block in content.items() {
            let [kind, id, name, input] = block.fields(["type", "id", "name", "input"]);
            if kind.is("tool_use") {
                self.thread.prompt.call(&id.lossy_text(), &name.lossy_text(), input, &mut turn.facts);
            }
        }
    }

    pub fn close(&mut self, journal: &mut Journal<'_>) {
        let Some((id, mut turn)) = self.open.take() else { return };
        self.thread.prompt.response(Json::new(&self.message), false, &mut turn.facts);
        let (request, log) = &mut *turn.facts;
        // Some versions write a line while its response still streams, and never add the final count.
        if log.provider_reason.is_none() {
            request.limits |= Limit::UsageMissing;
            request.finish =
                log.calls.as_ref().is_some_and(|calls| !calls.is_empty()).then_some(Finish::ToolUse);
        }
        self.last_model.clone_from(&request.model);
        self.thread.finish(turn, id.as_bytes(), journal);
    }

    pub fn fail(
        &mut self,
        status: Option<u16>,
        request_id: Json<'_>,
        uuid: Json<'_>,
        at: Time,
        journal: &mut Journal<'_>,
    ) {
        let Some(status) = status else {
            self.asked = None;
            return journal.skip(Skip::NoUsage);
        };
        let mut turn = self.begin(at, journal);
        turn.refuse(status);
        turn.request().provider_request_id = request_id.token();
        turn.request().model = turn.log().requested_model.clone().or(self.last_model.clone());
        self.thread.finish(turn, key_of(request_id, uuid), journal);
        self.thread.heard(Some(at));
    }

    /// A request that the agent makes for itself, as one line when it is sent and one when it is answered.
    pub fn model_call(&mut self, call: Json<'_>, uuid: Json<'_>, at: Time, journal: &mut Journal<'_>) {
        let [source, sent, came] = call.fields(["source", "sent", "came"]);
        if sent.is_set() {
            self.asked = Some(Asked { at: Some(at), model: sent.get("model").model_name() });
            let first_run = sent.get("from").get("runs").items().next().unwrap_or_default();
            self.on_behalf_of =
                first_run.get("agentId").token().filter(|id| Some(id) != self.thread.origin.thread.as_ref());
            return;
        }
        let [request_id, reason, usage] = came.fields(["requestId", "stop_reason", "usage"]);
        if !usage.is_object() {
            return journal.skip(Skip::NoUsage);
        }
        let mut turn = self.thread.begin_aside(Messages, at, journal);
        let asked = self.asked.take().unwrap_or_default();
        turn.sent_at(asked.at);
        let request = turn.request();
        (request.model, request.provider_request_id, request.origin.thread) =
            (asked.model, request_id.token(), self.on_behalf_of.take());
        request.origin.purpose = if source.is("compact") { Purpose::Compaction } else { Purpose::Side };
        let body = spliced(
            &mut self.message,
            &[br#"{"content":[],"stop_reason":"#, reason.raw(), br#","usage":"#, usage.raw(), b"}"],
        );
        self.thread.prompt.response(body, false, &mut turn.facts);
        self.thread.finish(turn, key_of(request_id, uuid), journal);
    }
}

/// Names a request whose response has no id: by the provider's id for the request, or else by its line's.
fn key_of<'a>(request_id: Json<'a>, uuid: Json<'a>) -> &'a [u8] {
    if request_id.is_text() { request_id.raw() } else { uuid.raw() }
}
