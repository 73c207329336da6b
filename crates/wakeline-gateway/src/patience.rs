//! How long the other side of a connection may keep the gateway waiting.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep_until};

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// For a client that sends or reads no more in the middle of a request.
    pub client: Duration,
    /// For a provider or an MCP server that says nothing. A model may think for long.
    pub provider: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { client: Duration::from_secs(60), provider: Duration::from_mins(30) }
    }
}

/// A deadline that progress moves on. Its timer is set again only when it fires, so progress costs almost nothing.
pub struct Patience {
    limit: Duration,
    /// `None` until the next wait begins.
    deadline: Option<Instant>,
    timer: Option<Pin<Box<Sleep>>>,
}

impl Patience {
    pub fn new(limit: Duration) -> Self {
        Self { limit, deadline: None, timer: None }
    }

    /// The next wait has the whole limit.
    pub fn renew(&mut self) {
        self.deadline = None;
    }

    /// Gives some time back, up to the whole limit.
    pub fn extend(&mut self, by: Duration) {
        self.deadline = self.deadline.map(|deadline| (deadline + by).min(Instant::now() + self.limit));
    }

    /// Call it whenever what is waited for is pending. Ready once the time is up.
    pub fn poll_spent(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + self.limit);
        let timer = self.timer.get_or_insert_with(|| Box::pin(sleep_until(deadline)));
        loop {
            ready!(timer.as_mut().poll(cx));
            if timer.deadline() >= deadline {
                return Poll::Ready(());
            }
            timer.as_mut().reset(deadline);
        }
    }
}
