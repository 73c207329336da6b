//! A response's body on its way to the client.
//!
//! Nothing is waited for. But chunks that have already arrived leave together, which saves a write for each.

mod rewrite;

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::Response;
use http_body_util::Either;
use hyper::body::{Body, Frame};
use tokio::sync::watch;
use wakeline_observe::Ending;

pub use self::rewrite::Rewrite;
use crate::flight::Flight;
use crate::forward;
use crate::upstream::{Break, Download};

const MAX_BATCH_BYTES: usize = 64 << 10;

pub struct Relay {
    /// Dropped first, so that the request is on record by the time the provider sees a hang-up.
    flight: Flight,
    download: Download,
    rewrite: Option<Rewrite>,
    /// Ends the body early.
    shutdown: Option<BoxFuture<'static, ()>>,
    state: State,
}

enum State {
    Flowing,
    /// The provider broke off, and what came before must still be written.
    Flushing(Break),
    Failing(Break),
    Ended,
}

impl Relay {
    /// With `draining`, a body of no stated length ends when a shutdown begins.
    pub(crate) fn respond(
        response: Response<Download>,
        mut flight: Flight,
        rewrite: Option<Rewrite>,
        draining: Option<watch::Receiver<bool>>,
    ) -> Response<crate::Body> {
        let (mut head, download) = response.into_parts();
        flight.respond(head.status, &head.headers);
        forward::strip_local_headers(&mut head.headers);
        // The client's connection has a version of its own, whatever the provider speaks.
        head.version = http::Version::HTTP_11;
        let shutdown = draining.filter(|_| !head.headers.contains_key(http::header::CONTENT_LENGTH));
        let shutdown = shutdown
            .map(|mut draining| async move { _ = draining.wait_for(|draining| *draining).await }.boxed());
        let rewrite = rewrite.and_then(|rewrite| rewrite.applied_to(&mut head));
        let mut relay = Self { flight, download, rewrite, shutdown, state: State::Flowing };
        if relay.download.is_finished() {
            relay.stop(None);
        }
        Response::from_parts(head, Either::Right(relay))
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
            self.flight.feed(&bytes);
        }
        if let Some(rewrite) = &mut self.rewrite {
            bytes = rewrite.pass(&bytes, stopped.is_some(), cx).into();
        }
        if stopped.is_none()
            && self.shutdown.as_mut().is_some_and(|shutdown| shutdown.poll_unpin(cx).is_ready())
        {
            stopped = Some(None);
        }
        if let Some(error) = stopped {
            self.stop(error);
        } else if is_full {
            // A rewrite may have let nothing through, and the provider was not polled until it was pending.
            cx.waker().wake_by_ref();
        }
        bytes
    }

    fn stop(&mut self, error: Option<Break>) {
        self.flight.end(if error.is_some() { Ending::Broken } else { Ending::Complete });
        self.state = error.map_or(State::Ended, State::Flushing);
    }
}

impl Body for Relay {
    type Data = Bytes;
    type Error = Break;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Break>>> {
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
