//! Makes records of what the agents' modules find. Each is made from one item, so batching changes none.

use std::time::Duration;

use wakeline_core::{
    Inspection, Limit, Name, Origin, Record, ReportedCall, Source, Spawning, SubAgent, Time,
};
use wakeline_observe::{Told, is_coding_agent};

use crate::item::Item;
use crate::sighting::Sighting;
use crate::{Export, Received};

/// The start of 2020. An earlier time is a missing one, or is in another unit.
const EARLIEST: Time = Time::from_millis(1_577_836_800_000);
const MAX_CLOCK_LEAD: Duration = Duration::from_hours(24);

/// Whose item it is.
#[derive(Clone, Default)]
pub struct Sender {
    pub agent: Option<Name>,
    pub version: Option<Name>,
    pub session: Option<Name>,
}

pub struct Facts<'a> {
    pub export: &'a Export<'a>,
    received: Received,
}

impl<'a> Facts<'a> {
    pub fn new(export: &'a Export<'a>) -> Self {
        Self { export, received: Received::default() }
    }

    pub fn finish(self) -> Received {
        self.received
    }

    pub fn request(&mut self, sender: &Sender, item: &Item<'_>, seen: Sighting) {
        let Some(ended_at) = self.believed(item.ended_at()) else { return };
        let key = format!("{} {}", item.identity(), ended_at.millis());
        let (mut request, log) = seen.into_facts(self.origin(sender), &key, ended_at);
        request.limits |= Limit::PayloadNotInspected.when(!self.inspects());
        self.received.records.push(Record::Request(Box::new((request, log))));
    }

    /// `complete` adds what the item says of the call to what its name and its output show.
    pub fn call(
        &mut self,
        sender: &Sender,
        item: &Item<'_>,
        told: Told<'_>,
        complete: impl FnOnce(&mut ReportedCall),
    ) {
        let Some(at) = self.inspects().then(|| self.believed(item.ended_at())).flatten() else { return };
        let (origin, key) = (self.origin(sender), &self.export.caller.key);
        let mut call = ReportedCall {
            source: Source::Telemetry,
            owner: origin.owner,
            conversation: origin.conversation(),
            at,
            ..told.read(sender.agent.as_deref(), key)
        };
        call.result.duration_ms = item.duration_ms();
        complete(&mut call);
        self.received.records.push(Record::ReportedCall(Box::new(call)));
    }

    /// Says that the session `child` is a sub-agent of the session `parent`.
    pub fn sub_agent(&mut self, sender: &Sender, item: &Item<'_>, child: Name, parent: Name) {
        let Some(at) = self.believed(item.ended_at()) else { return };
        let Origin { owner, agent, .. } = self.origin(sender);
        self.received.records.push(Record::SubAgent(Box::new(SubAgent { owner, agent, child, parent, at })));
    }

    /// The sender's thread begins with this item.
    pub fn thread_start(&mut self, sender: &Sender, item: &Item<'_>) {
        self.spawning(sender, item, false);
    }

    /// The item is a call by which the sender's thread starts another.
    pub fn spawning_call(&mut self, sender: &Sender, item: &Item<'_>) {
        self.spawning(sender, item, true);
    }

    fn spawning(&mut self, sender: &Sender, item: &Item<'_>, is_call: bool) {
        let Some(thread) = sender.session.clone().filter(|_| item.trace != 0) else { return };
        let Some(to) = self.believed(item.ended_at()) else { return };
        let from = to - Duration::from_millis(item.duration_ms().filter(|_| is_call).unwrap_or(0));
        let Origin { owner, agent, .. } = self.origin(sender);
        let trace = self.export.caller.key.fingerprint(&item.trace.to_le_bytes());
        let spawning = Spawning { owner, agent, trace, thread, is_call, from, to };
        self.received.records.push(Record::Spawning(Box::new(spawning)));
    }

    fn inspects(&self) -> bool {
        self.export.caller.inspection == Inspection::Full
    }

    fn origin(&self, sender: &Sender) -> Origin {
        let declared = self.export.origin.clone();
        let agent = declared.agent.clone().or(sender.agent.clone());
        Origin {
            is_coding_agent: agent.as_deref().is_some_and(is_coding_agent),
            agent_version: sender.version.clone().filter(|_| agent == sender.agent),
            agent,
            external_session: declared.external_session.clone().or(sender.session.clone()),
            ..declared
        }
    }

    fn believed(&mut self, at: Time) -> Option<Time> {
        let is_believable = (EARLIEST..=self.export.received_at + MAX_CLOCK_LEAD).contains(&at);
        self.received.rejected += u64::from(!is_believable);
        is_believable.then_some(at)
    }
}
