//! Makes sure that a request is recorded, however it ends.

use std::sync::Arc;

use wakeline_core::Clock;
use wakeline_observe::{Ending, Exchange};

use crate::Gateway;

/// Records its exchange when it ends or is dropped. A drop means that the client left.
pub struct Flight {
    gateway: Arc<Gateway>,
    exchange: Option<Exchange>,
}

impl Flight {
    pub fn new(gateway: Arc<Gateway>, exchange: Exchange) -> Self {
        Self { gateway, exchange: Some(exchange) }
    }

    /// Does nothing once the flight has ended.
    pub fn note(&mut self, change: impl FnOnce(&mut Exchange, &Clock)) {
        if let Some(exchange) = &mut self.exchange {
            change(exchange, &self.gateway.clock);
        }
    }

    pub fn end(&mut self, ending: Ending) {
        if let Some(exchange) = self.exchange.take() {
            (self.gateway.record)(exchange.finish(ending, self.gateway.clock.now()));
        }
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        self.end(Ending::ClientLeft);
    }
}
