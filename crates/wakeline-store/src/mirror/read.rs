//! Chooses who answers a read. ClickHouse does only if it has every change from before the read began, so the
//! answer is never older than the primary's.

use std::thread;
use std::time::{Duration, Instant};

use super::Mirror;
use super::progress::Position;
use super::server::Server;
use super::tables::REQUESTS;
use crate::db::{Param, Row, Tx};
use crate::{Error, Result, Store};

/// Between looks at whether the changes have been copied.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// After a read that timed out, the primary answers alone for this many timeouts.
const REST: u32 = 10;

pub enum Source<'a> {
    Primary(&'a mut Tx),
    /// With the read's deadline.
    Mirror(&'a Server, Instant),
}

impl Source<'_> {
    pub fn query<'p, T>(
        &mut self,
        sql: &str,
        params: impl AsRef<[Param<'p>]>,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.query_each(sql, &[params], read)
    }

    /// As [`Tx::query_each`], in any order.
    pub fn query_each<'p, T>(
        &mut self,
        sql: &str,
        sets: &[impl AsRef<[Param<'p>]>],
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        match self {
            Self::Primary(tx) => tx.query_each(sql, sets, read),
            Self::Mirror(..) if sets.is_empty() => Ok(Vec::new()),
            Self::Mirror(server, deadline) => server.rows(server.union(sql, sets)?, *deadline, read),
        }
    }
}

impl Store {
    /// Reads from ClickHouse if it is to be used and can answer, and else from the primary.
    pub(crate) fn analyse<T>(&self, work: impl Fn(&mut Source<'_>) -> Result<T>) -> Result<T> {
        match self.mirror().and_then(|mirror| mirror.answer(&work)) {
            Some(answer) => Ok(answer),
            None => self.pool.read(|tx| work(&mut Source::Primary(tx))),
        }
    }
}

impl Mirror {
    fn answer<T>(&self, work: impl Fn(&mut Source<'_>) -> Result<T>) -> Option<T> {
        let timeout = self.settings.read_timeout?;
        let deadline = Instant::now() + timeout;
        let answer = self.catch_up(deadline).and_then(|position| {
            let answer = work(&mut Source::Mirror(&self.server, deadline))?;
            // Afterwards, so that a table that was emptied a moment ago is not believed.
            let agrees = self.agrees_with(Some(&position), deadline)?;
            agrees.then_some(answer).ok_or_else(|| Error::mirror("it no longer matches the database"))
        });
        let (mut health, now) = (self.health.lock(), Instant::now());
        *(if answer.is_ok() { &mut health.status.reads } else { &mut health.status.fallbacks }) += 1;
        if answer.is_err() && now >= deadline {
            health.rests_until = Some(now + timeout * REST);
        }
        health.reading.note("reading from ClickHouse", answer)
    }

    /// Waits for the changes that were made until now, if one step can bring them.
    fn catch_up(&self, deadline: Instant) -> Result<Position> {
        let mut wanted = None;
        loop {
            self.is_worth_asking()?;
            let is_filled = |at: &Position| at.progress.fill.as_ref().is_none_or(|fill| fill.0 == REQUESTS);
            let position = self.pool.read(Position::read)?.filter(is_filled);
            let position = position.ok_or_else(|| Error::mirror("it is still being filled"))?;
            if position.progress.applied >= *wanted.get_or_insert(position.backlog.last) {
                return Ok(position);
            }
            if position.pending() > self.settings.batch_rows as u64 || Instant::now() >= deadline {
                return Err(Error::mirror("it is behind the database"));
            }
            self.copy_now();
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn is_worth_asking(&self) -> Result<()> {
        let health = self.health.lock();
        match health.rests_until {
            _ if health.is_failing => Err(Error::mirror("copying to it fails")),
            Some(until) if Instant::now() < until => Err(Error::mirror("it was too slow")),
            _ => Ok(()),
        }
    }
}
