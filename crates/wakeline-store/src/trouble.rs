//! Logs when a repeated job starts to fail, when the cause changes and when it recovers, and not on every try.

use std::fmt::Display;

/// Causes may take turns, and must not fill the log.
const MAX_CAUSES: usize = 8;

#[derive(Default)]
pub struct Trouble {
    causes: Vec<String>,
}

impl Trouble {
    pub fn note<T>(&mut self, job: &str, result: Result<T, impl Display>) -> Option<T> {
        match result.as_ref().err().map(|error| format!("{error:#}")) {
            Some(cause) if self.causes.len() < MAX_CAUSES && !self.causes.contains(&cause) => {
                tracing::error!("{job} failed, and will be tried again: {cause}");
                self.causes.push(cause);
            }
            None if !std::mem::take(&mut self.causes).is_empty() => tracing::info!("{job} works again"),
            _ => {}
        }
        result.ok()
    }
}
