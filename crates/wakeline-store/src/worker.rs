//! Finalizes idle sessions and reports on them, a batch at a time. Each step is safe to repeat, and to crash in.

use std::sync::mpsc;
use std::{iter, thread};

use wakeline_analysis::report::{OutcomeReport, OutcomeState, Policy};
use wakeline_analysis::session::{IDLE_GAP, Session};
use wakeline_analysis::trace::Facts;
use wakeline_core::{Clock, Time};

use crate::db::{Tx, params};
use crate::queue::Job;
use crate::trouble::unless_poisoned;
use crate::{Result, Store, StoredSession, explorer, facts, queue, reports, requests, sessions};

const IDLE: &str =
    "SELECT facts, watermark FROM sessions WHERE state = 'open' AND ended_at < ?1 ORDER BY ended_at, id";

/// A worker that is asked to stop ends these first.
const BATCHES_IN_A_ROW: usize = 16;

type Batch = (Vec<Facts>, Vec<StoredSession>);

impl Store {
    /// Does some of the work that is due, and says whether there was any. With no `policy`, analysis is off:
    /// sessions are finalized, and get no reports.
    pub fn work(&self, policy: Option<&Policy>, now: Time) -> Result<bool> {
        Ok(self.finalize_idle(policy.is_some(), now)? > 0
            || policy.map_or(Ok(false), |policy| self.report_queued(policy, now))?)
    }

    /// Gives how many.
    pub fn finalize_idle(&self, enqueue: bool, now: Time) -> Result<usize> {
        let cutoff = now - IDLE_GAP;
        if self
            .pool
            .read(|tx| tx.query_one(&format!("{IDLE} LIMIT 1"), params![cutoff], |_| Ok(())))?
            .is_none()
        {
            return Ok(0);
        }
        self.pool.write_redoable(|tx| {
            let idle = tx.query(&format!("{IDLE} LIMIT 1000"), params![cutoff], |row| {
                unless_poisoned("an idle session", || Ok((row.facts::<Session>(0)?, row.int(1)?)))
            })?;
            let idle = Vec::from_iter(idle.into_iter().flatten());
            let outcomes = idle.iter().map(|(session, _)| {
                let outcome = unless_poisoned("a session's outcome", || outcome(tx, session))?;
                let outcome = outcome.unwrap_or(OutcomeState::Unknown);
                Ok(params![session.id, <&str>::from(outcome), explorer::traits(session, outcome)])
            });
            let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
            tx.execute_each(
                "UPDATE sessions SET state = 'finalized', outcome = ?2, traits = ?3 WHERE id = ?1",
                outcomes,
            )?;
            let jobs =
                idle.iter().map(|(session, watermark)| (session.id, *watermark, session.totals.ended_at));
            queue::enqueue(tx, jobs.filter(|_| enqueue))?;
            Ok(idle.len())
        })
    }

    /// Does all the work that is due.
    pub fn work_off(&self, policy: Option<&Policy>, clock: &Clock) -> Result<()> {
        while self.work(policy, clock.now())? {}
        Ok(())
    }

    /// One thread reads the next batch's facts while this one reports on the last, so each session still finds its
    /// earlier peers reported.
    fn report_queued(&self, policy: &Policy, now: Time) -> Result<bool> {
        let Some(first) = self.lease(now)? else { return Ok(false) };
        let (sender, batches) = mpsc::sync_channel(0);
        let read_ahead = move || {
            let later = iter::from_fn(|| self.lease(now).transpose());
            iter::once(Ok(first))
                .chain(later)
                .take(BATCHES_IN_A_ROW)
                .try_for_each(|jobs| jobs.map(|jobs| drop(sender.send((self.load(&jobs), jobs)))))
        };
        thread::scope(|scope| {
            let reader = scope.spawn(read_ahead);
            batches.into_iter().for_each(|(batch, jobs)| self.report_or_retry(batch, &jobs, policy, now));
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| true)
        })
    }

    fn report_or_retry(&self, batch: Result<Batch>, jobs: &[Job], policy: &Policy, now: Time) {
        match self.await_turn(jobs).and_then(|()| self.report_on(batch, jobs, policy, now)) {
            Ok(()) => {}
            Err(error) if error.is_rejection() => {
                for job in jobs.chunks(1) {
                    if let Err(error) = self.report_on(self.load(job), job, policy, now) {
                        tracing::warn!("the report of session {} failed: {error}", job[0].session);
                    }
                }
            }
            Err(error) => {
                tracing::warn!("reports failed, and will be tried again: {error}");
                _ = self.forgive(jobs);
            }
        }
    }

    fn load(&self, jobs: &[Job]) -> Result<Batch> {
        self.pool.read(|tx| {
            let mut found = sessions::find(tx, jobs.iter().map(|job| job.session))?;
            let is_unchanged = |stored: &StoredSession| {
                jobs.iter().any(|job| (job.session, job.watermark) == (stored.session.id, stored.watermark))
            };
            found.retain(is_unchanged);
            Ok((facts::load(tx, &found)?, found))
        })
    }

    /// Ingest waits only while the reports are stored, and not while they are made.
    fn report_on(&self, batch: Result<Batch>, jobs: &[Job], policy: &Policy, now: Time) -> Result<()> {
        let (facts, found) = batch?;
        let whole: Vec<_> = found.iter().zip(&facts).filter(|(_, facts)| facts.is_whole()).collect();
        let drafts = self.pool.read(|tx| reports::draft(tx, &whole, policy, now))?;
        self.pool.write_redoable(|tx| {
            reports::save(tx, &drafts).and_then(|()| queue::end(tx, jobs, "completed", now))
        })
    }
}

/// Only the requests themselves tell whether a failure was made good by a retry.
fn outcome(tx: &mut Tx, session: &Session) -> Result<OutcomeState> {
    Ok(match session.totals.failed {
        0 => OutcomeState::of(session.totals.succeeded, 0),
        _ => OutcomeReport::of(&requests::of_session(tx, session.id)?).state,
    })
}
