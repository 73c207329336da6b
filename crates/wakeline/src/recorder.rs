//! The threads behind a gateway. One moves records from memory to the spool, and never waits for the database.
//! One moves them on into the database. One finalizes sessions, reports on them and applies retention.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use wakeline_console::Directory;

use wakeline_store::PURGE_PAUSE;

use crate::deployment::Deployment;

/// Records gather this long, to share one write. A crash can lose no more than that.
const FLUSH_DELAY: Duration = Duration::from_millis(50);
/// Reports cover every request that ended a second ago, so a batch is stored well within that.
const INGEST_INTERVAL: Duration = Duration::from_millis(400);
/// A key that another process revokes works this much longer.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);
const WORK_INTERVAL: Duration = Duration::from_secs(1);
const PURGE_INTERVAL: Duration = Duration::from_hours(1);

pub struct Recorder {
    deployment: Arc<Deployment>,
    /// Each thread stops when its sender is dropped.
    threads: Vec<(Sender<()>, JoinHandle<()>)>,
}

impl Recorder {
    pub fn start(deployment: &Arc<Deployment>) -> io::Result<Self> {
        let spawn = |name: &str, work: fn(&Deployment, &Receiver<()>)| {
            let ((stop, stopped), deployment) = (mpsc::channel(), deployment.clone());
            thread::Builder::new()
                .name(name.into())
                .spawn(move || work(&deployment, &stopped))
                .map(|thread| (stop, thread))
        };
        Ok(Self {
            deployment: deployment.clone(),
            threads: vec![spawn("spool", flush)?, spawn("ingest", ingest)?, spawn("worker", work)?],
        })
    }

    /// Adds a thread that keeps `directory` up to date.
    pub fn refresh(&mut self, directory: Arc<Directory>) -> io::Result<()> {
        let ((stop, stopped), store) = (mpsc::channel(), self.deployment.store.clone());
        let thread = thread::Builder::new().name("directory".into()).spawn(move || {
            let mut trouble = Trouble::default();
            while pause(&stopped, REFRESH_INTERVAL) {
                trouble.note("reading users and keys", directory.refresh(&store));
            }
        })?;
        self.threads.push((stop, thread));
        Ok(())
    }

    /// Stores what is left. If that fails, the records are in the spool for the next start.
    pub fn stop(self) -> wakeline_store::Result<()> {
        let Deployment { spool, store, .. } = &*self.deployment;
        spool.close();
        let threads: Vec<_> = self.threads.into_iter().map(|(_, thread)| thread).collect();
        let flushed = spool.flush();
        threads.into_iter().for_each(|thread| drop(thread.join()));
        flushed.and(spool.drain(store))
    }
}

fn flush(deployment: &Deployment, stopped: &Receiver<()>) {
    let mut trouble = Trouble::default();
    while deployment.spool.wait() && pause(stopped, FLUSH_DELAY) {
        trouble.note("writing to the spool", deployment.spool.flush());
    }
}

fn ingest(deployment: &Deployment, stopped: &Receiver<()>) {
    let (mut storing, mut pricing, mut priced) = (Trouble::default(), Trouble::default(), false);
    loop {
        let stored = storing.note("storing records", deployment.spool.drain(&deployment.store)).is_some();
        if stored && !priced {
            priced = pricing.note("pricing earlier requests", deployment.store.price_waiting()).is_some();
        }
        if !pause(stopped, INGEST_INTERVAL) {
            return;
        }
    }
}

fn work(deployment: &Deployment, stopped: &Receiver<()>) {
    let (mut analysing, mut purging) = (Trouble::default(), Trouble::default());
    let (mut rest, mut next_purge) = (INGEST_INTERVAL, deployment.clock.now());
    while pause(stopped, rest) {
        let now = deployment.clock.now();
        // Reports come first, so that no session loses its logs while it waits for one.
        rest = if analysing.note("analysing sessions", deployment.analyse_some()) == Some(true) {
            Duration::ZERO
        } else if now < next_purge {
            WORK_INTERVAL
        } else if purging.note("applying retention", deployment.purge_some()) == Some(true) {
            PURGE_PAUSE
        } else {
            next_purge = now + PURGE_INTERVAL;
            WORK_INTERVAL
        };
    }
}

/// False when it is time to stop.
fn pause(stopped: &Receiver<()>, duration: Duration) -> bool {
    stopped.recv_timeout(duration) == Err(RecvTimeoutError::Timeout)
}

/// Logs when a repeated job starts to fail and when it recovers, and not on every try.
#[derive(Default)]
struct Trouble {
    failing: bool,
}

impl Trouble {
    fn note<T>(&mut self, job: &str, result: wakeline_store::Result<T>) -> Option<T> {
        match (std::mem::replace(&mut self.failing, result.is_err()), &result) {
            (false, Err(error)) => tracing::error!("{job} failed, and will be tried again: {error}"),
            (true, Ok(_)) => tracing::info!("{job} works again"),
            _ => {}
        }
        result.ok()
    }
}
