//! How many sessions and agent instances there are, by container, class and time.
//!
//! Each session is summed into one [`Bucket`] for every scope above it and every [`Step`]. A query then reads a
//! few dozen buckets, however many sessions there are.

mod bucket;
mod identity;
mod instance;
mod windows;

pub use self::bucket::{Bucket, Figures, Sums};
pub use self::identity::Identity;
pub use self::instance::{Class, Container, Instance, bypasses_gateway, is_counted};
pub use self::windows::{Metrics, Step, Timeframe, Windows};

/// A user may name this many containers, and register this many identities.
pub const MAX_PER_OWNER: u64 = 1000;
