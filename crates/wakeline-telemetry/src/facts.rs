//! Makes records of what the agents' modules find. Each is made from one item, so batching changes none.

use std::time::Duration;

use wakeline_core::{
    Billing, Finish, Inspection, Lifetimes, Limit, Limits, Name, Operation, Origin, Outcome, Part, Purpose,
    Record, ReportedCall, Request, RequestId, RequestLog, Source, SpanLink, Spawning, SubAgent, Terms, Time,
    Usage,
};
use wakeline_observe::{Told, is_coding_agent};

use crate::item::Item;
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

/// A request, as far as an item tells of it.
#[derive(Clone, Default)]
pub struct Sighting {
    pub thread: Option<Name>,
    pub purpose: Purpose,
    pub operation: Operation,
    pub catalog: Name,
    pub billing: Billing,
    pub requested_model: Option<Name>,
    pub served_model: Option<Name>,
    /// Where it is not the item's own.
    pub ended_at: Option<Time>,
    pub duration_ms: Option<u64>,
    pub first_byte_ms: Option<u64>,
    pub streamed: bool,
    pub status: Option<u16>,
    pub failed: bool,
    /// It is known to have got an error status, if not which.
    pub refused: bool,
    /// In the sender's spelling.
    pub reason: Option<Name>,
    pub response_id: Option<Name>,
    pub request_id: Option<Name>,
    pub usage: Usage,
    pub lifetimes: Option<Lifetimes>,
    pub terms: Terms,
    pub limits: Limits,
    pub span: Option<SpanLink>,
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
        let Some(ended_at) = self.believed(seen.ended_at.unwrap_or_else(|| item.ended_at())) else { return };
        let started_at = ended_at - Duration::from_millis(seen.duration_ms.unwrap_or(0));
        let refused = seen.failed && (seen.refused || seen.status.is_some_and(|status| status >= 400));
        let mut limits = if refused { Limits::empty() } else { seen.limits | gaps(&seen) };
        if !self.inspects() {
            limits |= Limit::PayloadNotInspected;
        }
        let (origin, key) = (self.origin(sender), format!("{} {}", item.identity(), ended_at.millis()));
        let mut request = Request {
            id: RequestId::derived(origin.owner, Source::Telemetry, key.as_bytes(), started_at),
            sources: Source::Telemetry.into(),
            origin: Origin { thread: seen.thread, purpose: seen.purpose, ..origin },
            operation: seen.operation,
            provider: seen.catalog.clone(),
            model: seen.served_model.or(seen.requested_model.clone()),
            started_at,
            ended_at,
            status: seen.status.or((!seen.failed).then_some(200)),
            outcome: if seen.failed { Outcome::Failed } else { Outcome::Succeeded },
            finish: if seen.failed { Some(Finish::Error) } else { seen.reason.as_deref().and_then(finish) },
            response_id: seen.response_id,
            provider_request_id: seen.request_id,
            context_tokens: seen.usage.total_input(),
            limits,
            span: seen.span,
            ..Request::default()
        };
        let bill = &mut request.bill;
        (bill.billing, bill.catalog, bill.refused, bill.terms) =
            (seen.billing, seen.catalog, refused, seen.terms);
        let lifetimes = Lifetimes::checked(seen.lifetimes, seen.usage.cache_write);
        let usage = seen.usage.known().filter(|_| !refused);
        bill.parts.extend(usage.map(|usage| Part { usage, lifetimes, ..Part::default() }));
        let log = RequestLog {
            requested_model: seen.requested_model,
            streamed: seen.streamed,
            first_byte_ms: seen.first_byte_ms,
            provider_reason: seen.reason,
            ..RequestLog::default()
        };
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

    /// The start of the sender's thread, or else its call that starts another.
    pub fn spawning(&mut self, sender: &Sender, item: &Item<'_>, is_call: bool) {
        let Some(thread) = sender.session.clone().filter(|_| item.trace != 0) else { return };
        let Some(to) = self.believed(item.ended_at()) else { return };
        let from = to - Duration::from_millis(item.duration_ms().filter(|_| is_call).unwrap_or(0));
        let Origin { owner, agent, .. } = self.origin(sender);
        let trace = self.export.caller.key.fingerprint(&item.trace.to_le_bytes());
        self.received.records.push(Record::Spawning(Box::new(Spawning {
            owner,
            agent,
            trace,
            thread,
            is_call,
            from,
            to,
        })));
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

fn gaps(seen: &Sighting) -> Limits {
    let usage = seen.usage;
    let is_split = Lifetimes::checked(seen.lifetimes, usage.cache_write).is_some();
    // Only Anthropic's models have cache lifetimes that are priced apart.
    let has_lifetimes = seen.requested_model.as_ref().is_some_and(|model| model.contains("claude"));
    let found = [
        (Limit::TelemetryOnly, true),
        (Limit::UsageMissing, usage.output.is_none() || usage.fresh_input.is_none()),
        (Limit::UsageInconsistent, usage.output.is_some() && usage.reasoning > usage.output),
        (Limit::CacheNotReported, usage.fresh_input.is_some() && usage.cache_read.is_none()),
        (Limit::CacheLifetimeUnknown, has_lifetimes && usage.cache_write.is_some() && !is_split),
    ];
    found.into_iter().filter_map(|(limit, applies)| applies.then_some(limit)).collect()
}

/// Instrumentations pass the provider's own word on, or their library's.
fn finish(reason: &str) -> Option<Finish> {
    Some(match reason.to_ascii_lowercase().replace('-', "_").as_str() {
        "stop" | "end_turn" | "stop_sequence" => Finish::Stop,
        "tool_use" | "tool_call" | "tool_calls" | "function_call" => Finish::ToolUse,
        "length" | "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "content_filter" | "refusal" | "safety" => Finish::Filtered,
        "pause_turn" => Finish::Paused,
        "compaction" => Finish::Compaction,
        "error" => Finish::Error,
        _ => return None,
    })
}

/// From an input count that holds the cache's tokens too.
pub fn usage_within(input: Option<u64>, cache_read: Option<u64>, cache_write: Option<u64>) -> Usage {
    let fresh_input =
        input.and_then(|input| input.checked_sub(cache_read.unwrap_or(0) + cache_write.unwrap_or(0)));
    Usage { fresh_input, cache_read, cache_write, ..Usage::default() }
}
