//! How much waits in memory and on disk, and whether that is too much.

use std::time::{Duration, Instant, SystemTime};

use serde::Deserialize;

use super::segments::Measure;

/// What may wait in memory for a disk that takes nothing.
const MEMORY_BYTES: usize = 32 << 20;
/// A large batch of telemetry can pass that limit for a moment, with nothing wrong.
const MEMORY_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct SpoolLimit {
    pub max_bytes: u64,
    pub when_full: WhenFull,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WhenFull {
    /// New requests are refused, and no fact is lost.
    #[default]
    Refuse,
    /// Requests pass, and are not recorded.
    Drop,
}

/// The counts are of this process. The sizes are of all that share its folder.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpoolStatus {
    /// In memory and on disk, with what was set aside.
    pub bytes: u64,
    /// The part that a crash would lose.
    pub bytes_in_memory: u64,
    pub max_bytes: u64,
    /// Of the oldest record that waits. Zero when none does.
    pub oldest_age: Duration,
    pub dropped: u64,
    pub set_aside: u64,
    pub is_full: bool,
    /// It is full, and the gateway refuses requests for that.
    pub is_refusing: bool,
    pub times_filled: u64,
}

#[derive(Default)]
pub struct Backlog {
    limit: SpoolLimit,
    pub buffer: Vec<u8>,
    /// Taken out of the buffer, and not yet safe.
    moving: usize,
    pub buffered_since: Option<Instant>,
    on_disk: u64,
    oldest_file: Option<SystemTime>,
    /// All that this process has put on the disk.
    pub written: u64,
    pub dropped: u64,
    pub set_aside: u64,
    is_full: bool,
    times_filled: u64,
}

impl Default for SpoolLimit {
    fn default() -> Self {
        Self { max_bytes: 1 << 30, when_full: WhenFull::default() }
    }
}

impl Backlog {
    pub fn new(limit: SpoolLimit) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn drops(&self) -> bool {
        self.is_full && self.limit.when_full == WhenFull::Drop
    }

    /// Says whether it is full. It stays so until a tenth is free, so that it does not flap.
    pub fn judge(&mut self) -> bool {
        let max = self.limit.max_bytes;
        let is_stuck = self.in_memory() >= MEMORY_BYTES && self.memory_age() >= MEMORY_GRACE;
        let is_full = is_stuck || self.bytes() >= if self.is_full { max - max / 10 } else { max };
        self.times_filled += u64::from(is_full && !self.is_full);
        self.is_full = is_full;
        is_full
    }

    pub fn take(&mut self) -> Vec<u8> {
        self.moving += self.buffer.len();
        std::mem::take(&mut self.buffer)
    }

    pub fn handed_on(&mut self, bytes: usize, written: usize, taken_at: Instant) {
        self.moving -= bytes;
        self.on_disk += written as u64;
        self.written += written as u64;
        if self.moving == 0 {
            self.buffered_since = (!self.buffer.is_empty()).then_some(taken_at);
        }
    }

    pub fn put_back(&mut self, mut bytes: Vec<u8>) {
        self.moving -= bytes.len();
        bytes.append(&mut self.buffer);
        self.buffer = bytes;
    }

    pub fn stored(&mut self, bytes: usize) {
        self.on_disk = self.on_disk.saturating_sub(bytes as u64);
    }

    /// `written` is as it was when the measuring began.
    pub fn measured(&mut self, found: Measure, written: u64) {
        (self.on_disk, self.oldest_file) = (found.bytes + (self.written - written), found.oldest);
    }

    pub fn status(&self) -> SpoolStatus {
        let file_age = self.oldest_file.and_then(|made| made.elapsed().ok()).unwrap_or_default();
        SpoolStatus {
            bytes: self.bytes(),
            bytes_in_memory: self.in_memory() as u64,
            max_bytes: self.limit.max_bytes,
            oldest_age: file_age.max(self.memory_age()),
            dropped: self.dropped,
            set_aside: self.set_aside,
            is_full: self.is_full,
            is_refusing: self.is_full && !self.drops(),
            times_filled: self.times_filled,
        }
    }

    fn in_memory(&self) -> usize {
        self.buffer.len() + self.moving
    }

    fn memory_age(&self) -> Duration {
        self.buffered_since.map(|since| since.elapsed()).unwrap_or_default()
    }

    fn bytes(&self) -> u64 {
        self.on_disk + self.in_memory() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_full_once_the_disk_has_taken_nothing_for_a_while() {
        let mut backlog = Backlog { buffer: vec![0; MEMORY_BYTES], ..Backlog::default() };
        let mut is_full_after = |age| {
            backlog.buffered_since = Some(Instant::now() - age);
            backlog.judge()
        };
        assert_eq!([Duration::ZERO, MEMORY_GRACE].map(&mut is_full_after), [false, true]);
        let taken = backlog.take().len();
        assert!(backlog.judge());
        backlog.handed_on(taken, taken, Instant::now());
        assert!(!backlog.judge());
    }
}
