//! The sessions that wait for a report.

mod leases;

use wakeline_analysis::report::Policy;
use wakeline_core::{SessionId, Time};

pub use self::leases::{Batch, Job, end};
use crate::db::{Tx, params};
use crate::{Result, SessionState, Store, bulk, sessions};

const JOBS: &str = "analysis_jobs (session_id, watermark, state, attempts, due_at, lease)";
const UNLESS_QUEUED: &str = "
    ON CONFLICT (session_id) DO UPDATE SET watermark = excluded.watermark, state = 'queued', attempts = 0, due_at = excluded.due_at
    WHERE analysis_jobs.state IN ('completed', 'failed') OR analysis_jobs.watermark <> excluded.watermark";

#[derive(Debug, PartialEq)]
pub struct Recomputed {
    pub matched: usize,
    /// Those that were not queued already, and need a report.
    pub enqueued: usize,
}

impl Store {
    /// Queues the finalized sessions whose report is absent or stale, the earliest first.
    pub fn recompute(&self, policy: &Policy, only: Option<SessionId>, limit: u64) -> Result<Recomputed> {
        let (ids, settings) = (|row: &crate::db::Row<'_>| row.id(0, SessionId::from_bytes), policy.version());
        // A report that has expired is made again only while there are logs to make it from.
        let needs_report = "SELECT id FROM sessions s WHERE state = 'finalized' AND (summary IS NULL OR report_settings <> ?1)
                            AND EXISTS (SELECT 1 FROM requests r LEFT JOIN request_logs l ON l.id = r.id
                WHERE r.session_id = s.id AND (l.id IS NOT NULL OR s.summary IS NOT NULL OR s.report_watermark IS NULL))";
        let (matched, wanted) = self.pool.read(|tx| {
            let Some(id) = only else {
                let wanted = tx.query(
                    &format!("{needs_report} ORDER BY started_at LIMIT ?2"),
                    params![settings, limit],
                    ids,
                )?;
                return Ok((wanted.len(), wanted));
            };
            let mut found = sessions::find(tx, [id])?;
            found.retain(|stored| stored.state == SessionState::Finalized);
            let sets = found.iter().map(|stored| params![settings, stored.session.id]);
            Ok((found.len(), tx.query_each(&format!("{needs_report} AND id = ?2"), sets, ids)?))
        })?;
        Ok(Recomputed { matched, enqueued: self.pool.write(|tx| enqueue_stored(tx, wanted))? })
    }
}

/// Takes each session's id, watermark and end. Jobs come due in the order in which their sessions ended, so each
/// finds its earlier peers reported.
pub fn enqueue(tx: &mut Tx, sessions: impl Iterator<Item = (SessionId, i64, Time)>) -> Result<()> {
    let rows =
        sessions.map(|(id, watermark, ended_at)| params![id, watermark, "queued", 0_i64, ended_at, 0_i64]);
    bulk::insert(tx, JOBS, UNLESS_QUEUED, rows)
}

/// Gives how many were still finalized, and not already queued with the same facts.
fn enqueue_stored(tx: &mut Tx, sessions: Vec<SessionId>) -> Result<usize> {
    // With `= 'finalized'`, PostgreSQL scans the index of all finalized sessions while its statistics call that empty.
    let queued = tx.query_each(
        &format!(
            "INSERT INTO {JOBS} SELECT id, watermark, 'queued', 0, ended_at, 0 FROM sessions WHERE id = ?1 AND state <> 'open'
             {UNLESS_QUEUED} RETURNING 1"
        ),
        sessions.into_iter().map(|id| params![id]),
        |_| Ok(()),
    )?;
    Ok(queued.len())
}
