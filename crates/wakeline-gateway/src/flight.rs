//! Makes sure that a request is recorded, however it ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use http::{HeaderMap, StatusCode};
use wakeline_core::Clock;
use wakeline_observe::{Ending, Exchange, McpExchange};

use crate::Gateway;

/// Records its exchange when it ends or is dropped. A drop means that the client left.
pub struct Flight {
    gateway: Arc<Gateway>,
    observed: Observed,
}

enum Observed {
    Model(Exchange),
    Mcp(McpExchange),
    Nothing,
}

impl Flight {
    pub fn of_model(gateway: Arc<Gateway>, exchange: Exchange) -> Self {
        Self::new(gateway, Observed::Model(exchange))
    }

    /// With no exchange, nothing is recorded.
    pub fn of_mcp(gateway: Arc<Gateway>, exchange: Option<McpExchange>) -> Self {
        Self::new(gateway, exchange.map_or(Observed::Nothing, Observed::Mcp))
    }

    fn new(gateway: Arc<Gateway>, observed: Observed) -> Self {
        gateway.meters.streams.raise();
        Self { gateway, observed }
    }

    pub fn note(&mut self, change: impl FnOnce(&mut Exchange, &Clock)) {
        if let Observed::Model(exchange) = &mut self.observed {
            change(exchange, &self.gateway.clock);
        }
    }

    pub fn respond(&mut self, status: StatusCode, headers: &HeaderMap) {
        match &mut self.observed {
            Observed::Model(exchange) => exchange.respond(status, headers),
            Observed::Mcp(exchange) => exchange.respond(status, headers),
            Observed::Nothing => {}
        }
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        match &mut self.observed {
            Observed::Model(exchange) => exchange.feed(chunk, || self.gateway.clock.now()),
            Observed::Mcp(exchange) => exchange.feed(chunk, || self.gateway.clock.now()),
            Observed::Nothing => {}
        }
    }

    pub fn end(&mut self, ending: Ending) {
        let gateway = &self.gateway;
        match std::mem::replace(&mut self.observed, Observed::Nothing) {
            Observed::Model(exchange) => {
                gateway.record_relayed([exchange.finish(ending, gateway.clock.now())])
            }
            Observed::Mcp(exchange) => gateway.record_relayed(exchange.finish(ending, gateway.clock.now())),
            Observed::Nothing => {}
        }
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        last_words(|| self.end(Ending::ClientLeft));
        self.gateway.meters.streams.lower();
    }
}

/// For a drop. A panic in one that another panic has caused would end the process, and every request with it.
pub fn last_words(record: impl FnOnce()) {
    _ = catch_unwind(AssertUnwindSafe(record));
}
