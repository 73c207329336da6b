//! What a client sends and gets back, whatever it speaks.

pub mod mcp;
pub mod otlp;

use crate::reply::Reply;
use crate::template::Template;

pub const REQUEST_LOGS: &str = "request-logs";
const TURNS_PER_SESSION: usize = 50;

#[derive(Clone)]
pub struct Script {
    pub path: String,
    /// Header lines, of which the last is completed by the key.
    pub headers: String,
    pub content_type: &'static str,
    pub wire: Wire,
    /// Request bodies, sent in order and then again.
    pub bodies: Vec<Template>,
    /// With `None`, all clients share one session that never ends.
    pub turns_per_session: Option<usize>,
    pub reply: Reply,
    pub check: Check,
    /// The admin API's list that each request adds to, and how many items it adds.
    pub stored: (&'static str, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    Plain,
    ZstdRequest,
    GzipResponse,
    Socket,
}

#[derive(Clone, Copy)]
pub enum Check {
    Exact,
    /// The gateway writes the answer anew. Its head must hold this text.
    Rewritten(&'static str),
}

impl Script {
    pub fn new(path: &str, headers: String, bodies: Vec<Template>, reply: Reply) -> Self {
        Self {
            path: path.into(),
            headers,
            content_type: "application/json",
            wire: Wire::Plain,
            bodies,
            turns_per_session: Some(TURNS_PER_SESSION),
            reply,
            check: Check::Exact,
            stored: (REQUEST_LOGS, 1),
        }
    }
}
