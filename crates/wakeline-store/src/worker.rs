//! Finalizes idle sessions and reports on them, a batch at a time. Each step is safe to repeat, and to crash in.

use std::collections::VecDeque;
use std::{iter, thread};

use wakeline_analysis::report::{OutcomeReport, OutcomeState, Policy};
use wakeline_analysis::session::{IDLE_GAP, Session};
use wakeline_analysis::trace::Trace;
use wakeline_core::{Clock, Time};

use crate::db::{Tx, params};
use crate::queue::{Batch, Job};
use crate::reports::Prepared;
use crate::trouble::unless_poisoned;
use crate::{Result, Store, StoredSession, explorer, facts, queue, reports, requests, sessions};

const IDLE: &str =
    "SELECT facts, watermark FROM sessions WHERE state = 'open' AND ended_at < ?1 ORDER BY ended_at, id";

/// A worker that is asked to stop ends these first.
const BATCHES_IN_A_ROW: usize = 16;
const BATCHES_AT_ONCE: usize = 2;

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

    /// Threads prepare the next batches while this one ranks and stores the last, so each session still finds its
    /// earlier peers reported.
    fn report_queued(&self, policy: &Policy, now: Time) -> Result<bool> {
        let mut held = VecDeque::<Batch>::new();
        let reported = thread::scope(|scope| {
            let mut leases = iter::from_fn(|| self.lease(now).transpose()).fuse().take(BATCHES_IN_A_ROW);
            let (mut preparing, mut prepared, mut has_worked) = (VecDeque::new(), None, false);
            loop {
                let is_reading_much =
                    |held: &VecDeque<Batch>, count| held.iter().rev().take(count).any(Batch::is_oversized);
                while preparing.len() < BATCHES_AT_ONCE && !is_reading_much(&held, preparing.len()) {
                    let Some(batch) = leases.next().transpose()? else { break };
                    held.push_back(batch.clone());
                    preparing.push_back(scope.spawn(move || self.prepare(&batch.jobs, policy, now)));
                }
                if let Some((prepared, batch)) = prepared.take().zip(held.front()) {
                    self.finish_before(batch.lease, policy, now)?;
                    self.report_or_put_off(prepared, &batch.jobs, policy, now)?;
                    has_worked = held.pop_front().is_some();
                }
                let Some(next) = preparing.pop_front() else { return Ok(has_worked) };
                prepared = Some(next.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
        });
        match reported {
            Ok(false) => self.finish_before(self.next_lease()?, policy, now).map(|()| false),
            _ => reported.inspect_err(|_| _ = held.iter().try_for_each(|batch| self.forgive(&batch.jobs))),
        }
    }

    /// Sees to it that the batches before `lease` are reported, whoever holds them.
    fn finish_before(&self, lease: i64, policy: &Policy, now: Time) -> Result<()> {
        if !self.await_turn(lease)? {
            while let Some(Batch { jobs, .. }) = self.take_over(lease, now)? {
                let reported = self.report_or_put_off(self.prepare(&jobs, policy, now), &jobs, policy, now);
                reported.inspect_err(|_| _ = self.forgive(&jobs))?;
            }
        }
        Ok(())
    }

    /// It fails only when the database itself is at fault.
    fn report_or_put_off(
        &self,
        prepared: Result<Vec<Prepared>>,
        jobs: &[Job],
        policy: &Policy,
        now: Time,
    ) -> Result<()> {
        match (prepared.and_then(|prepared| self.report_on(prepared, jobs, now)), jobs) {
            (Err(error), [job]) if error.is_rejection() => {
                tracing::warn!("the report of session {} failed: {error}", job.session);
                self.put_off(job, now)
            }
            (Err(error), _) if error.is_rejection() => jobs
                .chunks(1)
                .try_for_each(|job| self.report_or_put_off(self.prepare(job, policy, now), job, policy, now)),
            (reported, _) => reported,
        }
    }

    fn prepare(&self, jobs: &[Job], policy: &Policy, now: Time) -> Result<Vec<Prepared>> {
        self.pool.look_up(|tx| {
            let mut found = sessions::find(tx, jobs.iter().map(|job| job.session))?;
            let is_unchanged = |stored: &StoredSession| {
                jobs.iter().any(|job| (job.session, job.watermark) == (stored.session.id, stored.watermark))
            };
            found.retain(is_unchanged);
            let whole = found.iter().zip(facts::load(tx, &found)?).filter(|(_, facts)| facts.is_whole());
            whole
                .map(|(stored, facts)| {
                    reports::prepare(tx, (stored, &facts, &Trace::of(&facts)), policy, now)
                })
                .collect()
        })
    }

    /// Ingest waits only while the reports are stored, and not while they are made.
    fn report_on(&self, prepared: Vec<Prepared>, jobs: &[Job], now: Time) -> Result<()> {
        let drafts = self.pool.look_up(|tx| reports::rank(tx, prepared))?;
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
