//! The public shapes of sessions and requests. The API and `wakeline sessions --json` print these.

mod activity;
mod alert;
mod mcp_call;
mod request;
mod session;

pub use activity::{ActionView, ActivityView};
pub use alert::{AlertView, BudgetKind};
pub use mcp_call::McpCallView;
pub use request::{RequestLogView, RequestView};
pub use session::{Lens, SessionDetailView, SessionView};
