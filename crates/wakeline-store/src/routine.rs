//! A background thread. It repeats one step, whatever becomes of that, until it is dropped.

use std::fmt::Display;
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::Trouble;
use crate::trouble::contained;

const REST_AFTER_PANIC: Duration = Duration::from_secs(1);

pub struct Routine {
    bell: SyncSender<()>,
    thread: JoinHandle<()>,
}

impl Routine {
    /// It rests for `rest` first, and then for as long as each step says.
    pub fn start(
        name: &str,
        mut rest: Duration,
        mut step: impl FnMut() -> Duration + Send + 'static,
    ) -> io::Result<Self> {
        let ((bell, rung), job) = (mpsc::sync_channel(1), format!("the thread `{name}`"));
        let run = move || {
            let mut trouble = Trouble::default();
            while rung.recv_timeout(rest) != Err(RecvTimeoutError::Disconnected) {
                rest = trouble.note(&job, contained(|| Ok(step()))).unwrap_or(REST_AFTER_PANIC);
            }
        };
        Ok(Self { bell, thread: thread::Builder::new().name(name.into()).spawn(run)? })
    }

    /// Does `job` once each `interval`, and at once again when `step` says that more may be due.
    pub fn repeat<E: Display>(
        name: &str,
        job: &'static str,
        interval: Duration,
        mut step: impl FnMut() -> Result<bool, E> + Send + 'static,
    ) -> io::Result<Self> {
        let mut trouble = Trouble::default();
        Self::start(name, interval, move || match trouble.attempt(job, &mut step) {
            Some(true) => Duration::ZERO,
            _ => interval,
        })
    }

    /// Ends its rest, or the next one.
    pub fn wake(&self) {
        _ = self.bell.try_send(());
    }

    /// The thread ends after the step that it is in.
    pub fn stop(self) -> JoinHandle<()> {
        self.thread
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_goes_on_after_a_panic_and_ends_when_it_is_stopped() {
        let ((tell, told), mut steps) = (mpsc::channel(), 1..);
        let routine = Routine::start("test", Duration::ZERO, move || {
            let step = steps.next().unwrap();
            tell.send(step).unwrap();
            assert!(step > 2);
            Duration::MAX
        })
        .unwrap();
        for step in 1..3 {
            assert_eq!(told.recv(), Ok(step));
            routine.wake();
        }
        assert_eq!(told.recv(), Ok(3));
        routine.stop().join().unwrap();
    }
}
