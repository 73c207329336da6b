//! A request, as far as one item tells of it.

use std::time::Duration;

use wakeline_core::{
    Bill, Billing, Finish, Lifetimes, Limit, Limits, Name, Operation, Origin, Outcome, Part, Purpose,
    Request, RequestId, RequestLog, Source, SpanLink, Terms, Time, Usage,
};

#[derive(Clone, Default)]
pub struct Sighting {
    pub thread: Option<Name>,
    pub purpose: Purpose,
    pub operation: Operation,
    pub catalog: Name,
    pub billing: Billing,
    pub requested_model: Option<Name>,
    pub served_model: Option<Name>,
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

impl Sighting {
    /// `key` names the request, however often its item is sent.
    pub fn into_facts(self, origin: Origin, key: &str, ended_at: Time) -> (Request, RequestLog) {
        let started_at = ended_at - Duration::from_millis(self.duration_ms.unwrap_or(0));
        let refused = self.failed && (self.refused || self.status.is_some_and(|status| status >= 400));
        let lifetimes = Lifetimes::checked(self.lifetimes, self.usage.cache_write);
        let limits = if refused { Limits::empty() } else { self.limits | self.gaps(lifetimes) };
        let usage = self.usage.known().filter(|_| !refused);
        let request = Request {
            id: RequestId::derived(origin.owner, Source::Telemetry, key.as_bytes(), started_at),
            sources: Source::Telemetry.into(),
            origin: Origin { thread: self.thread, purpose: self.purpose, ..origin },
            operation: self.operation,
            provider: self.catalog.clone(),
            model: self.served_model.or(self.requested_model.clone()),
            started_at,
            ended_at,
            status: self.status.or((!self.failed).then_some(200)),
            outcome: if self.failed { Outcome::Failed } else { Outcome::Succeeded },
            finish: if self.failed { Some(Finish::Error) } else { self.reason.as_deref().and_then(finish) },
            response_id: self.response_id,
            provider_request_id: self.request_id,
            context_tokens: self.usage.total_input(),
            bill: Bill {
                billing: self.billing,
                catalog: self.catalog,
                refused,
                parts: Vec::from_iter(usage.map(|usage| Part { usage, lifetimes, ..Part::default() })),
                terms: self.terms,
                ..Bill::default()
            },
            limits,
            span: self.span,
            ..Request::default()
        };
        let log = RequestLog {
            requested_model: self.requested_model,
            streamed: self.streamed,
            first_byte_ms: self.first_byte_ms,
            provider_reason: self.reason,
            ..RequestLog::default()
        };
        (request, log)
    }

    /// `split` is that of the cache writes, where it adds up.
    fn gaps(&self, split: Option<Lifetimes>) -> Limits {
        let usage = self.usage;
        // Only Anthropic's models have cache lifetimes that are priced apart.
        let has_lifetimes = self.requested_model.as_ref().is_some_and(|model| model.contains("claude"));
        usage.limits()
            | Limit::TelemetryOnly
            | Limit::UsageMissing.when(usage.output.is_none() || usage.fresh_input.is_none())
            | Limit::CacheLifetimeUnknown
                .when(has_lifetimes && usage.cache_write.is_some() && split.is_none())
    }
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
