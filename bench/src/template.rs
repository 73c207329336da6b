//! Bytes with slots that are overwritten in place, so that a unique message costs almost nothing to make.

use std::fmt::{self, Display};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use memchr::memmem;

pub const WIDTH: usize = 12;
const MARK: &str = "@slot-";

/// What fills a slot: hexadecimal digits.
pub type Stamp = [u8; WIDTH];

/// Never repeats in a run. It starts at random because a PostgreSQL database may hold earlier runs.
pub fn fresh_stamp() -> Stamp {
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(rand::random()));
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    std::array::from_fn(|digit| b"0123456789abcdef"[(number >> (4 * digit)) as usize % 16])
}

/// An index into the stamps of a message. It is displayed as a placeholder as wide as a stamp.
#[derive(Clone, Copy)]
pub struct Slot(pub usize);

impl Slot {
    /// New in every request and in every response.
    pub const MESSAGE: Self = Self(0);
    pub const SESSION: Self = Self(1);

    /// The stamp of the response to this turn, whose tool call later turns repeat.
    pub const fn reply_to(turn: usize) -> Self {
        Self(2 + turn)
    }
}

impl Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{MARK}{:0digits$}", self.0, digits = WIDTH - MARK.len())
    }
}

#[derive(Clone)]
pub struct Template {
    pub bytes: Vec<u8>,
    slots: Vec<(usize, Slot)>,
}

impl Template {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let slot_at = |at: usize| {
            let index = str::from_utf8(bytes.get(at + MARK.len()..at + WIDTH)?).ok()?.parse().ok()?;
            Some((at, Slot(index)))
        };
        Self { slots: memmem::find_iter(&bytes, MARK).filter_map(slot_at).collect(), bytes }
    }

    /// Unlike `clone`, this keeps the allocation.
    pub fn copy_from(&mut self, other: &Self) {
        self.bytes.clone_from(&other.bytes);
        self.slots.clone_from(&other.slots);
    }

    pub fn first_slot(&self) -> Option<usize> {
        self.slots.first().map(|&(at, _)| at)
    }

    pub fn stamp(&mut self, stamps: &[Stamp]) {
        for &(at, Slot(index)) in &self.slots {
            self.bytes[at..at + WIDTH].copy_from_slice(&stamps[index]);
        }
    }
}
