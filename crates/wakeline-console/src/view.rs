//! The public shapes of sessions and requests. The API and `wakeline sessions --json` print these.

mod request;
mod session;

pub use request::{RequestLogView, RequestView};
pub use session::{SessionDetailView, SessionView};
