//! One request in flight, from its first attempt to its record.

use http::{HeaderMap, StatusCode};
use wakeline_core::{
    Attempt, Billing, Finish, Limit, Name, Operation, Outcome, Record, Request, RequestId, RequestLog, Time,
};

use crate::encoding::Encoding;
use crate::ending::{Ending, conclude};
use crate::headers;
use crate::json::Json;
use crate::protocol::{Answer, Protocol, Reader};
use crate::response::ResponseReader;
use crate::work::{Issued, Workspace};

/// Where an attempt went.
#[derive(Clone)]
pub struct Served {
    pub provider: Name,
    pub catalog: Name,
    pub billing: Billing,
    /// The model that the route asked for in place of the client's.
    pub model: Option<Name>,
    /// The model to price it as, whatever the response calls it.
    pub priced_as: Option<Name>,
}

pub struct Exchange {
    /// Boxed as the record will be, since it moves often.
    facts: Box<(Request, RequestLog)>,
    attempt_started_at: Time,
    reader: Option<ResponseReader<dyn Reader>>,
    /// `None` when calls are not to be read.
    workspace: Option<Workspace>,
}

impl Exchange {
    pub(crate) fn new(request: Request, log: RequestLog, workspace: Option<Workspace>) -> Self {
        Self {
            attempt_started_at: request.started_at,
            facts: Box::new((request, log)),
            reader: None,
            workspace,
        }
    }

    /// A further response to the same request.
    pub(crate) fn successor(&self, id: RequestId, at: Time) -> Self {
        let (request, log) = &*self.facts;
        let request = Request {
            id,
            origin: request.origin.clone(),
            operation: request.operation,
            started_at: at,
            limits: request.limits,
            ..Request::default()
        };
        let log = RequestLog {
            first_byte_ms: None,
            request_bytes: 0,
            response_bytes: 0,
            attempts: Vec::new(),
            ..log.clone()
        };
        Self::new(request, log, self.workspace.clone())
    }

    pub fn request(&self) -> &Request {
        &self.facts.0
    }

    pub fn start_attempt(&mut self, served: Served, now: Time) {
        let (request, log) = &mut *self.facts;
        request.model = served.model.or(log.requested_model.clone());
        request.provider = served.provider.clone();
        (request.bill.catalog, request.bill.billing) = (served.catalog, served.billing);
        request.bill.priced_as = served.priced_as;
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
        request.provider_request_id = ["request-id", "x-request-id", "x-amzn-requestid", "apim-request-id"]
            .iter()
            .find_map(|name| Name::token(headers::text(headers, name)?));
        self.reader = Protocol::of(request.operation).map(|protocol| {
            let mut reader = (protocol.reader)(Answer::new(self.workspace.is_some()));
            reader.headers(headers);
            ResponseReader::new(reader, Encoding::of(headers))
        });
    }

    /// `now` is asked only for the first chunk.
    pub fn feed(&mut self, chunk: &[u8], now: impl FnOnce() -> Time) {
        if let Some(reader) = self.count(chunk.len(), now) {
            reader.feed(chunk);
        }
    }

    pub(crate) fn feed_event(&mut self, data: Json<'_>, now: impl FnOnce() -> Time) {
        if let Some(reader) = self.count(data.raw().len(), now) {
            reader.feed_event(data);
        }
    }

    pub(crate) fn fail_as(&mut self, code: Option<Name>) {
        if let Some(reader) = &mut self.reader {
            reader.reader().answer().fail_as(code);
        }
    }

    pub fn finish(self, ending: Ending, now: Time) -> Record {
        Record::Request(self.into_facts(ending, now))
    }

    /// Notes that `bytes` of the response have arrived, and gives the reader for them.
    fn count(&mut self, bytes: usize, now: impl FnOnce() -> Time) -> Option<&mut ResponseReader<dyn Reader>> {
        let (request, log) = &mut *self.facts;
        log.first_byte_ms.get_or_insert_with(|| now().millis_since(request.started_at));
        log.response_bytes += bytes as u64;
        self.reader.as_mut()
    }

    fn answer(&mut self, ending: Ending) -> Answer {
        let Some((reader, unreadable)) =
            self.reader.as_mut().map(|reader| reader.end(ending == Ending::Complete))
        else {
            return Answer::new(self.workspace.is_some());
        };
        let mut answer = reader.finish();
        answer.limits |= Limit::ResponseUnreadable.when(unreadable);
        answer
    }

    pub(crate) fn into_facts(mut self, ending: Ending, now: Time) -> Box<(Request, RequestLog)> {
        if self.facts.0.status.is_none() {
            self.end_attempt(None, now);
        }
        let mut answer = self.answer(ending);
        let (request, log) = &mut *self.facts;
        if let Some((workspace, issued)) = self.workspace.zip(answer.calls.take()) {
            let work = workspace.understand(issued.iter().map(Issued::from));
            log.calls = Some(work.calls);
            answer.limits |= Limit::ActivityLimitReached.when(work.cut);
        }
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
            conclude(request, answer, ending);
        } else if ending == Ending::Complete {
            request.outcome = Outcome::Succeeded;
        }
        self.facts
    }
}
