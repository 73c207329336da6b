//! A database to import into, here or behind a server.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use wakeline_core::Time;
use wakeline_import::{Admission, Entry, Ledger, Tally};

use super::summary::Totals;
use crate::account::Account;

pub trait Target {
    fn store(&mut self, entries: Vec<Entry>, admission: &Admission<'_>, tally: &mut Tally) -> Result<()>;

    /// Ends a pass. `since` is when its earliest request began.
    fn totals(&mut self, since: Option<Time>, progress: &ProgressBar) -> Result<Totals>;
}

/// What a database takes, and from whom.
pub struct Terms {
    pub account: Account,
    pub database: String,
    pub usage_retention: Duration,
    pub log_retention: Duration,
    pub ledger_folder: PathBuf,
}

impl Terms {
    /// Under other terms the same files would give other records, so each has its own.
    pub fn ledger(&self) -> Ledger {
        let Self { account: Account { caller, project_roots, .. }, database, usage_retention, .. } = self;
        let scope = format!("{database} {:?} {project_roots:?} {usage_retention:?}", caller.inspection);
        Ledger::open(&self.ledger_folder, &caller.key, &scope)
    }

    pub fn admission(&self, now: Time) -> Admission<'_> {
        let Account { caller, project_roots, .. } = &self.account;
        Admission { caller, project_roots: project_roots.as_deref(), retention: self.usage_retention, now }
    }
}
