//! What an import found, and what it left out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_core::Name;

#[derive(Debug, Default, Serialize)]
pub struct Tally {
    /// The transcripts that were read, by agent.
    pub transcripts: BTreeMap<&'static str, u64>,
    pub unchanged_transcripts: u64,
    /// The requests that they held beyond what earlier runs read, by agent.
    pub requests: BTreeMap<Name, u64>,
    /// Requests that stand in more than one file, and count once.
    pub copies: u64,
    pub skipped: BTreeMap<Skip, Skipped>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Unreadable,
    Corrupt,
    Oversized,
    UnknownType,
    Unfinished,
    NoUsage,
    TooOld,
    OutOfRange,
    Rejected,
    NotATranscript,
}

#[derive(Debug, Default, Serialize)]
pub struct Skipped {
    pub count: u64,
    /// Where the first one is. It is for the user's own terminal, and is never stored or sent.
    pub first: Option<String>,
}

impl Skip {
    /// What is counted, and why it was left out.
    pub fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::Unreadable => ("file", "could not be read"),
            Self::Corrupt => ("line", "corrupt"),
            Self::Oversized => ("line", "above the limit of 64 MiB"),
            Self::UnknownType => ("record", "of an unknown type"),
            Self::Unfinished => ("last line", "half-written, and left for the next run"),
            Self::NoUsage => ("request", "broken off, with neither usage nor a status on record"),
            Self::TooOld => ("request", "older than usage.retention_days. Raise it, and import again"),
            Self::OutOfRange => ("record", "dated in the future, or with impossible figures"),
            Self::Rejected => ("record", "rejected by the database"),
            Self::NotATranscript => ("file", "not a transcript"),
        }
    }
}

impl Tally {
    pub fn skip(&mut self, reason: Skip, count: u64, place: impl FnOnce() -> Option<String>) {
        if count > 0 {
            let skipped = self.skipped.entry(reason).or_default();
            skipped.count += count;
            skipped.first = skipped.first.take().or_else(place);
        }
    }

    pub fn add_skips(&mut self, other: Self) {
        other
            .skipped
            .into_iter()
            .for_each(|(reason, skipped)| self.skip(reason, skipped.count, || skipped.first));
    }
}
