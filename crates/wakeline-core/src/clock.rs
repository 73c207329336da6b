//! The one place that reads the wall clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use crate::Time;

/// The wall clock, or one that moves only when told to. Clones share their time.
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<Arc<AtomicI64>>);

impl Clock {
    pub fn system() -> Self {
        Self(None)
    }

    pub fn manual(start: Time) -> Self {
        Self(Some(Arc::new(AtomicI64::new(start.millis()))))
    }

    #[expect(clippy::disallowed_methods, reason = "this is the clock")]
    pub fn now(&self) -> Time {
        Time::from_millis(match &self.0 {
            Some(millis) => millis.load(Ordering::SeqCst),
            None => jiff::Timestamp::now().as_millisecond(),
        })
    }

    /// Moves a manual clock forward. The wall clock moves by itself.
    pub fn advance(&self, by: Duration) {
        if let Some(millis) = &self.0 {
            millis.fetch_add(by.as_millis() as i64, Ordering::SeqCst);
        }
    }
}
