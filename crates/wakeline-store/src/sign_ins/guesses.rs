//! Counts password guesses, for all processes together.

use std::time::Duration;

use wakeline_core::{OwnerId, Time, TokenHash};

use crate::db::{Tx, params};
use crate::{Result, Store};

/// So many guesses at once, and then one for each `interval` that passes.
pub struct Allowance {
    pub id: TokenHash,
    /// Whose new password or reset fills it up again.
    pub owner: Option<OwnerId>,
    pub burst: u32,
    pub interval: Duration,
}

impl Store {
    /// How long until all of `allowances` have a guess left. It writes nothing, so a flood holds up no writer.
    pub fn wait_to_guess(&self, allowances: &[Allowance], now: Time) -> Result<Duration> {
        self.pool.read(|tx| wait(tx, allowances, now))
    }

    /// Takes a guess from each, unless it gives a time to wait.
    pub fn take_guess(&self, allowances: &[Allowance], now: Time) -> Result<Duration> {
        let sql = "INSERT INTO guesses (allowance, owner_id, clear_at) VALUES (?1, ?2, ?3)
                   ON CONFLICT (allowance) DO UPDATE SET clear_at = guesses.clear_at + ?4";
        self.pool.write(|tx| {
            tx.execute("DELETE FROM guesses WHERE clear_at <= ?1", params![now])?;
            let wait = wait(tx, allowances, now)?;
            let taken = allowances.iter().filter(|_| wait.is_zero());
            tx.execute_each(
                sql,
                taken.map(|one| params![one.key(), one.owner, now + one.interval, one.step()]),
            )?;
            Ok(wait)
        })
    }

    /// For a guess that was right.
    pub fn return_guess(&self, allowances: &[Allowance]) -> Result<()> {
        let sql = "UPDATE guesses SET clear_at = clear_at - ?2 WHERE allowance = ?1";
        self.pool
            .write(|tx| tx.execute_each(sql, allowances.iter().map(|one| params![one.key(), one.step()])))
    }
}

impl Allowance {
    fn key(&self) -> Vec<u8> {
        self.id.as_bytes().to_vec()
    }

    fn step(&self) -> u64 {
        self.interval.as_secs() * 1000
    }
}

fn wait(tx: &mut Tx, allowances: &[Allowance], now: Time) -> Result<Duration> {
    allowances.iter().try_fold(Duration::ZERO, |longest, one| {
        let sql = "SELECT clear_at FROM guesses WHERE allowance = ?1";
        let clear_at =
            tx.query_one(sql, params![one.key()], |row| row.int(0))?.map_or(now, Time::from_millis);
        let owed = Duration::from_millis(clear_at.millis_since(now));
        Ok(longest.max(owed.saturating_sub(one.interval * (one.burst - 1))))
    })
}
