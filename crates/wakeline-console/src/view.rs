//! The public shapes of sessions and requests. The API and `wakeline sessions --json` print these.

mod alert;
mod mcp_call;
mod request;
mod session;

pub use wakeline_analysis::trace::{ActionView, ActivityView};

pub use alert::{AlertView, BudgetKind};
pub use mcp_call::McpCallView;
pub use request::{RequestLogView, RequestView};
pub use session::{Lens, SessionDetailView, SessionView};
