//! Wakeline's vocabulary. No type here has a field that could hold what an agent or a model said.
//!
//! Facts are stored as MessagePack arrays, so the order of their fields is part of the format: add a field at
//! the end, with `#[serde(default)]`.

mod activity;
mod bill;
mod block;
mod cache;
mod caller;
mod clock;
mod declaration;
mod id;
mod limit;
mod mcp;
mod money;
mod name;
mod origin;
mod people;
mod record;
mod request;
mod secret;
mod section;
mod tags;
mod textual;
mod time;
mod usage;

pub use activity::{
    Action, Call, CallKind, CheckKind, Deed, Evidence, FileOp, Note, ReportedCall, ToolName, ToolResult,
};
pub use bill::{Bill, Billing, Part, Refusal, Terms};
pub use block::{Block, BlockKind, Tips};
pub use cache::{Caching, Lifetime, Lifetimes, Setting};
pub use caller::{Caller, Inspection};
pub use clock::Clock;
pub use declaration::{Declaration, Event, Spawning, Status, SubAgent};
pub use id::{ConversationId, IdentityId, Machine, OwnerId, RequestId, SessionId};
pub use limit::{Limit, Limits};
pub use mcp::McpCall;
pub use money::{Money, Rate};
pub use name::Name;
pub use origin::{CallerKind, Inherited, Origin, Purpose};
pub use people::{Owner, PayloadPolicy, People, Role, Team, Token, TokenKind};
pub use record::Record;
pub use request::{Attempt, Finish, Operation, Outcome, Request, RequestLog, Source, Sources, SpanLink};
pub use secret::{Credential, DeploymentSecret, Fingerprint, OwnerKey, TokenHash};
pub use section::Section;
pub use tags::{Tags, TagsError};
pub use time::Time;
pub use usage::{Usage, add_known};
