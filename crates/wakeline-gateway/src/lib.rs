//! Authenticates model traffic, relays it unchanged, and hands its facts over.
//!
//! A request passes through `target`, `auth`, `intake`, `route`, `forward` and `relay`, in that order.

mod auth;
mod base_url;
mod fetch;
mod flight;
mod forward;
mod gateway;
mod intake;
mod refusal;
mod relay;
mod route;
mod settings;
mod target;
mod upstream;

pub use base_url::BaseUrl;
pub use fetch::fetch;
pub use gateway::{Body, Gateway, Worker};
pub use settings::{Provider, ProviderKind, Route, Settings};
pub use upstream::Network;
pub use wakeline_observe::Caller;
