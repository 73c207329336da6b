//! Which worker has which jobs.
//!
//! A score depends on the reports before it. So workers read their batches' facts side by side, and then report in the
//! order of their leases. None ever overtakes another: it takes over the jobs of one that makes no progress. If that
//! one was only slow, some work is done twice, and stored once.

use std::time::{Duration, Instant};

use wakeline_core::{SessionId, Time};

use super::JOBS;
use crate::db::{Tx, params};
use crate::{Result, Store, bulk};

/// How long the earlier leases may stay as they are.
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_mins(5);
const MAX_ATTEMPTS: i64 = 5;
const BATCH_JOBS: usize = 200;
/// A batch's facts are in memory together.
const BATCH_REQUESTS: i64 = 2000;

/// As a join, PostgreSQL would look up the session of every job that waits.
const SELECT: &str = "
    SELECT session_id, watermark, attempts, coalesce((SELECT request_count FROM sessions WHERE id = j.session_id), 0), lease
    FROM analysis_jobs j";
const DUE: &str = "state = 'queued' AND due_at <= ?1 ORDER BY due_at, session_id";
const EARLIER: &str = "state = 'leased' AND lease < ?1";

#[derive(Clone, Copy)]
pub struct Job {
    pub session: SessionId,
    pub watermark: i64,
    /// Those before this one.
    attempts: i64,
    requests: i64,
    lease: i64,
}

#[derive(Clone)]
pub struct Batch {
    pub jobs: Vec<Job>,
    /// Its place in the order.
    pub lease: i64,
}

impl Batch {
    /// It is one session, of several times the usual size of a batch.
    pub fn is_oversized(&self) -> bool {
        self.jobs.iter().any(|job| job.requests > 4 * BATCH_REQUESTS)
    }
}

impl Store {
    pub(crate) fn lease(&self, now: Time) -> Result<Option<Batch>> {
        if self.pool.read(|tx| jobs(tx, DUE, now.millis(), 1))?.is_empty() {
            return Ok(None);
        }
        self.pool.write_redoable(|tx| {
            let (due, lease) = (jobs(tx, DUE, now.millis(), BATCH_JOBS)?, next_lease(tx)?);
            take(tx, due, (lease, 0), now)
        })
    }

    /// Comes after all that are held now.
    pub(crate) fn next_lease(&self) -> Result<i64> {
        self.pool.read(next_lease)
    }

    /// Waits until the batches before `lease` are reported. False if they have stopped moving.
    pub(crate) fn await_turn(&self, lease: i64) -> Result<bool> {
        let sql =
            format!("SELECT count(*), CAST(sum(attempts) AS BIGINT) FROM analysis_jobs WHERE {EARLIER}");
        let (mut seen, mut since) = (None, Instant::now());
        while since.elapsed() < PATIENCE {
            let held = self.pool.read(|tx| {
                tx.query_one(&sql, params![lease], |row| Ok((row.int(0)?, row.optional_int(1)?)))
            })?;
            if held.is_none_or(|(count, _)| count == 0) {
                return Ok(true);
            }
            if std::mem::replace(&mut seen, held) != held {
                since = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(false)
    }

    /// The first jobs that are held before `lease`. They keep their place. One death of a worker is most likely an
    /// interruption, and no fault of theirs.
    pub(crate) fn take_over(&self, lease: i64, now: Time) -> Result<Option<Batch>> {
        self.pool.write_redoable(|tx| {
            let mut held =
                jobs(tx, &format!("{EARLIER} ORDER BY lease, due_at, session_id"), lease, BATCH_JOBS)?;
            let Some(first) = held.first().map(|job| job.lease) else { return Ok(None) };
            held.retain(|job| job.lease == first);
            take(tx, held, (first, 1), now)
        })
    }

    /// The job failed. It is tried again later, and holds up no other meanwhile.
    pub(crate) fn put_off(&self, job: &Job, now: Time) -> Result<()> {
        self.pool.write_redoable(|tx| end(tx, &[*job], "queued", now + RETRY_AFTER))
    }

    /// The database failed, and not these jobs, so they go back to their place, no nearer to being given up.
    pub(crate) fn forgive(&self, jobs: &[Job]) -> Result<()> {
        let sql = "UPDATE analysis_jobs SET state = 'queued', attempts = ?3
                   WHERE session_id = ?1 AND watermark = ?2 AND state = 'leased'";
        let sets = jobs.iter().map(|job| params![job.session, job.watermark, job.attempts]);
        self.pool.write_redoable(|tx| tx.execute_each(sql, sets))
    }
}

/// A job that was queued anew meanwhile stays queued.
pub fn end(tx: &mut Tx, jobs: &[Job], state: &str, at: Time) -> Result<()> {
    tx.execute_each(
        "UPDATE analysis_jobs SET state = ?3, due_at = ?4 WHERE session_id = ?1 AND watermark = ?2",
        jobs.iter().map(|job| params![job.session, job.watermark, state, at]),
    )
}

/// Leases the first of `jobs`. One that was tried more than `excused` times goes alone, so that it cannot bring others
/// down again.
fn take(tx: &mut Tx, jobs: Vec<Job>, (lease, excused): (i64, i64), now: Time) -> Result<Option<Batch>> {
    if jobs.is_empty() {
        return Ok(None);
    }
    let (spent, mut jobs): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.attempts >= MAX_ATTEMPTS);
    for job in &spent {
        tracing::error!("no report could be made of session {} in {MAX_ATTEMPTS} attempts", job.session);
    }
    end(tx, &spent, "failed", now)?;
    let mut requests = 0;
    let fits = |job: &&Job| {
        requests += job.requests;
        job.attempts <= excused && requests <= BATCH_REQUESTS
    };
    jobs.truncate(jobs.iter().take_while(fits).count().max(1));
    // The rows exist. An upsert changes many at once, and always goes by the key.
    let renew = "ON CONFLICT (session_id) DO UPDATE SET state = 'leased', attempts = excluded.attempts, lease = excluded.lease";
    let rows =
        jobs.iter().map(|job| params![job.session, job.watermark, "leased", job.attempts + 1, now, lease]);
    bulk::insert(tx, JOBS, renew, rows)?;
    Ok(Some(Batch { jobs, lease }))
}

fn next_lease(tx: &mut Tx) -> Result<i64> {
    let sql = "SELECT max(lease) FROM analysis_jobs WHERE state = 'leased'";
    Ok(tx.query_one(sql, [], |row| row.optional_int(0))?.flatten().unwrap_or(0) + 1)
}

fn jobs(tx: &mut Tx, condition: &str, value: i64, limit: usize) -> Result<Vec<Job>> {
    tx.query(&format!("{SELECT} WHERE {condition} LIMIT {limit}"), params![value], |row| {
        Ok(Job {
            session: row.id(0, SessionId::from_bytes)?,
            watermark: row.int(1)?,
            attempts: row.int(2)?,
            requests: row.int(3)?,
            lease: row.int(4)?,
        })
    })
}
