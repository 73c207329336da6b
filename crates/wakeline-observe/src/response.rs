//! Follows a response's bytes: undoes their compression and framing, and hands each message to a protocol.

mod sse;

use std::io::{self, Write};

use wakeline_core::Limit;

use self::sse::Events;
use crate::encoding::{Decoder, Encoding};
use crate::json::Json;
use crate::protocol::{Answer, Reader};

/// The most that is held of one event or one unstreamed body. A response can hold several generated images.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Reading stops here, so that a compression bomb cannot keep a thread busy.
const MAX_DECODED_BYTES: usize = 512 << 20;

pub struct ResponseReader {
    /// `None` for an encoding that cannot be read.
    decoder: Option<Decoder<Messages>>,
    failed: bool,
}

impl ResponseReader {
    pub fn new(reader: Box<dyn Reader>, encoding: Encoding) -> Self {
        let messages = Messages { reader, framing: Framing::Undecided, decoded: 0, malformed: false };
        let decoder = Decoder::new(encoding, messages);
        Self { failed: decoder.is_none(), decoder }
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        if let Some(decoder) = self.decoder.as_mut().filter(|_| !self.failed) {
            self.failed = decoder.feed(chunk).is_err();
        }
    }

    /// `complete` says that the provider sent all it meant to.
    pub fn finish(mut self, complete: bool) -> Answer {
        let mut answer =
            self.decoder.as_mut().map(|decoder| decoder.sink().finish(complete)).unwrap_or_default();
        if self.failed {
            answer.limits |= Limit::ResponseUnreadable;
        }
        answer
    }
}

struct Messages {
    reader: Box<dyn Reader>,
    framing: Framing,
    decoded: usize,
    malformed: bool,
}

/// Decided by the first byte, since some providers stream with no content type.
enum Framing {
    Undecided,
    Whole(Vec<u8>),
    Events(Events),
}

impl Messages {
    fn finish(&mut self, complete: bool) -> Answer {
        match std::mem::replace(&mut self.framing, Framing::Undecided) {
            Framing::Undecided => self.malformed |= complete,
            Framing::Whole(body) => {
                self.malformed |= self.reader.whole(Json::new(&body)).is_err() && complete
            }
            Framing::Events(events) => {
                self.malformed |= complete && events.is_unused();
                // A last event may lack its blank line. If it was cut instead, it will not parse.
                events.finish(|data| _ = self.reader.event(Json::new(data)));
            }
        }
        let mut answer = self.reader.finish();
        if self.malformed {
            answer.limits |= Limit::ResponseUnreadable;
        }
        answer
    }
}

impl Write for Messages {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        let mut bytes = chunk;
        if let Framing::Undecided = self.framing {
            bytes = chunk.trim_ascii_start();
            self.framing = match bytes.first() {
                None => Framing::Undecided,
                Some(b'{') => Framing::Whole(Vec::new()),
                Some(_) => Framing::Events(Events::default()),
            };
        }
        let held = match &mut self.framing {
            Framing::Undecided => 0,
            Framing::Whole(body) => {
                body.extend_from_slice(bytes);
                body.len()
            }
            Framing::Events(events) => {
                events.feed(bytes, |data| self.malformed |= self.reader.event(Json::new(data)).is_err());
                events.held()
            }
        };
        self.decoded += chunk.len();
        if held > MAX_MESSAGE_BYTES || self.decoded > MAX_DECODED_BYTES {
            self.framing = Framing::Undecided;
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
