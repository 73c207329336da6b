//! What goes wrong in background work. A panic is a failure like any other, and a failure that repeats is logged once.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parking_lot::Mutex;

use crate::{Error, Result};

/// Causes may take turns, and must not fill the log.
const MAX_CAUSES: usize = 8;

/// Logs when a repeated job starts to fail, when the cause changes and when it recovers.
#[derive(Default)]
pub struct Trouble {
    causes: Vec<String>,
}

impl Trouble {
    pub fn attempt<T, E: Display>(&mut self, job: &str, work: impl FnOnce() -> Result<T, E>) -> Option<T> {
        self.note(job, contained(|| Ok(work())).map_or_else(|panic| Err(panic.to_string()), describe))
    }

    pub fn note<T>(&mut self, job: &str, result: Result<T, impl Display>) -> Option<T> {
        let result = describe(result);
        match &result {
            Err(cause) if self.is_news(cause) => {
                tracing::error!("{job} failed, and will be tried again: {cause}");
            }
            Ok(_) if !std::mem::take(&mut self.causes).is_empty() => tracing::info!("{job} works again"),
            _ => {}
        }
        result.ok()
    }

    fn is_news(&mut self, cause: &str) -> bool {
        let is_news = self.causes.len() < MAX_CAUSES && !self.causes.iter().any(|known| known == cause);
        self.causes.extend(is_news.then(|| cause.into()));
        is_news
    }
}

/// Makes an error of a panic. No lock here is poisoned by one, and the transaction that it interrupts is undone.
pub fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Error::Panic))
}

/// For one item of a job, which must hold up no other. `None` when the item itself is at fault.
pub fn unless_poisoned<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    static TOLD: Mutex<Trouble> = Mutex::new(Trouble { causes: Vec::new() });
    match contained(work) {
        Err(error) if error.is_rejection() => {
            let message = format!("{what} was passed over: {error}");
            if TOLD.lock().is_news(&message) {
                tracing::error!("{message}");
            }
            Ok(None)
        }
        done => done.map(Some),
    }
}

fn describe<T>(result: Result<T, impl Display>) -> Result<T, String> {
    result.map_err(|error| format!("{error:#}"))
}
