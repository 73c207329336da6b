//! Follows a response's bytes: undoes their compression and framing, and hands each message to a reader.

mod aws_events;
mod sse;

use std::io::{self, Write};

use wakeline_core::Name;

pub use self::aws_events::{AwsEvent, AwsEvents};
use self::sse::Events;
use crate::encoding::{Decoder, Encoding};
use crate::json::Json;
use crate::protocol::Reader;

/// The most that is held of one event or one unstreamed body. A response can hold several generated images.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Reading stops here, so that a compression bomb cannot keep a thread busy.
const MAX_DECODED_BYTES: usize = 512 << 20;

pub struct ResponseReader<R: Reader + ?Sized> {
    decoder: Decoder<Messages<R>>,
    failed: bool,
}

impl<R: Reader + ?Sized> ResponseReader<R> {
    pub fn new(reader: Box<R>, encoding: Encoding) -> Self {
        let messages = Messages { reader, framing: Framing::Undecided, decoded: 0, malformed: false };
        Self { decoder: Decoder::new(encoding, messages), failed: false }
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        self.failed = self.failed || self.decoder.feed(chunk).is_err();
    }

    pub fn reader(&mut self) -> &mut R {
        &mut self.decoder.sink().reader
    }

    /// For a transport that has frames of its own.
    pub fn feed_event(&mut self, data: Json<'_>) {
        let messages = self.decoder.sink();
        messages.framing = Framing::Foreign;
        messages.malformed |= messages.reader.event(data).is_err();
    }

    /// The reader, and whether some of the response was unreadable. `complete` says that the sender sent all
    /// it meant to.
    pub fn end(&mut self, complete: bool) -> (&mut R, bool) {
        let messages = self.decoder.sink();
        messages.end(complete);
        (&mut messages.reader, self.failed || messages.malformed)
    }
}

struct Messages<R: ?Sized> {
    reader: Box<R>,
    framing: Framing,
    decoded: usize,
    malformed: bool,
}

/// Decided by the first byte, since some providers stream with no content type.
enum Framing {
    Undecided,
    Whole(Vec<u8>),
    Events(Events),
    Aws(AwsEvents),
    Foreign,
}

impl<R: Reader + ?Sized> Messages<R> {
    fn end(&mut self, complete: bool) {
        match std::mem::replace(&mut self.framing, Framing::Foreign) {
            Framing::Undecided => self.malformed |= complete,
            Framing::Whole(body) => {
                self.malformed |= self.reader.whole(Json::new(&body)).is_err() && complete
            }
            Framing::Events(events) => {
                self.malformed |= complete && events.is_unused();
                // A last event may lack its blank line. If it was cut instead, it will not parse.
                events.finish(|data| _ = self.reader.event(Json::new(data)));
            }
            Framing::Aws(_) | Framing::Foreign => {}
        }
    }

    /// How many bytes are now held; `None` when no more can be read.
    fn take(&mut self, bytes: &[u8]) -> Option<usize> {
        let Self { reader, framing, malformed, .. } = self;
        Some(match framing {
            Framing::Undecided | Framing::Foreign => 0,
            Framing::Whole(body) => {
                body.extend_from_slice(bytes);
                body.len()
            }
            Framing::Events(events) => {
                events.feed(bytes, |data| *malformed |= reader.event(Json::new(data)).is_err());
                events.held()
            }
            Framing::Aws(events) => {
                let take = |event: AwsEvent<'_>| match event {
                    AwsEvent::Data { name, data } => *malformed |= reader.named_event(name, data).is_err(),
                    AwsEvent::Exception { name, .. } => reader.answer().fail_as(Name::token(name)),
                };
                events.feed(bytes, take).ok()?;
                events.held()
            }
        })
    }
}

impl<R: Reader + ?Sized> Write for Messages<R> {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        let mut bytes = chunk;
        if let Framing::Undecided = self.framing {
            bytes = chunk.trim_ascii_start();
            self.framing = match bytes.first() {
                None => Framing::Undecided,
                Some(b'{' | b'[') => Framing::Whole(Vec::new()),
                // The high byte of a frame's length.
                Some(0) => Framing::Aws(AwsEvents::default()),
                Some(_) => Framing::Events(Events::default()),
            };
        }
        self.decoded += chunk.len();
        if self.take(bytes).is_none_or(|held| held > MAX_MESSAGE_BYTES) || self.decoded > MAX_DECODED_BYTES {
            self.framing = Framing::Foreign;
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
