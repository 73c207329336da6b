//! The threads behind a gateway. One moves records from memory to the spool, and never waits for the database.
//! One moves them on into the database. One finalizes sessions, reports on them and applies retention.
//! Budgets have threads of their own, so that neither a slow search nor a slow receiver delays a verdict.

mod alarm;
mod steps;

use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use wakeline_store::{Routine, Trouble};

use crate::deployment::Deployment;
use crate::start_up::StartUp;
use crate::webhook::Webhook;

/// A key that another process revokes works this much longer, and so does a budget that is spent.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);
/// A longer queue is left to other processes, or to the next start.
const PARTING_ALERTS: usize = 8;
/// How long a stop waits for a database that is known to be away.
const LAST_TRY: Duration = Duration::from_secs(1);

pub struct Recorder {
    deployment: Arc<Deployment>,
    webhook: Option<Arc<Webhook>>,
    routines: Vec<Routine>,
}

impl Recorder {
    /// `after_loss` is called when a spool that has dropped records takes them again.
    pub fn start(
        start_up: &Arc<StartUp>,
        webhook: Option<Webhook>,
        after_loss: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        let (deployment, opening) = (&start_up.deployment, start_up.clone());
        let mut this =
            Self { deployment: deployment.clone(), webhook: webhook.map(Arc::new), routines: Vec::new() };
        let is_caught_up = Arc::new(AtomicBool::new(false));
        this.spawn("spool", Duration::ZERO, steps::flush())?;
        this.spawn("spool size", Duration::ZERO, steps::measure(after_loss))?;
        this.spawn("ingest", Duration::ZERO, steps::ingest(is_caught_up.clone()))?;
        this.spawn("worker", steps::INGEST_INTERVAL, steps::work(is_caught_up))?;
        this.repeat("start-up", "opening the database", move |_| opening.finish().map(|()| false))?;
        if start_up.is_server() {
            this.repeat("directory", "reading users and keys", steps::refresh_people(start_up.clone()))?;
        }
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

    /// Stores what is left, and waits no longer than `patience`. False if some is left to the next start.
    pub fn stop(self, patience: Duration) -> Result<bool> {
        let (Self { deployment, webhook, routines }, (sender, stored)) = (self, mpsc::channel());
        let threads: Vec<_> = routines.into_iter().map(Routine::stop).collect();
        let Deployment { spool, store, .. } = &*deployment;
        spool.close();
        Trouble::default().note("writing to the spool", spool.flush());
        let patience = if store.is_reachable() { patience } else { LAST_TRY.min(patience) };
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
        if let dropped @ 1.. = status.dropped {
            tracing::error!("{dropped} records were dropped since the start, because the spool was full");
        }
        let lost = status.bytes_in_memory;
        ensure!(lost == 0, "{lost} bytes of records are lost: neither the disk nor the database took them");
        if let Err(cause) = drained.as_ref()
            && status.bytes > 0
        {
            tracing::warn!("the last records are not in the database yet, and wait in the spool: {cause}");
        }
        Ok(drained.is_ok())
    }

    fn repeat<E: Display>(
        &mut self,
        name: &str,
        job: &'static str,
        mut step: impl FnMut(&Deployment) -> Result<bool, E> + Send + 'static,
    ) -> io::Result<()> {
        let it = self.deployment.clone();
        Routine::repeat(name, job, REFRESH_INTERVAL, move || step(&it)).map(|new| self.routines.push(new))
    }

    fn spawn(
        &mut self,
        name: &str,
        first_rest: Duration,
        mut step: impl FnMut(&Deployment) -> Duration + Send + 'static,
    ) -> io::Result<()> {
        let it = self.deployment.clone();
        Routine::start(name, first_rest, move || step(&it)).map(|new| self.routines.push(new))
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
