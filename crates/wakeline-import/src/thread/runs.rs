//! Declares when the agent's process began and ended, as its hooks would have.

use std::ops::Range;
use std::time::Duration;

use wakeline_core::{Declaration, Event, Origin, Record, Source, Time};

use super::LONGEST_WAIT;
use crate::agent::Format;
use crate::journal::Journal;

/// After this much silence, the agent is taken to have been started again.
pub const RUN_GAP: Duration = Duration::from_mins(30);

pub struct Runs {
    /// When the next run began, if the transcript says so.
    pub starts_at: Option<Time>,
    /// Without this, only the start of the first run is declared.
    declares_each: bool,
    /// The end of the current run's last request.
    last: Option<Moment>,
}

/// A time, and the position of the record that shows it.
#[derive(Clone, Copy)]
struct Moment {
    at: Time,
    position: u64,
}

impl Runs {
    pub fn new(format: &Format) -> Self {
        Self { starts_at: None, declares_each: format.sends_no_session_id, last: None }
    }

    /// Adds a request, whose last record is at `position`.
    pub fn extend(
        &mut self,
        origin: &Origin,
        request: Range<Time>,
        position: u64,
        journal: &mut Journal<'_>,
    ) {
        if self.declares_each && self.last.is_some_and(|last| last.at + RUN_GAP < request.start) {
            self.end(origin, journal);
        }
        let stated =
            self.starts_at.take().filter(|at| (request.start - LONGEST_WAIT..request.start).contains(at));
        let at = match self.last.replace(Moment { at: request.end, position }) {
            None => stated.unwrap_or(request.start),
            // An earlier import took that request for the run's last.
            Some(last) if self.declares_each && !journal.is_new(last.position) => {
                (last.at + Duration::from_millis(1)).min(request.start)
            }
            Some(_) => return,
        };
        declare(origin, Event::Started, Moment { at, position }, journal);
    }

    pub fn end(&mut self, origin: &Origin, journal: &mut Journal<'_>) {
        if let Some(last) = self.last.take().filter(|_| self.declares_each) {
            declare(origin, Event::Completed, last, journal);
        }
    }
}

fn declare(origin: &Origin, event: Event, Moment { at, position }: Moment, journal: &mut Journal<'_>) {
    if journal.is_new(position) && origin.thread.is_none() && origin.external_session.is_some() {
        let declaration =
            Declaration { source: Source::Transcript, origin: origin.clone(), at, event, definition: None };
        journal.push(origin, Record::Declaration(Box::new(declaration)));
    }
}
