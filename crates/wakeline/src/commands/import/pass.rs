//! One look at all the files.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use wakeline_core::{Clock, Record, Time};
use wakeline_import::{Admission, Destination, Entry, Importer, Ledger, Survey, Tally};

use super::summary::Summary;
use super::target::{Target, Terms};

/// What stays from one pass to the next.
pub struct Import {
    pub terms: Terms,
    pub target: Box<dyn Target>,
    pub importer: Importer,
    pub ledger: Ledger,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Round {
    /// It shows its progress, and ends with findings.
    First,
    Watching,
}

struct Pass<'a> {
    target: &'a mut dyn Target,
    admission: Admission<'a>,
    logs_kept_from: Time,
    progress: ProgressBar,
    earliest: Option<Time>,
    expiring_logs: u64,
}

impl Import {
    pub fn pass(&mut self, places: &[PathBuf], round: Round) -> Result<Summary> {
        let (now, is_first) = (Clock::system().now(), round == Round::First);
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left")?;
        let progress = if is_first { ProgressBar::no_length() } else { ProgressBar::hidden() };
        let mut pass = Pass {
            target: &mut *self.target,
            admission: self.terms.admission(now),
            logs_kept_from: now - self.terms.log_retention,
            progress: progress.with_style(style).with_message("Reading"),
            earliest: None,
            expiring_logs: 0,
        };
        let summary = self.importer.run(Survey::of(places), &mut self.ledger, &mut pass).and_then(|tally| {
            let totals = pass.target.totals(pass.earliest.filter(|_| is_first), &pass.progress)?;
            Ok(Summary {
                owner: self.terms.account.name.clone(),
                tally,
                expiring_logs: pass.expiring_logs,
                totals,
            })
        });
        pass.progress.finish_and_clear();
        summary
    }
}

impl Destination for Pass<'_> {
    type Error = anyhow::Error;

    fn take(&mut self, mut entries: Vec<Entry>, tally: &mut Tally) -> Result<()> {
        entries.retain(|entry| self.admission.admits(&entry.record, tally));
        for entry in &entries {
            if let Record::Request(facts) = &entry.record {
                let at = facts.0.started_at;
                self.earliest = Some(self.earliest.map_or(at, |earliest| earliest.min(at)));
                self.expiring_logs += u64::from(at < self.logs_kept_from);
            }
        }
        self.target.store(entries, &self.admission, tally)
    }

    fn progress(&mut self, done: u64, total: u64) {
        self.progress.set_length(total);
        self.progress.set_position(done);
    }
}
