//! The threads behind a gateway. One moves records from memory to the spool, and never waits for the database.
//! One moves them on into the database. One finalizes sessions, reports on them and applies retention.
//! Budgets have threads of their own, so that neither a slow search nor a slow receiver delays a verdict.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use wakeline_console::Directory;

use wakeline_store::{PURGE_PAUSE, Trouble};

use crate::deployment::Deployment;
use crate::webhook::Webhook;

/// Records gather this long, to share one write. A crash can lose no more than that.
const FLUSH_DELAY: Duration = Duration::from_millis(50);
/// Reports cover every request that ended a second ago, so a batch is stored well within that.
const INGEST_INTERVAL: Duration = Duration::from_millis(400);
/// A key that another process revokes works this much longer, and so does a budget that is spent.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);
const WORK_INTERVAL: Duration = Duration::from_secs(1);
const PURGE_INTERVAL: Duration = Duration::from_hours(1);
/// A longer queue is left to other processes, or to the next start.
const PARTING_ALERTS: usize = 8;

pub struct Recorder {
    deployment: Arc<Deployment>,
    webhook: Option<Arc<Webhook>>,
    /// Each thread stops when its sender is dropped.
    threads: Vec<(Sender<()>, JoinHandle<()>)>,
}

impl Recorder {
    pub fn start(deployment: &Arc<Deployment>, webhook: Option<Webhook>) -> io::Result<Self> {
        let mut this =
            Self { deployment: deployment.clone(), webhook: webhook.map(Arc::new), threads: Vec::new() };
        this.spawn("spool", flush)?;
        this.spawn("ingest", ingest)?;
        this.spawn("worker", work)?;
        let watch = &deployment.watch;
        if !watch.budgets.is_off() {
            // A limit that was reached before this start holds from the first request.
            Trouble::default().note("reading budgets", watch.refresh());
            this.repeat("budgets", "reading budgets", |it| it.watch.refresh().map(|()| false))?;
            this.repeat("alerts", "storing alerts", |it| it.watch.raise().map(|()| false))?;
        }
        if watch.budgets.session_repeats.lowest().is_some() {
            this.repeat("loops", "searching for loops", |it| it.watch.search_loops())?;
        }
        if let Some(webhook) = this.webhook.clone() {
            this.repeat("webhook", "sending alerts", move |it| webhook.deliver(&it.store, &it.clock))?;
        }
        Ok(this)
    }

    /// Adds a thread that keeps `directory` up to date.
    pub fn refresh(&mut self, directory: Arc<Directory>) -> io::Result<()> {
        self.repeat("directory", "reading users and keys", move |it| {
            directory.refresh(&it.store).map(|()| false)
        })
    }

    /// Stores what is left. If that fails, the records are in the spool for the next start.
    pub fn stop(self) -> wakeline_store::Result<()> {
        let Deployment { spool, store, watch, clock, .. } = &*self.deployment;
        spool.close();
        let threads: Vec<_> = self.threads.into_iter().map(|(_, thread)| thread).collect();
        let flushed = spool.flush();
        threads.into_iter().for_each(|thread| drop(thread.join()));
        flushed.and(spool.drain(store))?;
        // A run's last request may have reached a threshold, and no process may be left to say so.
        if !watch.budgets.is_off() && Trouble::default().note("storing alerts", watch.check()).is_some() {
            let deliver =
                |webhook: &Webhook| Trouble::default().note("sending alerts", webhook.deliver(store, clock));
            _ = (0..PARTING_ALERTS).all(|_| self.webhook.as_deref().and_then(deliver) == Some(true));
        }
        Ok(())
    }

    /// Does `step` once a second, and at once again when it says that more may be due.
    fn repeat(
        &mut self,
        name: &str,
        job: &'static str,
        step: impl Fn(&Deployment) -> wakeline_store::Result<bool> + Send + 'static,
    ) -> io::Result<()> {
        self.spawn(name, move |deployment, stopped| {
            let (mut trouble, mut has_more) = (Trouble::default(), false);
            while pause(stopped, if has_more { Duration::ZERO } else { REFRESH_INTERVAL }) {
                has_more = trouble.note(job, step(deployment)) == Some(true);
            }
        })
    }

    fn spawn(
        &mut self,
        name: &str,
        work: impl FnOnce(&Deployment, &Receiver<()>) + Send + 'static,
    ) -> io::Result<()> {
        let ((stop, stopped), deployment) = (mpsc::channel(), self.deployment.clone());
        let thread = thread::Builder::new().name(name.into()).spawn(move || work(&deployment, &stopped))?;
        self.threads.push((stop, thread));
        Ok(())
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
