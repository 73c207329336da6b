//! How code that blocks waits for a future. The gateway has runtimes of its own.

use std::io;
use std::time::Duration;

use tokio::runtime::{self, Runtime};

pub fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}

/// For a call to another server. `None` if it takes longer than `limit`.
pub fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, String>>,
) -> Result<Option<T>, String> {
    let runtime = runtime().map_err(|error| error.to_string())?;
    let answer = runtime.block_on(async { tokio::time::timeout(limit, call).await });
    // Dropping it would wait for a name lookup that hangs.
    runtime.shutdown_background();
    answer.ok().transpose()
}
