//! A response, as it is put together from its items and its usage.

use wakeline_core::{Name, Origin, Time, ToolResult};
use wakeline_observe::{Json, OpenAiCounts};

use crate::thread::Turn;

/// Bounds what one response holds in memory.
const MAX_CALL_BYTES: usize = 8 << 20;

pub struct Response {
    pub turn: Turn,
    /// The items that are calls.
    pub calls: Vec<Vec<u8>>,
    call_bytes: usize,
    pub payment: Option<Payment>,
    /// The oldest versions write a response's usage before its items.
    pub usage_came_first: bool,
    /// The results that the events knew more of than the wire, each with when it came.
    pub revealed: Vec<(ToolResult, Time)>,
}

/// What a response used.
pub struct Payment {
    pub counts: OpenAiCounts,
    /// Older versions name no response.
    pub response_id: Option<Name>,
}

impl Response {
    pub fn new(turn: Turn) -> Self {
        Self {
            turn,
            calls: Vec::new(),
            call_bytes: 0,
            payment: None,
            usage_came_first: false,
            revealed: Vec::new(),
        }
    }

    pub fn add_call(&mut self, item: Json<'_>) {
        if self.call_bytes < MAX_CALL_BYTES {
            self.call_bytes += item.raw().len();
            self.calls.push(item.raw().into());
        }
    }

    /// `id` is that of the response which made a summary. Older versions give none: theirs is the last one, if it
    /// called no tool and no turn has ended since.
    pub fn made_summary(&self, id: Json<'_>) -> bool {
        self.payment.as_ref().is_some_and(|payment| {
            if id.is_text() { payment.response_id == id.token() } else { self.calls.is_empty() }
        })
    }
}

impl Payment {
    /// Names the response: by its id, or else by its thread and its counts. Stored requests have their ids from
    /// this text, so with another spelling they would be imported again.
    pub fn key(&self, origin: &Origin) -> String {
        if let Some(id) = &self.response_id {
            return id.to_string();
        }
        let thread = origin.thread.as_deref().or(origin.external_session.as_deref()).unwrap_or_default();
        let OpenAiCounts { input, cache_read, cache_write, output, reasoning } = self.counts;
        let [input, read, write, output, reasoning] = [input, cache_read, cache_write, output, reasoning]
            .map(|count| count.map_or_else(|| "null".into(), |count| count.to_string()));
        format!(
            r#"{thread} {{"input_tokens":{input},"input_tokens_details":{{"cached_tokens":{read},"cache_write_tokens":{write}}},"output_tokens":{output},"output_tokens_details":{{"reasoning_tokens":{reasoning}}}}}"#
        )
    }
}
