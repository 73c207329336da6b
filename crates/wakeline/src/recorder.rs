//! The two threads behind a gateway. One moves records from memory to the spool, and never waits for the
//! database. The other moves them on into the database, and finalizes sessions.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::deployment::Deployment;

/// Records gather this long, to share one write. A crash can lose no more than that.
const FLUSH_DELAY: Duration = Duration::from_millis(50);
/// Reports cover every request that ended a second ago, so a batch is stored well within that.
const INGEST_INTERVAL: Duration = Duration::from_millis(400);
const INGESTS_PER_FINALIZE: u32 = 25;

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
            threads: vec![spawn("spool", flush)?, spawn("ingest", ingest)?],
        })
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
    let (mut storing, mut pricing, mut finalizing) =
        (Trouble::default(), Trouble::default(), Trouble::default());
    let (mut priced, mut until_finalize) = (false, 0);
    loop {
        let stored = storing.note("storing records", deployment.spool.drain(&deployment.store)).is_some();
        if stored && !priced {
            priced = pricing.note("pricing earlier requests", deployment.store.price_waiting()).is_some();
        }
        let more_is_due = stored
            && until_finalize == 0
            && finalizing.note("finalizing sessions", deployment.finalize_some()).unwrap_or(false);
        if !more_is_due {
            until_finalize = (until_finalize + 1) % INGESTS_PER_FINALIZE;
        }
        // Even with a backlog there is a short pause, in which other processes get to write.
        if !pause(stopped, if more_is_due { INGEST_INTERVAL / 20 } else { INGEST_INTERVAL }) {
            return;
        }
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
