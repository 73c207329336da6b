//! One request in flight, from its first attempt to its record.

use http::{HeaderMap, StatusCode};
use wakeline_core::{
    Attempt, Billing, Finish, Limit, Limits, Name, Operation, Outcome, Record, Request, RequestLog, Terms,
    Time,
};

use crate::encoding::Encoding;
use crate::headers;
use crate::protocol::{self, Answer};
use crate::response::ResponseReader;

/// Where an attempt went.
pub struct Served {
    pub provider: Name,
    pub catalog: Name,
    pub billing: Billing,
    /// The model that the route asked for in place of the client's.
    pub model: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The provider sent all it meant to.
    Complete,
    /// The connection broke after the request went out, so the provider may have billed it.
    Broken,
    ClientLeft,
    /// No provider could be reached.
    Unreachable,
}

pub struct Exchange {
    /// Boxed as the record will be, since it moves often.
    facts: Box<(Request, RequestLog)>,
    attempt_started_at: Time,
    reader: Option<ResponseReader>,
}

impl Exchange {
    pub(crate) fn new(request: Request, log: RequestLog) -> Self {
        Self { attempt_started_at: request.started_at, facts: Box::new((request, log)), reader: None }
    }

    pub fn request(&self) -> &Request {
        &self.facts.0
    }

    pub fn start_attempt(&mut self, served: Served, now: Time) {
        let (request, log) = &mut *self.facts;
        request.model = served.model.or(log.requested_model.clone());
        request.provider = served.provider.clone();
        (request.bill.catalog, request.bill.billing) = (served.catalog, served.billing);
        log.attempts.push(Attempt {
            provider: served.provider,
            model: request.model.clone(),
            status: None,
            latency_ms: 0,
        });
        self.attempt_started_at = now;
    }

    /// `status` is `None` when the provider gave no answer.
    pub fn end_attempt(&mut self, status: Option<StatusCode>, now: Time) {
        if let Some(attempt) = self.facts.1.attempts.last_mut() {
            attempt.status = status.map(|status| status.as_u16());
            attempt.latency_ms = now.millis_since(self.attempt_started_at);
        }
    }

    /// The provider's answer, as the client will get it.
    pub fn respond(&mut self, status: StatusCode, headers: &HeaderMap) {
        let request = &mut self.facts.0;
        request.status = Some(status.as_u16());
        request.bill.refused = !status.is_success();
        request.provider_request_id =
            ["request-id", "x-request-id"].iter().find_map(|name| Name::token(headers::text(headers, name)?));
        self.reader = protocol::reader(request.operation)
            .map(|reader| ResponseReader::new(reader, Encoding::of(headers)));
    }

    /// `now` is asked only for the first chunk.
    pub fn feed(&mut self, chunk: &[u8], now: impl FnOnce() -> Time) {
        let (request, log) = &mut *self.facts;
        log.first_byte_ms.get_or_insert_with(|| now().millis_since(request.started_at));
        log.response_bytes += chunk.len() as u64;
        if let Some(reader) = &mut self.reader {
            reader.feed(chunk);
        }
    }

    pub fn finish(mut self, ending: Ending, now: Time) -> Record {
        if self.facts.0.status.is_none() {
            self.end_attempt(None, now);
        }
        let mut answer =
            self.reader.map(|reader| reader.finish(ending == Ending::Complete)).unwrap_or_default();
        let (request, log) = &mut *self.facts;
        request.ended_at = now.max(request.started_at);
        if request.status.is_none() && ending != Ending::ClientLeft {
            request.status = Some(StatusCode::BAD_GATEWAY.as_u16());
            request.bill.refused = ending == Ending::Unreachable;
            (answer.outcome, answer.finish) = (Outcome::Failed, Some(Finish::Error));
        }
        log.provider_reason = answer.provider_reason.take();

        // Fetching a background response is the only way to learn what it used.
        let settles = request.operation == Operation::Retrieve
            && answer.background
            && !answer.limits.contains(Limit::ResponsePending);
        if request.bill.refused {
            (request.outcome, request.finish) = (Outcome::Failed, Some(Finish::Error));
        } else if request.operation.is_inference() || settles {
            request.limits |= gaps(&answer, ending);
            take_answer(request, answer);
        } else if ending == Ending::Complete {
            request.outcome = Outcome::Succeeded;
        }
        Record::Request(self.facts)
    }
}

fn take_answer(request: &mut Request, answer: Answer) {
    request.model = answer.model.or(request.model.take());
    request.outcome = answer.outcome;
    request.finish = match (request.operation, answer.finish) {
        (Operation::Compact, Some(Finish::Stop | Finish::ToolUse)) => Some(Finish::Compaction),
        (_, finish) => finish,
    };
    request.response_id = answer.id;
    request.context_tokens = answer.context_tokens;
    request.bill.parts = answer.parts;
    request.bill.terms = Terms { asked_lifetime: request.bill.terms.asked_lifetime, ..answer.terms };
    request.bill.web_searches = answer.web_searches;
    request.bill.reported_cost = answer.reported_cost;
}

fn gaps(answer: &Answer, ending: Ending) -> Limits {
    let any = |lacks: fn(&wakeline_core::Usage) -> bool| answer.parts.iter().any(|part| lacks(&part.usage));
    let explained = !answer.limits.is_disjoint(Limit::ResponsePending | Limit::ResponseUnreadable);
    let stopped = answer.outcome == Outcome::Unknown && !explained;
    let found = [
        (Limit::ClientDisconnected, stopped && ending == Ending::ClientLeft),
        (Limit::ResponseIncomplete, stopped && ending != Ending::ClientLeft),
        (
            Limit::UsageMissing,
            answer.parts.is_empty() || any(|u| u.output.is_none() || u.total_input().is_none()),
        ),
        (Limit::UsageInconsistent, any(|u| u.output.is_some() && u.reasoning > u.output)),
        (Limit::CacheNotReported, any(|u| u.fresh_input.is_some() && u.cache_read.is_none())),
    ];
    answer.limits
        | found.into_iter().filter_map(|(limit, applies)| applies.then_some(limit)).collect::<Limits>()
}
