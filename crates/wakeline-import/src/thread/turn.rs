//! A request whose response is still being read.

use wakeline_core::{Finish, Limit, Outcome, Request, RequestLog, Time};

use super::runs::RUN_GAP;
use crate::journal::Journal;

pub struct Turn {
    pub facts: Box<(Request, RequestLog)>,
    /// The time of its first record, which is the same in every copy.
    pub(super) first_at: Time,
    /// The position of its last record.
    pub(super) position: u64,
}

impl Turn {
    pub fn request(&mut self) -> &mut Request {
        &mut self.facts.0
    }

    pub fn log(&mut self) -> &mut RequestLog {
        &mut self.facts.1
    }

    /// The record that is being read adds to it. With `at`, the response lasted until then.
    pub fn touch(&mut self, at: Option<Time>, journal: &Journal<'_>) {
        self.position = journal.position;
        let request = self.request();
        request.ended_at = request.ended_at.max(at.unwrap_or_default());
    }

    /// For an agent that says when it sent the request.
    pub fn sent_at(&mut self, at: Option<Time>) {
        if let Some(at) = at.filter(|at| (self.first_at - RUN_GAP..=self.first_at).contains(at)) {
            self.request().started_at = at;
        }
    }

    /// The provider answered with an error status.
    pub fn refuse(&mut self, status: u16) {
        let request = self.request();
        (request.status, request.outcome, request.finish) =
            (Some(status), Outcome::Failed, Some(Finish::Error));
        request.bill.refused = true;
        request.limits -= Limit::UsageMissing;
    }
}
