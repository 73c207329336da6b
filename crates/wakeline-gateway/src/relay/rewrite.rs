//! The few cases in which a response's body cannot reach the client as it is.

use std::pin::Pin;
use std::task::Context;
use std::time::Duration;

use http::response::Parts;
use http::{HeaderValue, header};
use tokio::time::{Instant, Sleep, sleep};
use wakeline_observe::{BedrockBridge, BedrockEvents, Encoding, UsageFilter};

/// Claude Code warns of a stall after about 20 silent seconds.
const PING_AFTER: Duration = Duration::from_secs(15);
const MAX_COUNT_BYTES: usize = 64 << 10;

pub enum Rewrite {
    WithholdUsage(UsageFilter),
    BedrockEvents(BedrockEvents, Pin<Box<Sleep>>),
    BedrockCount(Vec<u8>),
}

impl Rewrite {
    pub fn withhold_usage() -> Self {
        Self::WithholdUsage(UsageFilter::default())
    }

    pub fn bedrock_events() -> Self {
        Self::BedrockEvents(BedrockEvents::default(), Box::pin(sleep(PING_AFTER)))
    }

    /// Fits the head to the rewritten body. `None` for an error, which always passes unchanged.
    pub(super) fn applied_to(self, head: &mut Parts) -> Option<Self> {
        if !head.status.is_success() || Encoding::of(&head.headers) != Encoding::Identity {
            return None;
        }
        head.headers.remove(header::CONTENT_LENGTH);
        if let Self::BedrockEvents(..) = self {
            head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        }
        Some(self)
    }

    /// The bytes to send in place of `chunk`, which is empty when nothing has arrived.
    pub(super) fn pass(&mut self, chunk: &[u8], is_last: bool, cx: &mut Context<'_>) -> Vec<u8> {
        match self {
            Self::WithholdUsage(filter) if is_last => [filter.pass(chunk), filter.finish()].concat(),
            Self::WithholdUsage(filter) => filter.pass(chunk),
            Self::BedrockEvents(events, silence) => {
                let mut out = events.pass(chunk);
                if out.is_empty() && !is_last && silence.as_mut().poll(cx).is_ready() {
                    out = BedrockEvents::PING.into();
                }
                if !out.is_empty() {
                    silence.as_mut().reset(Instant::now() + PING_AFTER);
                }
                out
            }
            Self::BedrockCount(body) => {
                body.extend_from_slice(chunk);
                let is_whole = is_last || body.len() > MAX_COUNT_BYTES;
                if is_whole {
                    BedrockBridge::count_answer(body).unwrap_or_else(|| std::mem::take(body))
                } else {
                    Vec::new()
                }
            }
        }
    }
}
