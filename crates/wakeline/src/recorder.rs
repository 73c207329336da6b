//! The threads behind a gateway. One moves records from memory to the spool, and never waits for the database.
//! One moves them on into the database. One finalizes sessions, reports on them and applies retention.
//! Budgets have threads of their own, so that neither a slow search nor a slow receiver delays a verdict.

mod alarm;

use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wakeline_store::{Error, PURGE_PAUSE, Trouble};

use self::alarm::Alarm;
use crate::deployment::Deployment;
use crate::start_up::StartUp;
use crate::webhook::Webhook;

/// Records gather this long, to share one write. A crash can lose no more than that.
const FLUSH_DELAY: Duration = Duration::from_millis(20);
/// Reports cover every request that ended a second ago, so a batch is stored well within that.
const INGEST_INTERVAL: Duration = Duration::from_millis(400);
/// A key that another process revokes works this much longer, and so does a budget that is spent.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);
const WATCH_INTERVAL: Duration = Duration::from_mins(1);
const WORK_INTERVAL: Duration = Duration::from_secs(1);
const PURGE_INTERVAL: Duration = Duration::from_hours(1);
/// A longer queue is left to other processes, or to the next start.
const PARTING_ALERTS: usize = 8;

/// How long a stop waits for a database that is known to be away.
const LAST_TRY: Duration = Duration::from_secs(1);

pub struct Recorder {
    deployment: Arc<Deployment>,
    webhook: Option<Arc<Webhook>>,
    /// Each thread stops when its sender is dropped.
    threads: Vec<(Sender<()>, JoinHandle<()>)>,
}

impl Recorder {
    /// `after_loss` is called when a spool that has dropped records takes them again.
    pub fn start(
        start_up: &Arc<StartUp>,
        webhook: Option<Webhook>,
        after_loss: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        let (deployment, start_up) = (&start_up.deployment, start_up.clone());
        let mut this =
            Self { deployment: deployment.clone(), webhook: webhook.map(Arc::new), threads: Vec::new() };
        this.spawn("spool", flush)?;
        this.spawn("spool size", move |it, stopped| measure(it, stopped, after_loss))?;
        this.repeat("start-up", "opening the database", move |_| start_up.finish().map(|()| false))?;
        let is_caught_up = Arc::new(AtomicBool::new(false));
        let shared = is_caught_up.clone();
        this.spawn("ingest", move |it, stopped| ingest(it, stopped, &shared))?;
        this.spawn("worker", move |it, stopped| work(it, stopped, &is_caught_up))?;
        let watch = &deployment.watch;
        if !watch.budgets.is_off() {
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

    /// Adds a thread that keeps the people up to date, and their copy with them.
    pub fn refresh(&mut self, start_up: Arc<StartUp>) -> io::Result<()> {
        self.spawn("directory", move |it, stopped| {
            let (mut trouble, mut watched_at) = (Trouble::default(), None::<Instant>);
            while pause(stopped, REFRESH_INTERVAL) {
                if watched_at.is_none_or(|at| at.elapsed() >= WATCH_INTERVAL) {
                    watched_at = Some(Instant::now());
                    if !start_up.copy.watch() {
                        start_up.directory.doubt();
                    }
                }
                trouble.note("reading users and keys", start_up.directory.refresh(&it.store));
            }
        })
    }

    /// Stores what is left, and waits no longer than `patience`. False if some is left to the next start.
    pub fn stop(self, patience: Duration) -> Result<bool> {
        let (Self { deployment, webhook, threads }, (sender, stored)) = (self, mpsc::channel());
        let threads: Vec<_> = threads.into_iter().map(|(_, thread)| thread).collect();
        let Deployment { spool, store, .. } = &*deployment;
        spool.close();
        Trouble::default().note("writing to the spool", spool.flush());
        let patience = if store.is_reachable() { patience } else { LAST_TRY };
        let (deadline, it) = (Instant::now() + patience, deployment.clone());
        let part = move || {
            let drained = it.spool.drain(&it.store);
            let is_stored = drained.is_ok();
            _ = sender.send(drained.map_err(|error| error.to_string()));
            threads.into_iter().for_each(|thread| drop(thread.join()));
            if is_stored {
                send_parting_alerts(&it, webhook.as_deref());
            }
        };
        thread::Builder::new().name("parting".into()).spawn(part).context("cannot start a thread")?;
        let next = || stored.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let drained = next().unwrap_or_else(|_| Err("it did not take them in time".into()));
        // This returns when the thread ends.
        _ = next();
        let status = spool.status();
        let lost = status.bytes_in_memory;
        ensure!(lost == 0, "{lost} bytes of records are lost: neither the disk nor the database took them");
        if let Err(cause) = drained.as_ref()
            && status.bytes > 0
        {
            tracing::warn!("the last records are not in the database yet, and wait in the spool: {cause}");
        }
        Ok(drained.is_ok())
    }

    /// Does `step` once a second, and at once again when it says that more may be due.
    fn repeat<E: Display>(
        &mut self,
        name: &str,
        job: &'static str,
        step: impl Fn(&Deployment) -> Result<bool, E> + Send + 'static,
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
        match deployment.spool.flush() {
            // That does not show that the disk has room again.
            Ok(false) => {}
            written => _ = trouble.note("writing to the spool", written),
        }
    }
}

fn measure(deployment: &Deployment, stopped: &Receiver<()>, after_loss: impl Fn()) {
    let (mut trouble, mut alarm) = (Trouble::default(), Alarm::default());
    loop {
        if alarm.note(deployment.spool.status()) {
            after_loss();
        }
        if !pause(stopped, REFRESH_INTERVAL) {
            let dropped = deployment.spool.status().dropped;
            if dropped > 0 {
                tracing::error!("{dropped} records were dropped since the start, because the spool was full");
            }
            return;
        }
        trouble.note("measuring the spool", deployment.spool.measure());
    }
}

fn ingest(deployment: &Deployment, stopped: &Receiver<()>, is_caught_up: &AtomicBool) {
    let (mut storing, mut pricing, mut priced) = (Trouble::default(), Trouble::default(), false);
    loop {
        let forwarded = deployment.spool.forward(&deployment.store);
        is_caught_up.store(matches!(forwarded, Ok(_) | Err(Error::File { .. })), Ordering::Relaxed);
        if storing.note("storing records", forwarded).is_some() && !priced {
            priced = pricing.note("pricing earlier requests", deployment.store.price_waiting()).is_some();
        }
        if !pause(stopped, INGEST_INTERVAL) {
            return;
        }
    }
}

/// A session may only look idle while its later requests wait in the spool, so analysis waits for those.
fn work(deployment: &Deployment, stopped: &Receiver<()>, is_caught_up: &AtomicBool) {
    let (mut analysing, mut purging) = (Trouble::default(), Trouble::default());
    let (mut rest, mut next_purge) = (INGEST_INTERVAL, deployment.clock.now());
    while pause(stopped, rest) {
        let now = deployment.clock.now();
        // Reports come first, so that no session loses its logs while it waits for one.
        let may_analyse = is_caught_up.load(Ordering::Relaxed);
        rest = if may_analyse && analysing.note("analysing sessions", deployment.analyse_some()) == Some(true)
        {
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

/// A run's last request may have reached a threshold, and no process may be left to say so.
fn send_parting_alerts(Deployment { store, watch, clock, .. }: &Deployment, webhook: Option<&Webhook>) {
    if !watch.budgets.is_off() && Trouble::default().note("storing alerts", watch.check()).is_some() {
        let deliver =
            |webhook: &Webhook| Trouble::default().note("sending alerts", webhook.deliver(store, clock));
        _ = (0..PARTING_ALERTS).all(|_| webhook.and_then(deliver) == Some(true));
    }
}

/// False when it is time to stop.
fn pause(stopped: &Receiver<()>, duration: Duration) -> bool {
    stopped.recv_timeout(duration) == Err(RecvTimeoutError::Timeout)
}
