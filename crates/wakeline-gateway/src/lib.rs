//! Authenticates model and MCP traffic, relays it unchanged, and hands its facts over. It also receives telemetry.
//!
//! A model request passes through `target`, `auth`, `intake`, `route`, `forward` and `relay`, in that order.

mod attempts;
mod auth;
mod base_url;
mod fetch;
mod flight;
mod forward;
mod gateway;
mod intake;
mod keys;
mod mcp;
mod meters;
mod patience;
mod refusal;
mod relay;
mod route;
mod settings;
mod socket;
mod target;
mod telemetry;
mod upstream;
mod worker;

pub use base_url::BaseUrl;
pub use fetch::{fetch, post_form, send};
pub use gateway::Gateway;
pub use intake::Upload;
pub use keys::{KeySet, Keys};
pub use meters::{Histogram, Meters, Tally};
pub use patience::{Patience, Timeouts};
pub use settings::{Limiter, McpServer, Provider, Room, Route, Settings};
pub use target::ProviderKind;
pub use upstream::Network;
pub use worker::{Body, Worker};
