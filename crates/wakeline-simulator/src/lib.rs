//! A provider's prompt cache, written from Anthropic's and OpenAI's prompt-caching guides. It sees whole prompts
//! and its own entries, so it knows what Wakeline has to infer: why a request missed, and what that cost.

mod cache;
mod models;
mod prompt;
pub mod traffic;
mod truth;

pub use self::cache::Usage;
pub use self::prompt::Protocol;
pub use self::truth::{Cause, Miss, Request, Role, Served, Simulator};

type Seconds = u64;
/// Billionths of a dollar.
type Nanos = u64;

const MINUTE: Seconds = 60;
const HOUR: Seconds = 60 * MINUTE;
