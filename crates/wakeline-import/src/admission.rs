//! The gate in front of the store. A local import and an upload pass the same one, and it trusts neither.

mod bounds;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_core::{
    Caller, ConversationId, Inspection, Limit, Name, Origin, Record, RequestId, Source, Time,
};

use self::bounds::{LEEWAY, block_is_bounded, request_is_bounded, result_is_bounded};
use crate::agent;
use crate::tally::{Skip, Tally};

/// A record, with the names that its conversation's id is made of.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub agent: Name,
    pub session: Option<Name>,
    pub record: Record,
}

pub struct Admission<'a> {
    pub caller: &'a Caller,
    /// Only projects under these top-level groups are kept; `None` keeps all.
    pub project_roots: Option<&'a [Name]>,
    /// How long usage is kept. Anything older would be purged at once.
    pub retention: Duration,
    pub now: Time,
}

impl Admission<'_> {
    /// Whether the entry is a transcript's, and the caller's own. No other may be admitted.
    pub fn is_own(&self, entry: &Entry) -> bool {
        let owner = self.caller.owner;
        let (source, conversation) = match &entry.record {
            Record::Request(facts) if facts.0.sources == Source::Transcript => {
                (Source::Transcript, facts.0.origin.conversation())
            }
            Record::Blocks { conversation, .. } => (Source::Transcript, *conversation),
            Record::Declaration(declaration) => (declaration.source, declaration.origin.conversation()),
            Record::ReportedCall(call) => (call.source, call.conversation),
            _ => return false,
        };
        source == Source::Transcript
            && entry.record.stamp().0 == owner
            && agent::is_known(&entry.agent)
            && conversation == ConversationId::of(owner, Some(&entry.agent), entry.session.as_ref())
    }

    /// What is left out goes in the tally, except for a record that only adds to requests and goes with them.
    pub fn admits(&self, record: &Record, tally: &mut Tally) -> bool {
        let (at, oldest) = (record.stamp().1, self.now - self.retention);
        let inspects = self.caller.inspection == Inspection::Full;
        let (is_wanted, is_bounded) = match record {
            Record::Request(_) if at < oldest => {
                tally.skip(Skip::TooOld, 1, || None);
                return false;
            }
            Record::Request(facts) => (true, request_is_bounded(&facts.0, &facts.1)),
            // A day's later requests build on the blocks of its first.
            Record::Blocks { blocks, .. } => {
                (inspects && at.day() >= oldest.day(), blocks.iter().all(block_is_bounded))
            }
            Record::ReportedCall(call) => (inspects && at >= oldest, result_is_bounded(&call.result)),
            _ => (at >= oldest, true),
        };
        let is_timely = (Time::default()..=self.now + LEEWAY).contains(&at);
        let is_impossible = !is_bounded || !is_timely && matches!(record, Record::Request(_));
        tally.skip(Skip::OutOfRange, is_impossible.into(), || None);
        is_wanted && is_bounded && is_timely
    }

    /// The record as it is stored: with nothing left that only the server may say.
    pub fn seal(&self, mut record: Record) -> Record {
        match &mut record {
            Record::Request(facts) => {
                let (request, log) = &mut **facts;
                // An id that a client could choose could be that of someone else's request.
                request.id = RequestId::derived(
                    self.caller.owner,
                    Source::Transcript,
                    request.id.as_bytes(),
                    request.id.time(),
                );
                request.origin = self.origin(std::mem::take(&mut request.origin));
                request.limits -= Limit::ResponsePending;
                (request.observed, request.span, log.observed) = Default::default();
                (request.bill.reported_cost, request.bill.priced_as) = (None, None);
                (log.attempts, log.tool_durations, log.blocks_in, log.caching) = Default::default();
                (log.first_byte_ms, log.request_bytes, log.response_bytes) = Default::default();
                if self.caller.inspection != Inspection::Full {
                    (log.tips, log.calls, request.prompt) = Default::default();
                    request.limits |= Limit::PayloadNotInspected;
                }
            }
            Record::Declaration(declaration) => {
                declaration.origin = self.origin(std::mem::take(&mut declaration.origin));
                declaration.definition = None;
            }
            _ => {}
        }
        record
    }

    fn origin(&self, claimed: Origin) -> Origin {
        let Origin { agent, agent_version, external_session, thread, purpose, project, machine, .. } =
            claimed;
        Origin {
            agent,
            agent_version,
            external_session,
            thread,
            purpose,
            project: project
                .and_then(|project| Name::full_path(&project))
                .filter(|project| project.is_under(self.project_roots)),
            machine,
            is_coding_agent: true,
            ..self.caller.origin()
        }
    }
}
