//! MCP over Streamable HTTP, in both eras: finds the tool calls in a POST, and their results in its answer.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, StatusCode};
use wakeline_core::{Inspection, McpCall, Name, Outcome, Record, RequestId, Time};

use crate::agent::{Sender, Wire};
use crate::encoding::Encoding;
use crate::ending::Ending;
use crate::headers;
use crate::json::{Json, Malformed};
use crate::observer::Arrival;
use crate::prints::{self, Print};
use crate::prompt::Body;
use crate::protocol::{Answer, Reader};
use crate::response::ResponseReader;

/// Only one revision allowed batches at all.
const MAX_CALLS: usize = 256;

pub struct McpExchange {
    state: State,
    reads_results: bool,
}

enum State {
    Sent(Box<Calls>),
    Answering(ResponseReader<Calls>),
}

#[derive(Default)]
struct Calls {
    /// Each with its JSON-RPC id.
    pending: Vec<(Vec<u8>, McpCall)>,
    /// Each with the time of its result, if that came before the end.
    answered: Vec<(McpCall, Option<Time>)>,
    /// A [`Reader`] must have one. Nothing reads it, since MCP has no usage.
    answer: Answer,
}

impl McpExchange {
    /// `None` when the request calls no tool. `next_id` is for the further calls of a batch.
    pub fn begin(
        arrival: &Arrival<'_>,
        server: &Name,
        mut next_id: impl FnMut() -> RequestId,
    ) -> Option<Self> {
        let (key, body) = (&arrival.caller.key, Json::new(arrival.body.unwrap_or_default()));
        let mut call = |tool: &str, meta: Json<'_>| {
            let mut origin = arrival.origin();
            let turn = meta.get("x-codex-turn-metadata");
            let wire = Wire {
                headers: arrival.headers,
                body: &Body::of_metadata(turn),
                streamed: true,
                on_socket: false,
            };
            Sender::of(arrival.headers, b"").identify(&wire, &mut origin);
            let id = meta.fields(["claudecode/toolUseId", "callId"]).into_iter().find_map(Json::text);
            McpCall {
                id: next_id(),
                origin,
                server: server.clone(),
                tool: Name::token(&tool.replace('/', "_")).unwrap_or_default(),
                started_at: arrival.at,
                call: id.map(|id| Print::CallId.of(key, &*id)),
                ..McpCall::default()
            }
        };

        let reads_results = arrival.caller.inspection != Inspection::HeadersOnly;
        let mut calls = Calls::default();
        if reads_results {
            let messages = [body]
                .into_iter()
                .chain(body.items())
                .map(|message| message.fields(["id", "method", "params"]));
            for [id, _, params] in messages
                .filter(|[_, method, _]| method.text().as_deref() == Some("tools/call"))
                .take(MAX_CALLS)
            {
                let [name, arguments, meta] = params.fields(["name", "arguments", "_meta"]);
                let arguments = prints::mcp_arguments(key, arguments.raw());
                calls
                    .pending
                    .push((id.raw().into(), McpCall { arguments, ..call(&name.lossy_text(), meta) }));
            }
        } else if headers::text(arrival.headers, "mcp-method") == Some("tools/call") {
            calls.pending.push((Vec::new(), call(&name_in(arrival.headers), Json::default())));
        }
        (!calls.pending.is_empty()).then_some(Self { state: State::Sent(Box::new(calls)), reads_results })
    }

    pub fn respond(&mut self, status: StatusCode, headers: &HeaderMap) {
        let State::Sent(calls) = &mut self.state else { return };
        calls.pending.iter_mut().for_each(|(_, call)| call.status = Some(status.as_u16()));
        if self.reads_results {
            self.state = State::Answering(ResponseReader::new(std::mem::take(calls), Encoding::of(headers)));
        }
    }

    /// `now` is asked only when a result arrives: a server may keep the stream open long after that.
    pub fn feed(&mut self, chunk: &[u8], now: impl Fn() -> Time) {
        if let State::Answering(reader) = &mut self.state {
            let earlier = reader.reader().answered.len();
            reader.feed(chunk);
            reader.reader().answered.iter_mut().skip(earlier).for_each(|(_, at)| *at = Some(now()));
        }
    }

    pub fn finish(self, ending: Ending, now: Time) -> Vec<Record> {
        let Calls { pending, answered, .. } = match self.state {
            State::Sent(calls) => *calls,
            State::Answering(mut reader) => std::mem::take(reader.end(ending == Ending::Complete).0),
        };
        let unanswered = pending.into_iter().map(|(_, mut call)| {
            let no_answer = call.status.is_none() && ending != Ending::ClientLeft;
            if no_answer || call.status.is_some_and(|status| status >= 300) {
                call.outcome = Outcome::Failed;
            } else if ending == Ending::Broken {
                call.truncated = Some(true);
            }
            (call, None)
        });
        let record = |(call, at): (McpCall, Option<Time>)| {
            Record::McpCall(Box::new(McpCall { ended_at: at.unwrap_or(now).max(call.started_at), ..call }))
        };
        answered.into_iter().chain(unanswered).map(record).collect()
    }
}

/// The `Mcp-Name` header, which is encoded when it is not plain ASCII.
fn name_in(headers: &HeaderMap) -> String {
    let name = headers::text(headers, "mcp-name").unwrap_or_default();
    let decoded = || BASE64_STANDARD.decode(name.strip_prefix("=?base64?")?.strip_suffix("?=")?).ok();
    decoded().map_or_else(|| name.into(), |bytes| String::from_utf8_lossy(&bytes).into())
}

/// A server may escape a text differently when it writes it back.
fn is_same_id(sent: Json<'_>, echoed: Json<'_>) -> bool {
    sent.raw() == echoed.raw() || sent.text().is_some_and(|text| Some(text) == echoed.text())
}

impl Calls {
    fn take(&mut self, message: Json<'_>) -> Result<(), Malformed> {
        let [id, result, error] = message.try_fields(["id", "result", "error"])?;
        // The server's own requests come in the same stream, with ids of their own.
        let position = self
            .pending
            .iter()
            .position(|(own, _)| is_same_id(Json::new(own), id))
            .filter(|_| result.is_set() || error.is_set());
        let Some((_, mut call)) = position.map(|position| self.pending.remove(position)) else {
            return Ok(());
        };
        let [is_error, kind, task, meta, structured] =
            result.fields(["isError", "resultType", "task", "_meta", "structuredContent"]);
        // The client will repeat the call with the input that was asked for, and that request is the one counted.
        if kind.is("input_required") {
            return Ok(());
        }
        call.outcome = match (error.is_set() || is_error.is_true(), task.is_set() || kind.is("task")) {
            (true, _) => Outcome::Failed,
            (false, true) => Outcome::Unknown,
            (false, false) => Outcome::Succeeded,
        };
        call.truncated = Some([meta, structured].iter().any(|object| object.get("truncated").is_true()));
        call.result_bytes = Some(result.raw().len() as u64);
        self.answered.push((call, None));
        Ok(())
    }
}

impl Reader for Calls {
    fn event(&mut self, data: Json<'_>) -> Result<(), Malformed> {
        self.whole(data)
    }

    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed> {
        if body.is_object() {
            self.take(body)
        } else {
            body.items().try_for_each(|message| self.take(message))
        }
    }

    fn answer(&mut self) -> &mut Answer {
        &mut self.answer
    }
}
