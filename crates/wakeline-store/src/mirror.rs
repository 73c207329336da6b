//! A copy of sessions, requests and their sums in ClickHouse.
//!
//! Triggers note the key of each changed row in an [`outbox`]. A step of [`copy`] sends those rows as they are now,
//! with a version that is higher than any before, and ClickHouse keeps the highest. So any step can be repeated.
//! [`progress`] tells whether the two sides still belong together, [`erase`] removes what was deleted, and [`read`]
//! asks ClickHouse when it has all that the primary has.

mod copy;
mod erase;
mod outbox;
mod progress;
mod read;
mod schema;
mod server;
mod tables;
mod tsv;

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::progress::Position;
pub use self::read::Source;
pub use self::server::Identifier;
use self::server::Server;
pub use self::tables::AMOUNTS;
use crate::db::Pool;
use crate::trouble::contained;
use crate::{Error, Result, Routine, Store, Trouble};

const STEP_INTERVAL: Duration = Duration::from_secs(1);
/// Between tries while another process has the turn. Each one is a query.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// An owner's deletion is erased after the first. Erasing rewrites partitions, so the rest waits for the second.
const ERASE_INTERVALS: [Duration; 2] = [Duration::from_secs(10), Duration::from_hours(1)];

#[derive(Clone, Debug)]
pub struct ClickHouse {
    pub url: String,
    pub database: Identifier,
    pub user: Option<String>,
    pub password: Option<wakeline_core::Credential>,
    /// With one, tables are replicated on all its servers.
    pub cluster: Option<Identifier>,
    /// How long a read may take before the primary is asked. With `None`, nothing is read from ClickHouse.
    pub read_timeout: Option<Duration>,
    /// How many changes, and how many rows of the backfill, a step takes.
    pub batch_rows: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MirrorStatus {
    /// Whether the last step succeeded.
    pub is_reachable: bool,
    pub is_filling: bool,
    /// `None` while the primary is away, and while it has no whole list of changes: all is then to be copied.
    pub lag: Option<Lag>,
    /// How many reads ClickHouse has answered for this process, and how many the primary took over.
    pub reads: u64,
    pub fallbacks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lag {
    pub changes: u64,
    /// Of the oldest of them.
    pub age: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MirrorStep {
    /// Another process is taking one.
    Busy,
    More,
    Done,
}

pub struct Mirror {
    pool: Arc<Pool>,
    server: Server,
    settings: ClickHouse,
    /// The one that copies, and the one that erases.
    routines: OnceLock<[Routine; 2]>,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    status: MirrorStatus,
    lag_measured_at: Option<Instant>,
    is_failing: bool,
    reading: Trouble,
    /// Set by a read that took too long.
    rests_until: Option<Instant>,
}

impl Store {
    /// Connects to nothing yet. A store has one mirror, and keeps the first.
    pub fn mirror_to(&self, settings: ClickHouse) -> Result<&Arc<Mirror>> {
        let (pool, server) = (self.pool.clone(), Server::new(&settings)?);
        let (routines, health) = Default::default();
        Ok(self.mirror.get_or_init(|| Arc::new(Mirror { pool, server, settings, routines, health })))
    }

    pub fn mirror(&self) -> Option<&Arc<Mirror>> {
        self.mirror.get()
    }
}

impl Mirror {
    /// From memory, as of the last step.
    pub fn status(&self) -> MirrorStatus {
        let Health { mut status, lag_measured_at, .. } = *self.health.lock();
        if let Some((lag, at)) = status.lag.as_mut().filter(|lag| lag.changes > 0).zip(lag_measured_at) {
            lag.age += at.elapsed();
        }
        status
    }

    /// Asks both sides, and changes neither. An error of ClickHouse comes beside what the primary knows.
    pub fn check(&self) -> Result<(MirrorStatus, Option<Error>)> {
        let agrees = self.agrees_with(self.measure()?.as_ref(), Instant::now() + server::TIMEOUT);
        let mut status = MirrorStatus { is_reachable: agrees.is_ok(), ..self.status() };
        status.is_filling |= matches!(agrees, Ok(false));
        Ok((status, agrees.err()))
    }

    /// Sends a batch of what ClickHouse lacks.
    pub fn step(&self) -> Result<MirrorStep> {
        let copied = self.measure().and_then(|_| self.pool.alone("mirror", || contained(|| self.copy())));
        let copied = copied.and_then(|step| match step {
            Some(step) => Ok(step),
            // The other process may be waiting for a server that is down.
            None => self.server.marks(Instant::now() + server::TIMEOUT).map(|_| MirrorStep::Busy),
        });
        let copied = self.measure().and(copied);
        let mut health = self.health.lock();
        (health.is_failing, health.status.is_reachable) = (copied.is_err(), copied.is_ok());
        copied
    }

    /// Sends all that ClickHouse lacks, and erases all that was deleted.
    pub fn sync(&self) -> Result<()> {
        loop {
            match self.step()? {
                MirrorStep::More => {}
                MirrorStep::Done if self.erase(false)?.is_some() => return Ok(()),
                _ => thread::sleep(RETRY_INTERVAL),
            }
        }
    }

    /// Starts the threads that copy and erase. They end with the store, and nothing has to wait for them.
    pub fn keep_up(self: &Arc<Self>) -> Result<()> {
        let ([soon, late], mut whole_at) = (ERASE_INTERVALS, Instant::now());
        let erase = move |this: &Self| {
            let (now, status) = (Instant::now(), this.status());
            if status.is_reachable && this.erase(now < whole_at)?.is_some() && now >= whole_at {
                whole_at = now + late;
            }
            Ok(false)
        };
        let copy = |this: &Self| Ok(this.step()? == MirrorStep::More);
        _ = self.routines.set([
            self.repeat("mirror", "copying to ClickHouse", STEP_INTERVAL, copy)?,
            self.repeat("erase", "erasing from ClickHouse", soon, erase)?,
        ]);
        self.copy_now();
        Ok(())
    }

    fn copy_now(&self) {
        self.routines.get().into_iter().for_each(|[copier, _]| copier.wake());
    }

    fn repeat(
        self: &Arc<Self>,
        name: &str,
        job: &'static str,
        interval: Duration,
        mut work: impl FnMut(&Self) -> Result<bool> + Send + 'static,
    ) -> Result<Routine> {
        let this = Arc::downgrade(self);
        let step = move || this.upgrade().map_or(Ok(false), |this| work(&this));
        Routine::repeat(name, job, interval, step).map_err(Error::mirror)
    }

    fn measure(&self) -> Result<Option<Position>> {
        let read = self.pool.read(Position::read);
        let (position, mut health) = (read.as_ref().ok().and_then(Option::as_ref), self.health.lock());
        health.status.is_filling = position.is_none_or(|at| at.progress.fill.is_some());
        health.status.lag = position.map(|at| Lag { changes: at.pending(), age: at.backlog.age });
        health.lag_measured_at = Some(Instant::now());
        read
    }

    /// Whether ClickHouse holds all that was copied up to `position`, and nothing from another history.
    fn agrees_with(&self, position: Option<&Position>, deadline: Instant) -> Result<bool> {
        let marks = self.server.marks(deadline)?;
        // Steps may have been taken since.
        let latest = self.pool.read(progress::Progress::load)?;
        Ok(position.zip(latest).is_some_and(|(at, latest)| {
            latest.first_version == at.progress.first_version && at.progress.admits(&marks, latest.version)
        }))
    }
}
