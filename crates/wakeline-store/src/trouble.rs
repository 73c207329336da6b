//! Logs when a repeated job starts to fail and when it recovers, and not on every try.

use crate::Result;

#[derive(Default)]
pub struct Trouble {
    failing: bool,
}

impl Trouble {
    pub fn note<T>(&mut self, job: &str, result: Result<T>) -> Option<T> {
        match (std::mem::replace(&mut self.failing, result.is_err()), &result) {
            (false, Err(error)) => tracing::error!("{job} failed, and will be tried again: {error}"),
            (true, Ok(_)) => tracing::info!("{job} works again"),
            _ => {}
        }
        result.ok()
    }
}
