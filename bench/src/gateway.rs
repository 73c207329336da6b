//! The two programs that are compared.

mod nginx;
mod wakeline;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;

pub use self::nginx::Nginx;
pub use self::wakeline::Wakeline;
use crate::process::Process;

pub trait Gateway {
    fn address(&self) -> SocketAddr;

    fn process(&self) -> &Process;

    /// Waits for the work that `requests` more requests left behind, and returns the CPU time used so far.
    fn finish(&mut self, requests: usize) -> Result<Duration>;
}
