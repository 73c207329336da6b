//! Bytes to facts. Nothing here does I/O, and no input can make it panic.
//!
//! [`Observer::begin`] reads a request and gives an [`Exchange`]. The exchange is fed the response as it
//! passes, and ends as a record. [`Socket`] and [`McpExchange`] do the same for a WebSocket and for MCP.
//! [`Interpreter`] reads the same messages where an agent has written them down.

mod agent;
mod bedrock_bridge;
mod edit;
mod encoding;
mod ending;
mod exchange;
mod findings;
mod headers;
mod interpreter;
mod json;
mod mcp;
mod observer;
mod prints;
mod prompt;
mod protocol;
mod response;
mod socket;
mod told;
mod usage_filter;
mod vendors;
mod work;

pub use agent::is_coding_agent;
pub use bedrock_bridge::{BedrockBridge, BedrockEvents};
pub use edit::Edits;
pub use encoding::{DecodeError, Encoding};
pub use ending::Ending;
pub use exchange::{Exchange, Served};
pub use headers::{billing_of_credential, declared_origin};
pub use interpreter::{Heard, Interpreter};
pub use json::{Cursor, Json, MAX_COUNT};
pub use mcp::McpExchange;
pub use observer::{Arrival, Begun, Observer};
pub use prompt::MAX_BLOCKS;
pub use protocol::{MAX_PARTS, OpenAiCounts};
pub use socket::Socket;
pub use told::{Told, purpose_of_system_prompt};
pub use usage_filter::UsageFilter;
pub use vendors::catalog_of_provider;
