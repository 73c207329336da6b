//! The sessions that wait for a report. A job is leased, so one whose worker dies is taken again later.
//!
//! A score depends on the reports before it. So workers read their batches' facts side by side, and then report in the
//! order of their leases.

use std::time::{Duration, Instant};

use wakeline_analysis::report::Policy;
use wakeline_core::{SessionId, Time};

use crate::db::{Tx, params};
use crate::{Result, SessionState, Store, bulk, sessions};

const LEASE: Duration = Duration::from_secs(5 * 60);
/// A batch that was leased longer ago than this is not waited for: its worker is most likely dead.
const TURN: Duration = Duration::from_secs(20);
const MAX_ATTEMPTS: i64 = 5;
/// A batch's facts are in memory together.
const BATCH_REQUESTS: i64 = 2000;

/// As a join, PostgreSQL would look up the session of every job that waits.
const DUE: &str = "
    SELECT session_id, watermark, attempts, coalesce((SELECT request_count FROM sessions WHERE id = j.session_id), 0)
    FROM analysis_jobs j WHERE state = 'queued' AND due_at <= ?1 ORDER BY due_at, session_id";
const BATCH_JOBS: usize = 200;

const JOBS: &str = "analysis_jobs (session_id, watermark, state, attempts, due_at)";
const UNLESS_QUEUED: &str = "
    ON CONFLICT (session_id) DO UPDATE SET watermark = excluded.watermark, state = 'queued', attempts = 0, due_at = excluded.due_at
    WHERE analysis_jobs.state <> 'queued' OR analysis_jobs.watermark <> excluded.watermark";

#[derive(Clone, Copy)]
pub struct Job {
    pub session: SessionId,
    pub watermark: i64,
    attempts: i64,
    requests: i64,
    /// No two batches have the same.
    leased_until: Time,
}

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

    /// Takes the next jobs. One that was tried before goes alone, so that it cannot bring others down again.
    pub(crate) fn lease(&self, now: Time) -> Result<Option<Vec<Job>>> {
        if self.pool.read(|tx| due(tx, now, 1))?.is_empty() {
            return Ok(None);
        }
        self.pool.write_redoable(|tx| {
            let (spent, due): (Vec<_>, Vec<_>) =
                due(tx, now, BATCH_JOBS)?.into_iter().partition(|job| job.attempts >= MAX_ATTEMPTS);
            for job in &spent {
                tracing::error!(
                    "no report could be made of session {} in {MAX_ATTEMPTS} attempts",
                    job.session
                );
            }
            end(tx, &spent, "failed", now)?;
            let sql = "SELECT max(due_at) FROM analysis_jobs WHERE state = 'queued'";
            let last = tx.query_one(sql, params![], |row| row.optional_int(0))?.flatten();
            let leased_until = (now + LEASE).max(Time::from_millis(last.unwrap_or(0) + 1));
            let (mut jobs, mut requests) = (Vec::<Job>::new(), 0);
            for job in due {
                requests += job.requests;
                if jobs
                    .first()
                    .is_some_and(|first| first.attempts + job.attempts > 0 || requests > BATCH_REQUESTS)
                {
                    break;
                }
                jobs.push(Job { leased_until, ..job });
            }
            // The rows exist. An upsert changes many at once, and always goes by the key.
            let leases = jobs.iter().map(|job| params![job.session, job.watermark, "queued", job.attempts + 1, leased_until]);
            let renew = "ON CONFLICT (session_id) DO UPDATE SET attempts = excluded.attempts, due_at = excluded.due_at";
            bulk::insert(tx, JOBS, renew, leases)?;
            Ok(Some(jobs))
        })
    }

    /// Waits until the batches that were leased just before this one are reported.
    pub(crate) fn await_turn(&self, jobs: &[Job]) -> Result<()> {
        let (Some(Job { leased_until, .. }), started) = (jobs.first().copied(), Instant::now()) else {
            return Ok(());
        };
        let (earlier, span) =
            ("state = 'queued' AND due_at > ?1 AND due_at < ?2", params![leased_until - TURN, leased_until]);
        let any = format!("SELECT 1 FROM analysis_jobs WHERE {earlier} LIMIT 1");
        while self.pool.read(|tx| tx.query_one(&any, &span, |_| Ok(())))?.is_some() {
            if started.elapsed() > TURN {
                // So that the next batch does not wait for them too.
                let sql = format!("UPDATE analysis_jobs SET due_at = ?1 WHERE {earlier}");
                return self.pool.write_redoable(|tx| tx.execute(&sql, &span));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// The database failed, and not these jobs, so it must not bring them nearer to being given up.
    pub(crate) fn forgive(&self, jobs: &[Job]) -> Result<()> {
        let sql = "UPDATE analysis_jobs SET attempts = ?3 WHERE session_id = ?1 AND due_at = ?2";
        let sets = jobs.iter().map(|job| params![job.session, job.leased_until, job.attempts.max(1)]);
        self.pool.write_redoable(|tx| tx.execute_each(sql, sets))
    }
}

/// Takes each session's id, watermark and end. Jobs come due in the order in which their sessions ended, so each
/// finds its earlier peers reported.
pub fn enqueue(tx: &mut Tx, sessions: impl Iterator<Item = (SessionId, i64, Time)>) -> Result<()> {
    let rows = sessions.map(|(id, watermark, ended_at)| params![id, watermark, "queued", 0_i64, ended_at]);
    bulk::insert(tx, JOBS, UNLESS_QUEUED, rows)
}

/// Gives how many were still finalized, and not already queued with the same facts.
fn enqueue_stored(tx: &mut Tx, sessions: Vec<SessionId>) -> Result<usize> {
    // With `= 'finalized'`, PostgreSQL scans the index of all finalized sessions while its statistics call that empty.
    let queued = tx.query_each(
        &format!(
            "INSERT INTO {JOBS} SELECT id, watermark, 'queued', 0, ended_at FROM sessions WHERE id = ?1 AND state <> 'open'
             {UNLESS_QUEUED} RETURNING 1"
        ),
        sessions.into_iter().map(|id| params![id]),
        |_| Ok(()),
    )?;
    Ok(queued.len())
}

pub fn is_oversized(jobs: &[Job]) -> bool {
    jobs.iter().any(|job| job.requests > 4 * BATCH_REQUESTS)
}

/// A job that was queued anew meanwhile stays queued.
pub fn end(tx: &mut Tx, jobs: &[Job], state: &str, now: Time) -> Result<()> {
    tx.execute_each(
        "UPDATE analysis_jobs SET state = ?3, due_at = ?4 WHERE session_id = ?1 AND watermark = ?2",
        jobs.iter().map(|job| params![job.session, job.watermark, state, now]),
    )
}

fn due(tx: &mut Tx, now: Time, limit: usize) -> Result<Vec<Job>> {
    tx.query(&format!("{DUE} LIMIT {limit}"), params![now], |row| {
        Ok(Job {
            session: row.id(0, SessionId::from_bytes)?,
            watermark: row.int(1)?,
            attempts: row.int(2)?,
            requests: row.int(3)?,
            leased_until: now,
        })
    })
}
