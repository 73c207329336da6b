//! A response's body on its way to the client.
//!
//! Nothing is waited for. But chunks that have already arrived leave together, which saves a write for each.

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use hyper::body::{Body, Frame};
use wakeline_observe::{Ending, UsageFilter};

use crate::flight::Flight;
use crate::upstream::Download;

const MAX_BATCH_BYTES: usize = 64 << 10;

pub struct Relay {
    /// Dropped first, so that the request is on record by the time the provider sees a hang-up.
    flight: Flight,
    download: Download,
    filter: Option<UsageFilter>,
    state: State,
}

enum State {
    Flowing,
    /// The provider broke off, and what came before must still be written.
    Flushing(hyper::Error),
    Failing(hyper::Error),
    Ended,
}

impl Relay {
    pub(crate) fn new(download: Download, flight: Flight, filter: Option<UsageFilter>) -> Self {
        let mut relay = Self { download, flight, filter, state: State::Flowing };
        if relay.download.is_finished() {
            relay.stop(None);
        }
        relay
    }

    fn gather(&mut self, cx: &mut Context<'_>) -> Bytes {
        let (mut first, mut batch) = (Bytes::new(), Vec::new());
        let mut stopped = None;
        while stopped.is_none() && first.len() + batch.len() < MAX_BATCH_BYTES {
            match self.download.poll_chunk(cx) {
                Poll::Pending => break,
                Poll::Ready(None) => stopped = Some(None),
                Poll::Ready(Some(Err(error))) => stopped = Some(Some(error)),
                // A lone chunk is the usual case, and is not copied.
                Poll::Ready(Some(Ok(chunk))) if first.is_empty() && batch.is_empty() => first = chunk,
                Poll::Ready(Some(Ok(chunk))) => {
                    batch.extend_from_slice(&std::mem::take(&mut first));
                    batch.extend_from_slice(&chunk);
                }
            }
            // The server asks for no more once a declared length is met.
            if stopped.is_none() && self.download.is_finished() {
                stopped = Some(None);
            }
        }
        let is_full = first.len() + batch.len() >= MAX_BATCH_BYTES;
        let mut bytes = if batch.is_empty() { first } else { batch.into() };
        if !bytes.is_empty() {
            self.flight.note(|exchange, clock| exchange.feed(&bytes, || clock.now()));
        }
        if let Some(filter) = &mut self.filter {
            let mut kept = filter.pass(&bytes);
            if stopped.is_some() {
                kept.extend(filter.finish());
            }
            bytes = kept.into();
        }
        if let Some(error) = stopped {
            self.stop(error);
        } else if is_full {
            // The filter may have let nothing through, and the provider was not polled until it was pending.
            cx.waker().wake_by_ref();
        }
        bytes
    }

    fn stop(&mut self, error: Option<hyper::Error>) {
        self.flight.end(if error.is_some() { Ending::Broken } else { Ending::Complete });
        self.state = error.map_or(State::Ended, State::Flushing);
    }
}

impl Body for Relay {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if let State::Flowing = self.state {
            let bytes = self.gather(cx);
            if !bytes.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(bytes))));
            }
        }
        match std::mem::replace(&mut self.state, State::Ended) {
            State::Flowing => {
                self.state = State::Flowing;
                Poll::Pending
            }
            // The server writes when a body is pending, and throws its buffer away when a body fails.
            State::Flushing(error) => {
                self.state = State::Failing(error);
                cx.waker().wake_by_ref();
                Poll::Pending
            }
            State::Failing(error) => Poll::Ready(Some(Err(error))),
            State::Ended => Poll::Ready(None),
        }
    }

    fn is_end_stream(&self) -> bool {
        matches!(self.state, State::Ended)
    }
}
