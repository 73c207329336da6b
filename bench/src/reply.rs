//! The mock's response. The load generator holds a copy, to check what arrives byte for byte.

use std::time::Duration;

use memchr::memmem;

use crate::agent::Agent;
use crate::json::Json;
use crate::template::{Stamp, Template, WIDTH};
use crate::text::nth_word;

pub const EVENTS: usize = 300;
/// The other events carry a tool call, or open and close the stream.
pub const TEXT_EVENTS: usize = 240;

/// The tokens that a response reports.
#[derive(Clone, Copy)]
pub struct Usage {
    pub fresh: usize,
    pub cache_read: usize,
    pub cache_write: usize,
    pub output: usize,
}

impl Usage {
    pub const SMALL: Self = Self { fresh: 250, cache_read: 0, cache_write: 0, output: 40 };
    pub const TURN: Self = Self { fresh: 1000, cache_read: 96_000, cache_write: 3000, output: 300 };

    pub fn input(self) -> usize {
        self.fresh + self.cache_read + self.cache_write
    }

    pub fn total(self) -> usize {
        self.input() + self.output
    }
}

pub fn text_pieces(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|index| format!(" {}", nth_word(index)))
}

/// The arguments of the tool call in a stream.
pub fn call_arguments(agent: &Agent) -> Json {
    agent.arguments(&format!("/repo{}/lib.rs", "/src".repeat(50)))
}

pub fn argument_pieces(agent: &Agent, count: usize) -> impl Iterator<Item = String> {
    let whole = call_arguments(agent).to_string();
    (0..count).map(move |index| whole[index * whole.len() / count..(index + 1) * whole.len() / count].into())
}

#[derive(Clone, Copy)]
pub struct Framing {
    pub content_type: &'static str,
    /// Corrects an event's checksum after it is stamped.
    pub seal: fn(&mut [u8]),
}

impl Framing {
    pub const SSE: Self = Self { content_type: "text/event-stream", seal: |_| () };
    pub const JSON: Self = Self { content_type: "application/json", ..Self::SSE };
}

#[derive(Clone)]
pub struct Reply {
    pub framing: Framing,
    /// The events of a stream, or a whole body.
    parts: Vec<Template>,
    /// The time between events.
    pub pace: Option<Duration>,
    /// The time before the response begins.
    pub delay: Option<Duration>,
}

impl Reply {
    pub fn whole(body: &Json) -> Self {
        Self::stream(Framing::JSON, vec![body.to_string().into()], None)
    }

    pub fn stream(framing: Framing, events: Vec<Vec<u8>>, pace: Option<Duration>) -> Self {
        Self { framing, parts: events.into_iter().map(Template::new).collect(), pace, delay: None }
    }

    pub fn parts(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.parts.iter().map(|part| &*part.bytes)
    }

    /// Gives the response and its tool call their ids.
    pub fn stamp(&mut self, stamp: Stamp) {
        for part in self.parts.iter_mut().filter(|part| part.first_slot().is_some()) {
            part.stamp(&[stamp]);
            (self.framing.seal)(&mut part.bytes);
        }
    }

    /// The stamp of `body`, if it is this reply, complete and unchanged.
    pub fn recognize(&mut self, body: &[u8]) -> Option<Stamp> {
        let stamp = match self.stamp_offset() {
            Some(at) => *body.get(at..)?.first_chunk()?,
            None => [b'0'; WIDTH],
        };
        self.stamp(stamp);
        self.parts().try_fold(body, |rest, part| rest.strip_prefix(part))?.is_empty().then_some(stamp)
    }

    /// Whether `body` is this reply in a translating gateway's own words: with its usage, and nearly all its events.
    pub fn resembles(&self, body: &[u8]) -> bool {
        let events = memmem::find_iter(body, "data:").count().max(1);
        events * 100 >= self.parts.len() * 95 && memmem::find(body, b"_tokens\"").is_some()
    }

    fn stamp_offset(&self) -> Option<usize> {
        let (index, at) =
            self.parts.iter().enumerate().find_map(|(index, part)| Some((index, part.first_slot()?)))?;
        Some(self.parts().take(index).map(<[u8]>::len).sum::<usize>() + at)
    }
}
