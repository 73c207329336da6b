//! Tells the log of panics. Whoever runs the work goes on after one, so this is where a bug shows.

use std::collections::BTreeSet;
use std::panic::PanicHookInfo;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

static COUNT: AtomicU64 = AtomicU64::new(0);
/// Work that is tried again panics again, and must not fill the log.
static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn log_from_now() {
    std::panic::set_hook(Box::new(|panic| note(panic).iter().for_each(|line| tracing::error!("{line}"))));
}

pub fn count() -> u64 {
    COUNT.load(Ordering::Relaxed)
}

/// The line for the log, if it is a new one. A message that was formatted can quote a prompt, and is left out.
fn note(panic: &PanicHookInfo<'_>) -> Option<String> {
    COUNT.fetch_add(1, Ordering::Relaxed);
    let (thread, place) = (std::thread::current(), panic.location()?);
    let literal = panic.payload().downcast_ref::<&'static str>().map(|text| format!(": {text}"));
    let line = format!(
        "the thread `{}` panicked at {place}{}. This is a bug in Wakeline",
        thread.name().unwrap_or_default(),
        literal.unwrap_or_default()
    );
    TOLD.lock().insert(line.clone()).then_some(line)
}

#[cfg(test)]
mod tests {
    use std::panic;

    use super::*;

    #[test]
    fn each_is_counted_and_its_place_is_told_once_without_the_text_at_fault() {
        static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
        panic::set_hook(Box::new(|panic| LINES.lock().extend(note(panic))));
        let cut = |prompt: &str| panic::catch_unwind(|| prompt[..1].len()).is_err();
        let have_panicked = ["é private", "ü private"].map(cut);
        drop(panic::take_hook());
        let lines = LINES.lock();
        assert_eq!((have_panicked, count(), lines.len()), ([true; 2], 2, 1));
        assert!(lines[0].contains("src/panics.rs:") && !lines[0].contains("private"), "{lines:?}");
    }
}
