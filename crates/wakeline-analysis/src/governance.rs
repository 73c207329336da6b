//! How many sessions and agent instances there are, by container, class and time.
//!
//! Each session is summed into one [`Bucket`] for every scope above it and every [`Step`]. A query then reads a
//! few dozen buckets, however many sessions there are.

mod bucket;
mod identity;
mod instance;
mod ranking;
mod refusal;
mod windows;

pub use self::bucket::{Bucket, Figures, Sums};
pub use self::identity::{IDENTITY_LIFETIME, Identity, IdentityState};
pub use self::instance::{Class, Container, Instance, bypasses_gateway, is_counted};
pub use self::ranking::{InstanceUse, Share, bypassing, rank};
pub use self::refusal::Refusal;
pub use self::windows::{Metrics, Step, Timeframe, Windows};

/// An owner may name this many projects and this many groups, and have this many identities in use.
pub const MAX_PER_OWNER: u64 = 1000;
