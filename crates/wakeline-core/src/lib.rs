//! Wakeline's vocabulary. No type here has a field that could hold what an agent or a model said.
//!
//! Facts are stored as MessagePack arrays, so the order of their fields is part of the format: add a field at
//! the end, with `#[serde(default)]`.

mod activity;
mod bill;
mod block;
mod caller;
mod declaration;
mod id;
mod limit;
mod mcp;
mod money;
mod name;
mod people;
mod record;
mod request;
mod schema;
mod secret;
mod section;
mod tags;
mod time;
mod usage;

pub use activity::{
    Action, Caching, Call, CallKind, CheckKind, Deed, Evidence, FileOp, Note, ReportedCall, Setting,
    ToolName, ToolResult,
};
pub use bill::{Bill, Billing, Part, Refusal, Terms};
pub use block::{Block, BlockKind, Tips};
pub use caller::{Caller, Inspection};
pub use declaration::{Declaration, Event, Spawning, Status, SubAgent};
pub use id::{ConversationId, IdentityId, Machine, OwnerId, RequestId, SessionId};
pub use limit::{Limit, Limits};
pub use mcp::McpCall;
pub use money::{Money, Rate};
pub use name::Name;
pub use people::{Owner, PayloadPolicy, People, Role, Team, Token, TokenKind};
pub use record::Record;
pub use request::{
    Attempt, CallerKind, Finish, Inherited, Operation, Origin, Outcome, Purpose, Request, RequestLog, Source,
    Sources, SpanLink,
};
pub use secret::{Credential, DeploymentSecret, Fingerprint, OwnerKey, TokenHash};
pub use section::Section;
pub use tags::{Tags, TagsError};
pub use time::{Clock, Time};
pub use usage::{Lifetime, Lifetimes, Usage, add_known};
