//! What the recorder's threads do at each turn. A step says how long to rest after it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use wakeline_core::Time;
use wakeline_store::{Error, PURGE_PAUSE, Result, Spool, Trouble};

use super::REFRESH_INTERVAL;
use super::alarm::Alarm;
use crate::deployment::Deployment;
use crate::start_up::StartUp;

/// Records gather this long, to share one write. A crash can lose no more than that.
const FLUSH_DELAY: Duration = Duration::from_millis(20);
/// Reports cover every request that ended a second ago, so a batch is stored well within that.
pub const INGEST_INTERVAL: Duration = Duration::from_millis(400);
const WATCH_INTERVAL: Duration = Duration::from_mins(1);
const WORK_INTERVAL: Duration = Duration::from_secs(1);
const PURGE_INTERVAL: Duration = Duration::from_hours(1);

/// It waits for records, and never for the database.
pub fn flush() -> impl FnMut(&Deployment) -> Duration {
    let mut trouble = Trouble::default();
    move |it| match trouble.attempt("writing to the spool", || write_some(&it.spool)) {
        Some(true) => Duration::ZERO,
        _ => FLUSH_DELAY,
    }
}

/// False once the spool is closed. Records that ingest took first do not show that the disk has room again.
fn write_some(spool: &Spool) -> Result<bool> {
    while spool.wait() {
        thread::sleep(FLUSH_DELAY);
        if spool.flush()? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `after_loss` is called when a spool that has dropped records takes them again.
pub fn measure(after_loss: impl Fn()) -> impl FnMut(&Deployment) -> Duration {
    let (mut trouble, mut alarm) = (Trouble::default(), Alarm::default());
    move |it| {
        trouble.attempt("measuring the spool", || it.spool.measure());
        if alarm.note(it.spool.status()) {
            after_loss();
        }
        REFRESH_INTERVAL
    }
}

pub fn ingest(is_caught_up: Arc<AtomicBool>) -> impl FnMut(&Deployment) -> Duration {
    let (mut storing, mut pricing, mut priced) = (Trouble::default(), Trouble::default(), false);
    move |it| {
        let forwarded = it.spool.forward(&it.store);
        is_caught_up.store(matches!(forwarded, Ok(_) | Err(Error::File { .. })), Ordering::Relaxed);
        if storing.note("storing records", forwarded).is_some() && !priced {
            priced = pricing.attempt("pricing earlier requests", || it.store.price_waiting()).is_some();
        }
        INGEST_INTERVAL
    }
}

/// A session may only look idle while its later requests wait in the spool, so analysis waits for those.
pub fn work(is_caught_up: Arc<AtomicBool>) -> impl FnMut(&Deployment) -> Duration {
    let (mut analysing, mut purging, mut next_purge) =
        (Trouble::default(), Trouble::default(), Time::default());
    move |it| {
        let now = it.clock.now();
        let analyse = || it.store.work(it.policy.as_ref(), now);
        // Reports come first, so that no session loses its logs while it waits for one.
        if is_caught_up.load(Ordering::Relaxed)
            && analysing.attempt("analysing sessions", analyse) == Some(true)
        {
            Duration::ZERO
        } else if now < next_purge {
            WORK_INTERVAL
        } else if purging.attempt("applying retention", || it.purge_some()) == Some(true) {
            PURGE_PAUSE
        } else {
            next_purge = now + PURGE_INTERVAL;
            WORK_INTERVAL
        }
    }
}

/// Keeps the people up to date, and their copy with them.
pub fn refresh_people(start_up: Arc<StartUp>) -> impl FnMut(&Deployment) -> Result<bool> {
    let mut watched_at = None::<Instant>;
    move |it| {
        if watched_at.is_none_or(|at| at.elapsed() >= WATCH_INTERVAL) {
            watched_at = Some(Instant::now());
            if !start_up.copy.watch() {
                start_up.directory.doubt();
            }
        }
        start_up.directory.refresh(&it.store).map(|()| false)
    }
}
