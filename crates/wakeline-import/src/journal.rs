//! Where a reader puts what it finds in one file.
//!
//! A file that has grown is read again from its start, so no reader's state is ever saved, and a cut between runs
//! changes nothing. Only what the new part touches is passed on.

use std::path::Path;

use wakeline_core::{Name, Origin, OwnerKey, Record, Request, RequestLog};

use crate::admission::Entry;
use crate::tally::{Skip, Tally};
use crate::workstation::Workstation;

const CHUNK_ENTRIES: usize = 64;

pub struct Journal<'a> {
    pub workstation: &'a Workstation,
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
    pub fn new(workstation: &'a Workstation, path: &'a Path, send: &'a dyn Fn(Vec<Entry>) -> bool) -> Self {
        let (tally, entries) = Default::default();
        Self {
            workstation,
            path,
            resume_at: 0,
            position: 0,
            line: 0,
            tally,
            is_abandoned: false,
            entries,
            send,
        }
    }

    pub fn key(&self) -> &'a OwnerKey {
        &self.workstation.caller.key
    }

    /// Whether no earlier run has imported the record at `position`.
    pub fn is_new(&self, position: u64) -> bool {
        position >= self.resume_at
    }

    pub fn push(&mut self, origin: &Origin, record: Record) {
        self.add(origin.agent.clone(), origin.external_session.clone(), record);
    }

    pub fn push_request(&mut self, facts: Box<(Request, RequestLog)>) {
        let origin = &facts.0.origin;
        self.add(origin.agent.clone(), origin.external_session.clone(), Record::Request(facts));
    }

    fn add(&mut self, agent: Option<Name>, session: Option<Name>, record: Record) {
        self.entries.push(Entry { agent: agent.unwrap_or_default(), session, record });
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

    fn skip_with(&mut self, reason: Skip, detail: Option<&str>) {
        let (path, line) = (self.path, self.line);
        self.tally.skip(reason, self.is_new(self.position).into(), || {
            let line = if line > 0 { format!(":{line}") } else { String::new() };
            let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
            Some(format!("{}{line}{detail}", path.display()))
        });
    }
}
