//! Lends connections. While the database is away, one caller at a time waits for it, and the others fail at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::postgres::Postgres;
use super::sqlite::Sqlite;
use super::{Access, Location, Tx};
use crate::trouble::contained;
use crate::{Error, Result};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_IDLE_CONNECTIONS: usize = 4;
/// Long enough for another caller to find that the database is back.
const PROBE_WAIT: Duration = Duration::from_millis(250);

/// All follow from how long the database may be silent.
#[derive(Clone, Copy)]
pub struct Timeouts(Duration);

pub struct Pool {
    pub(super) location: Location,
    timeouts: Timeouts,
    is_open: AtomicBool,
    idle: Mutex<Vec<Tx>>,
    /// Why the database could not be reached, until it is again.
    outage: Mutex<Option<String>>,
    probe: Mutex<()>,
}

impl Timeouts {
    pub fn silence(self) -> Duration {
        self.0
    }

    /// Writers hold the lock for one batch, so a wait this long means that something else has it.
    pub fn lock(self) -> Duration {
        self.0 / 2
    }

    pub fn connect(self) -> Duration {
        self.0 / 2
    }
}

impl Pool {
    pub fn closed(location: Location, timeout: Duration) -> Self {
        let (is_open, idle, outage, probe) = Default::default();
        Self { location, timeouts: Timeouts(timeout), is_open, idle, outage, probe }
    }

    /// An open one on the same database.
    pub fn twin(&self) -> Self {
        Self { is_open: true.into(), ..Self::closed(self.location.clone(), self.timeouts.0) }
    }

    pub fn take_over(&self, twin: &Self) {
        self.idle.lock().append(&mut twin.idle.lock());
        self.is_open.store(true, Ordering::SeqCst);
    }

    pub fn close_idle(&self) {
        self.idle.lock().clear();
    }

    pub fn is_reachable(&self) -> bool {
        self.is_open.load(Ordering::SeqCst) && self.outage.lock().is_none()
    }

    /// Sees one snapshot, and never waits for a writer.
    pub fn read<T>(&self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Read, work)
    }

    /// As [`read`](Self::read), where every query has an index that finds its few rows.
    pub fn look_up<T>(&self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Lookup, work)
    }

    /// Writers take turns, across processes too, so `work` may read and then write without further locks.
    pub fn write<T>(&self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Write, work)
    }

    /// As [`write`](Self::write), for work that what is stored will call for again if a power cut undoes it.
    pub fn write_redoable<T>(&self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Redoable, work)
    }

    fn transact<T>(&self, access: Access, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut tx = self.begin(access)?;
        let result = contained(|| work(&mut tx)).and_then(|value| tx.script("COMMIT").map(|()| value));
        match &result {
            Err(silent @ Error::Silent(_)) => self.note_outage(silent),
            // It may be in the middle of a statement. Closing it undoes the transaction.
            Err(Error::Panic) => {}
            // The connection may be the cause. After a failover or a full disk, it can stay read-only for good.
            Err(error @ Error::Postgres(_)) if !error.is_rejection() => _ = tx.script("ROLLBACK"),
            Err(_) if tx.script("ROLLBACK").is_err() => {}
            _ => {
                let mut idle = self.idle.lock();
                if idle.len() < MAX_IDLE_CONNECTIONS {
                    idle.push(tx);
                }
            }
        }
        result
    }

    fn begin(&self, access: Access) -> Result<Tx> {
        if !self.is_open.load(Ordering::SeqCst) {
            return Err(Error::Away("the database has not been reached since the start".into()));
        }
        let begun = self.connection().and_then(|(mut tx, was_idle)| match tx.begin(access) {
            // The server may have closed an idle connection. A new one tells whether it is really away.
            Err(error @ Error::Postgres(_)) if was_idle && !error.is_locked() => {
                self.connect().and_then(|mut tx| tx.begin(access).map(|()| tx))
            }
            begun => begun.map(|()| tx),
        });
        begun.inspect_err(|error| {
            if !error.is_locked() {
                self.note_outage(error);
            }
        })
    }

    /// Also says whether it was idle.
    fn connection(&self) -> Result<(Tx, bool)> {
        if !self.is_reachable() {
            let (probe, outage) = (self.probe.try_lock_for(PROBE_WAIT), self.outage.lock().clone());
            match (probe, outage) {
                (None, Some(cause)) => return Err(Error::Away(cause)),
                (Some(_probe), Some(_)) => {
                    return self.connect().inspect(|_| *self.outage.lock() = None).map(|tx| (tx, false));
                }
                (_, None) => {}
            }
        }
        let idle = self.idle.lock().pop();
        idle.map_or_else(|| Ok((self.connect()?, false)), |tx| Ok((tx, true)))
    }

    fn connect(&self) -> Result<Tx> {
        Ok(match &self.location {
            Location::Sqlite(path) => Tx::Sqlite(Box::new(Sqlite::connect(path, self.timeouts)?)),
            Location::Postgres(url) => Tx::Postgres(Box::new(Postgres::connect(url, self.timeouts)?)),
        })
    }

    /// The idle connections are most likely dead too, and each would take as long to show it.
    fn note_outage(&self, error: &Error) {
        if !matches!(error, Error::Away(_)) {
            *self.outage.lock() = Some(error.to_string());
            self.close_idle();
        }
    }
}
