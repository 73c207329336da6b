//! The `outcomes` section: signs of work on files. They do not prove that a change was right.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Deed, FileOp, Money};

use crate::trace::Trace;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outcomes {
    /// Distinct files, leaving out reads that failed.
    pub files_read: u64,
    pub searches: u64,
    /// Distinct files that were created or edited successfully.
    pub files_written: u64,
    pub files_deleted: u64,
    /// Successful writes to a file that had been written before.
    pub repeat_edits: u64,
    /// Writes whose result the agent did not reveal.
    pub unconfirmed_writes: u64,
    pub failed_file_operations: u64,
    pub checks: u64,
    pub checks_passed: u64,
    pub checks_failed: u64,
    /// Checks, whatever their result, after any write that did not fail.
    pub checks_after_writes: u64,
    /// The session's cost ÷ the files written.
    pub cost_per_file_usd: Option<Money>,
    pub no_write_or_check: bool,
}

impl Outcomes {
    /// `None` unless the agent's tools are known: otherwise no sign of a write does not mean that there was none.
    pub(super) fn of(trace: &Trace<'_>, cost: Option<Money>) -> Option<Self> {
        trace
            .turns
            .iter()
            .filter_map(|turn| turn.log)
            .find(|log| log.tools_understood && log.calls.is_some())?;
        let (mut outcomes, mut read, mut written, mut deleted) =
            (Self::default(), HashSet::new(), HashSet::new(), HashSet::new());
        for (action, failed) in trace.calls.iter().flat_map(|call| call.actions()) {
            match (&action.deed, failed) {
                (Deed::Check(_), _) => {
                    outcomes.checks += 1;
                    outcomes.checks_passed += u64::from(failed == Some(false));
                    outcomes.checks_failed += u64::from(failed == Some(true));
                    outcomes.checks_after_writes +=
                        u64::from(!written.is_empty() || outcomes.unconfirmed_writes > 0);
                }
                // `grep` exits with 1 when it finds nothing, which is no failure.
                (Deed::File(FileOp::Search, _), _) => outcomes.searches += 1,
                (Deed::File(..), Some(true)) => outcomes.failed_file_operations += 1,
                (Deed::File(FileOp::Read, file), _) => drop(read.insert(file)),
                (Deed::File(FileOp::Delete, file), _) => drop(deleted.insert(file)),
                (Deed::File(_, file), Some(false)) => {
                    outcomes.repeat_edits += u64::from(!written.insert(file))
                }
                (Deed::File(..), None) => outcomes.unconfirmed_writes += 1,
                (Deed::SkillLoad(_) | Deed::SkillResource(_), _) => {}
            }
        }
        [outcomes.files_read, outcomes.files_written, outcomes.files_deleted] =
            [read, written, deleted].map(|files| files.len() as u64);
        outcomes.no_write_or_check =
            outcomes.files_written + outcomes.files_deleted + outcomes.unconfirmed_writes + outcomes.checks
                == 0;
        outcomes.set_cost(cost);
        Some(outcomes)
    }

    pub(super) fn set_cost(&mut self, cost: Option<Money>) {
        self.cost_per_file_usd =
            cost.filter(|_| self.files_written > 0).map(|cost| cost.fraction(1, self.files_written));
    }
}
