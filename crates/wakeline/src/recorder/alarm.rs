//! Tells the log when the spool fills, and again each minute while it is full.

use std::time::{Duration, Instant};

use wakeline_store::SpoolStatus;

const REMINDER: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Alarm {
    /// What the log was last told, and when.
    told: Option<(SpoolStatus, Instant)>,
    is_half_full: bool,
}

impl Alarm {
    /// Says whether records were dropped, and now no longer are.
    pub fn note(&mut self, status: SpoolStatus) -> bool {
        let SpoolStatus { bytes, bytes_in_memory, max_bytes, dropped, .. } = status;
        let size = format!("{bytes} of {max_bytes} bytes, {bytes_in_memory} of them in memory");
        let (told, at) = self.told.unzip();
        let told = told.unwrap_or_default();
        let (has_filled, was_half_full) = (status.times_filled > told.times_filled, self.is_half_full);
        self.is_half_full = bytes >= max_bytes / 2;
        match status.is_full {
            true if !has_filled && at.is_some_and(|at| at.elapsed() < REMINDER) => return false,
            true if status.is_refusing => {
                tracing::error!("the spool is full ({size}), so requests are refused")
            }
            true => {
                tracing::error!("the spool is full ({size}), so facts are lost: {dropped} records so far")
            }
            false if told.is_full || has_filled => {
                tracing::warn!(
                    "the spool was full, and has room again. {dropped} records were dropped since the start"
                );
            }
            false if self.is_half_full && !was_half_full => tracing::warn!("the spool is half full ({size})"),
            false => return false,
        }
        self.told = Some((status, Instant::now()));
        !status.is_full && dropped > 0 && (told.is_full || has_filled)
    }
}
