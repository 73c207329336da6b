//! Receives a request's body, within a limit for each and a budget for all.

mod upload;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use wakeline_observe::{DecodeError, Encoding};

pub use self::upload::Upload;
use self::upload::UploadError;
use crate::refusal::Refusal;

pub const MAX_BODY_BYTES: usize = 64 << 20;
/// Bodies up to this size have a budget of their own, so that a few large and slow ones stop no others.
const SMALL_BYTES: usize = 1 << 20;
const SMALL_BUDGET_BYTES: usize = 96 << 20;
/// A body is freed once its last route has it. While there is another, it is kept until the provider answers.
const SMALL_BUDGET_WITH_FAILOVER_BYTES: usize = 256 << 20;
const LARGE_BUDGET_BYTES: usize = 4 * MAX_BODY_BYTES;
const LINGER: Duration = Duration::from_secs(10);

/// Bodies wait their turn when their budget is spent.
pub struct Intake {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
    /// A small body can inflate to the limit, so only a few are decoded at once.
    decoders: Arc<Semaphore>,
}

/// Bytes that give their share of a budget back when the last copy is dropped.
struct Held {
    bytes: Vec<u8>,
    _share: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Intake {
    pub fn new(has_failover: bool, decoders: usize) -> Self {
        let small = if has_failover { SMALL_BUDGET_WITH_FAILOVER_BYTES } else { SMALL_BUDGET_BYTES };
        let [small, large, decoders] =
            [small, LARGE_BUDGET_BYTES, decoders].map(|permits| Arc::new(Semaphore::new(permits)));
        Self { small, large, decoders }
    }

    pub async fn receive(&self, body: &mut Upload) -> Result<Bytes, Refusal> {
        let declared = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        if declared.is_some_and(|length| length > MAX_BODY_BYTES) {
            return Err(Refusal::TooLarge);
        }
        let mut allowance = declared.unwrap_or(SMALL_BYTES);
        let mut share = self.reserve(allowance).await;
        let mut bytes = Vec::with_capacity(declared.unwrap_or(0));
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| match error {
                UploadError::Cut => Refusal::BodyCut,
                UploadError::Stalled => Refusal::BodyStalled,
            });
            let Ok(data) = frame?.into_data() else { continue };
            if bytes.len() + data.len() > MAX_BODY_BYTES {
                return Err(Refusal::TooLarge);
            }
            if bytes.len() + data.len() > allowance {
                allowance = MAX_BODY_BYTES;
                share = self.reserve(allowance).await;
                body.patience.renew();
            }
            bytes.extend_from_slice(&data);
        }
        let share = share.and_then(|mut share| share.split(bytes.len()));
        Ok(Bytes::from_owner(Held { bytes, _share: share }))
    }

    /// `None` when the body cannot be decoded. Drop the result soon: it holds one of few places.
    pub async fn decode(&self, body: &Bytes, encoding: Encoding) -> Result<Option<Bytes>, Refusal> {
        if encoding == Encoding::Identity {
            return Ok(Some(body.clone()));
        }
        let (place, body) = (self.decoders.clone().acquire_owned().await.ok(), body.clone());
        let decode =
            move || encoding.decode(&body, MAX_BODY_BYTES).map(|bytes| Held { bytes, _share: place });
        match tokio::task::spawn_blocking(decode).await {
            Ok(Ok(held)) => Ok(Some(Bytes::from_owner(held))),
            Ok(Err(DecodeError::TooLarge)) => Err(Refusal::TooLarge),
            Ok(Err(DecodeError::Unreadable)) | Err(_) => Ok(None),
        }
    }

    /// Does `work` in a decoder's place, and away from the thread that relays streams.
    pub async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let place = self.decoders.clone().acquire_owned().await.ok();
        let work = move || {
            let _place = place;
            work()
        };
        tokio::task::spawn_blocking(work).await.ok()
    }

    async fn reserve(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let budget = if bytes <= SMALL_BYTES { &self.small } else { &self.large };
        budget.clone().acquire_many_owned(bytes as u32).await.ok()
    }
}

/// Reads and drops the rest of a refused body. Many clients read no answer until they have sent it all.
pub fn discard(mut body: Upload) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
}
