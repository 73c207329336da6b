//! Reads a request, before it is relayed.

use http::HeaderMap;
use wakeline_core::{
    Caller, Inspection, Limit, Name, Operation, Origin, Purpose, Record, Request, RequestId, RequestLog,
    Source, Tags, Time,
};

use crate::agent::{Sender, Wire};
use crate::edit::Edits;
use crate::exchange::Exchange;
use crate::findings::Mark;
use crate::headers;
use crate::prompt::{Body, Chain, ChainReader, Memory};
use crate::protocol::Protocol;
use crate::work::Workspace;

/// Changes when the same traffic would give other calls or notes.
pub(crate) const PARSER_VERSION: u32 = 1;

#[derive(Clone)]
pub struct Arrival<'a> {
    pub id: RequestId,
    pub at: Time,
    pub caller: &'a Caller,
    pub operation: Operation,
    pub headers: &'a HeaderMap,
    pub tags: Tags,
    /// Where the path names the model, and not the body.
    pub model: Option<&'a str>,
    /// Where the path or the transport decides whether the answer is streamed, and not the body.
    pub streamed: Option<bool>,
    /// The decoded body; `None` when it could not be decoded.
    pub body: Option<&'a [u8]>,
    pub wire_bytes: u64,
}

impl<'a> Arrival<'a> {
    /// One that came uncompressed and without tags, at the time of its id.
    pub fn new(
        id: RequestId,
        caller: &'a Caller,
        operation: Operation,
        headers: &'a HeaderMap,
        body: &'a [u8],
    ) -> Self {
        let (at, wire_bytes, (tags, model, streamed)) = (id.time(), body.len() as u64, Default::default());
        Self { id, at, caller, operation, headers, tags, model, streamed, body: Some(body), wire_bytes }
    }
}

pub struct Begun {
    pub exchange: Exchange,
    pub edits: Edits,
    /// To be recorded at once: a later request may rely on these blocks before this one ends.
    pub new_blocks: Option<Record>,
    pub(crate) history: Chain,
}

#[derive(Default)]
pub struct Observer {
    memory: Memory,
}

impl Arrival<'_> {
    pub(crate) fn origin(&self) -> Origin {
        Origin { tags: self.tags.clone(), ..headers::placed_origin(self.caller, self.headers) }
    }
}

impl Observer {
    pub fn begin(&self, arrival: Arrival<'_>) -> Begun {
        self.begin_after(arrival, false, None)
    }

    /// Forgets all that was seen. Later requests cost more to read, and give the same facts.
    pub fn forget(&self) {
        self.memory.clear();
    }

    /// On a socket, `earlier` is the history that the request goes on from.
    pub(crate) fn begin_after(
        &self,
        arrival: Arrival<'_>,
        on_socket: bool,
        earlier: Option<&Chain>,
    ) -> Begun {
        let Arrival { id, at, caller, operation, headers, model, streamed, wire_bytes, .. } = arrival;
        let inspects = caller.inspection == Inspection::Full && operation.is_inference();
        let (sender, read) = self.read(&arrival, inspects, earlier);
        let (readable, mut body) = (read.is_some(), read.unwrap_or_default());
        if caller.inspection == Inspection::HeadersOnly {
            (body.metadata, body.client_metadata, body.output_config) = Default::default();
        }

        let streamed = streamed.unwrap_or(body.stream.is_true());
        let (agent, mut origin) = (sender.agent, arrival.origin());
        let mut limits =
            sender.identify(&Wire { headers, body: &body, streamed, on_socket }, &mut origin) | body.limits();
        if operation == Operation::Compact {
            origin.purpose = Purpose::Compaction;
        }
        if operation.is_inference() && !readable {
            limits |= Limit::RequestUnreadable;
        } else if operation.is_inference() && !inspects {
            limits |= Limit::PayloadNotInspected;
        }

        let (inspected, conversation) = (readable && inspects, origin.conversation());
        let blocks: Vec<_> =
            body.chains().iter().flat_map(|chain| self.memory.take_new(conversation, at, chain)).collect();
        let mut request = Request {
            id,
            sources: Source::Gateway.into(),
            origin,
            operation,
            model: model.map_or_else(|| body.model.model_name(), Name::model),
            started_at: at,
            prompt: inspected.then(|| body.fingerprint(&caller.key)).flatten(),
            limits,
            ..Request::default()
        };
        request.bill.terms.asked_lifetime = body.asked_lifetime();
        let protocol = Protocol::of(operation).filter(|_| inspected);
        let log = RequestLog {
            requested_model: request.model.clone(),
            streamed,
            request_bytes: wire_bytes,
            tips: inspected.then(|| body.tips()),
            tools_understood: agent.knows_its_tools(),
            tool_durations: headers::tool_durations(headers),
            caching: protocol.map(|protocol| body.caching(&caller.key, protocol.caches_unasked)),
            parser_version: PARSER_VERSION,
            ..RequestLog::default()
        };
        let workspace = inspects.then(|| Workspace { agent, key: caller.key.clone(), places: body.places() });
        Begun {
            exchange: Exchange::new(request, log, workspace),
            edits: Edits::locate(operation, &body, arrival.body.unwrap_or_default()),
            new_blocks: (!blocks.is_empty()).then_some(Record::Blocks {
                owner: caller.owner,
                conversation,
                seen_at: at,
                blocks,
            }),
            history: body.history,
        }
    }

    /// Reads the body as its agent's. If the prompt belies a guess at the agent, it is read again as nobody's.
    fn read<'a>(
        &self,
        arrival: &Arrival<'a>,
        inspects: bool,
        earlier: Option<&Chain>,
    ) -> (Sender, Option<Body<'a>>) {
        let read_as = |sender: &Sender| {
            let reader = ChainReader::new(&self.memory, &arrival.caller.key, sender.agent, arrival.operation);
            Body::read(arrival.body?, reader.as_ref().filter(|_| inspects), earlier).ok()
        };
        let sender = Sender::of(arrival.headers, arrival.body.filter(|_| inspects).unwrap_or_default());
        let body = read_as(&sender);
        if sender.is_guess && !body.as_ref().is_some_and(|body| body.system_marks().contains(Mark::Identity))
        {
            return (Sender::unknown(), read_as(&Sender::unknown()));
        }
        (sender, body)
    }
}
