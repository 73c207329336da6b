//! A request's body that must keep coming.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};

use crate::Patience;

/// A body that trickles holds memory as long as one that has stopped.
const MIN_BYTES_PER_SECOND: u64 = 8 << 10;

pub struct Upload {
    body: Incoming,
    pub(super) patience: Patience,
}

#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    #[error("the body stopped before its end")]
    Cut,
    #[error("the body stalled")]
    Stalled,
}

impl Upload {
    /// It fails once it has fallen behind the lowest rate by `limit`.
    pub fn new(body: Incoming, limit: Duration) -> Self {
        Self { body, patience: Patience::new(limit) }
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = UploadError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, UploadError>>> {
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(cx) else {
            return self.patience.poll_spent(cx).map(|()| Some(Err(UploadError::Stalled)));
        };
        if let Some(data) = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()) {
            self.patience.extend(Duration::from_micros(data.len() as u64 * 1_000_000 / MIN_BYTES_PER_SECOND));
        }
        Poll::Ready(frame.map(|frame| frame.map_err(|_| UploadError::Cut)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
