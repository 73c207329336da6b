//! Reads a request, before it is relayed.

use http::HeaderMap;
use wakeline_core::{
    Limit, Name, Operation, Origin, OwnerId, OwnerKey, Purpose, Record, Request, RequestId, RequestLog, Tags,
    Time,
};

use crate::agent::{self, Wire};
use crate::edit::Edits;
use crate::exchange::Exchange;
use crate::prompt::{Body, Memory};
use crate::protocol::model_name;

/// The owner of the key that a request came with.
#[derive(Clone)]
pub struct Caller {
    pub owner: OwnerId,
    pub team: Option<Name>,
    pub key: OwnerKey,
    /// Whether prompts are split into blocks.
    pub inspect: bool,
}

pub struct Arrival<'a> {
    pub id: RequestId,
    pub at: Time,
    pub caller: &'a Caller,
    pub operation: Operation,
    pub headers: &'a HeaderMap,
    pub tags: Tags,
    /// The decoded body; `None` when it could not be decoded.
    pub body: Option<&'a [u8]>,
    pub wire_bytes: u64,
}

pub struct Begun {
    pub exchange: Exchange,
    pub edits: Edits,
    /// To be recorded at once: a later request may rely on these blocks before this one ends.
    pub new_blocks: Option<Record>,
}

#[derive(Default)]
pub struct Observer {
    memory: Memory,
}

impl Observer {
    pub fn begin(&self, arrival: Arrival<'_>) -> Begun {
        let Arrival { id, at, caller, operation, headers, tags, body: bytes, wire_bytes } = arrival;
        let inspect = (caller.inspect && operation.is_inference()).then_some((&self.memory, &caller.key));
        let read = bytes.and_then(|bytes| Body::read(bytes, inspect).ok());
        let (readable, body) = (read.is_some(), read.unwrap_or_default());

        let mut origin = Origin { owner: caller.owner, team: caller.team.clone(), tags, ..Origin::default() };
        let mut limits = agent::identify(&Wire { headers, body: &body }, &mut origin) | body.limits();
        if operation == Operation::Compact {
            origin.purpose = Purpose::Compaction;
        }
        if !readable && operation.is_inference() {
            limits |= Limit::RequestUnreadable;
        }

        let inspected = readable && inspect.is_some();
        let conversation = origin.conversation();
        let blocks: Vec<_> =
            body.chains().iter().flat_map(|chain| self.memory.take_new(conversation, at, chain)).collect();
        let mut request = Request {
            id,
            origin,
            operation,
            model: model_name(body.model),
            started_at: at,
            prompt: inspected.then(|| body.fingerprint(&caller.key)).flatten(),
            limits,
            ..Request::default()
        };
        request.bill.terms.asked_lifetime = body.asked_lifetime();
        let log = RequestLog {
            requested_model: request.model.clone(),
            streamed: body.stream.is_true(),
            request_bytes: wire_bytes,
            tips: inspected.then(|| body.tips()),
            ..RequestLog::default()
        };
        Begun {
            exchange: Exchange::new(request, log),
            edits: Edits::locate(operation, &body, bytes.unwrap_or_default()),
            new_blocks: (!blocks.is_empty()).then_some(Record::Blocks { conversation, seen_at: at, blocks }),
        }
    }

    /// Forgets all that was seen. Later requests cost more to read, and give the same facts.
    pub fn forget(&self) {
        self.memory.clear();
    }
}
