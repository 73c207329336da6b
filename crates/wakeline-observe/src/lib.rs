//! Bytes to facts. Nothing here does I/O, and no input can make it panic.
//!
//! [`Observer::begin`] reads a request and gives an [`Exchange`]. The exchange is fed the response as it
//! passes, and ends as a record.

mod agent;
mod edit;
mod encoding;
mod exchange;
mod headers;
mod json;
mod observer;
mod prompt;
mod protocol;
mod response;
mod usage_filter;

pub use edit::Edits;
pub use encoding::{DecodeError, Encoding};
pub use exchange::{Ending, Exchange, Served};
pub use headers::billing_of_credential;
pub use observer::{Arrival, Begun, Caller, Observer};
pub use usage_filter::UsageFilter;
