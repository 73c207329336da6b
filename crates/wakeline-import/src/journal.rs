//! Where a reader puts what it finds in one file.
//!
//! A file that has grown is read again from its start, so no reader's state is ever saved, and a cut between runs
//! changes nothing. Only what the new part touches is passed on.

use std::path::Path;

use wakeline_core::{Name, Origin, Record};

use crate::admission::Entry;
use crate::importer::Importer;
use crate::tally::{Skip, Tally};

const CHUNK_ENTRIES: usize = 64;

pub struct Journal<'a> {
    pub importer: &'a Importer,
    pub path: &'a Path,
    /// Earlier runs have imported what lies before this position.
    pub resume_at: u64,
    /// That of the record that is being read.
    pub position: u64,
    /// Counted from 1, in a file that has lines.
    pub line: u64,
    pub tally: Tally,
    /// Nobody takes the entries any more.
    pub is_abandoned: bool,
    entries: Vec<Entry>,
    send: &'a dyn Fn(Vec<Entry>) -> bool,
}

impl<'a> Journal<'a> {
    pub fn new(importer: &'a Importer, path: &'a Path, send: &'a dyn Fn(Vec<Entry>) -> bool) -> Self {
        let (tally, entries) = Default::default();
        Self { importer, path, resume_at: 0, position: 0, line: 0, tally, is_abandoned: false, entries, send }
    }

    pub fn is_new(&self) -> bool {
        self.position >= self.resume_at
    }

    pub fn push(&mut self, origin: &Origin, record: Record) {
        let agent = origin.agent.clone().unwrap_or_default();
        self.entries.push(Entry { agent, session: origin.external_session.clone(), record });
        if self.entries.len() >= CHUNK_ENTRIES {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        if !self.entries.is_empty() {
            self.is_abandoned |= !(self.send)(std::mem::take(&mut self.entries));
        }
    }

    pub fn skip(&mut self, reason: Skip) {
        self.skip_with(reason, None);
    }

    pub fn unknown_type(&mut self, name: &str) {
        self.skip_with(Skip::UnknownType, Name::token(name).as_deref());
    }

    pub fn skip_with(&mut self, reason: Skip, detail: Option<&str>) {
        let (path, line) = (self.path, self.line);
        self.tally.skip(reason, self.is_new().into(), || {
            let line = if line > 0 { format!(":{line}") } else { String::new() };
            Some(format!(
                "{}{line}{}",
                path.display(),
                detail.map(|detail| format!(": {detail}")).unwrap_or_default()
            ))
        });
    }
}
