//! Passwords: Argon2id, with limits on guesses and on how much hashing runs at once.

use std::collections::HashMap;
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use wakeline_core::{OwnerId, Time};

use crate::failure::Failure;

pub const MIN_CHARACTERS: usize = 12;
const MAX_GUESSES: u32 = 10;
const GUESS_WINDOW: Duration = Duration::from_mins(15);
/// Each hash takes 19 MiB and a core, which model traffic needs more.
const MAX_HASHING: usize = 2;
const BUSY: Failure = Failure::TooMany("Too many people are signing in. Try again in a moment.");

pub struct Passwords {
    /// When each account's window ends, and its guesses so far. Unknown accounts count alike.
    guesses: Mutex<HashMap<OwnerId, (Time, u32)>>,
    hashing: Semaphore,
}

impl Default for Passwords {
    fn default() -> Self {
        Self { guesses: Mutex::default(), hashing: Semaphore::new(MAX_HASHING) }
    }
}

impl Passwords {
    pub fn hash(&self, password: &str) -> Result<String, Failure> {
        let invalid =
            || Failure::BadRequest(format!("A password needs {MIN_CHARACTERS} characters or more."));
        if password.chars().count() < MIN_CHARACTERS {
            return Err(invalid());
        }
        let _turn = self.hashing.try_acquire().map_err(|_| BUSY)?;
        Ok(Argon2::default().hash_password(password.as_bytes()).map_err(|_| invalid())?.to_string())
    }

    /// It takes as long with no `hash` as with one, so that timing does not tell which accounts exist.
    pub fn matches(
        &self,
        owner: OwnerId,
        hash: Option<&str>,
        guess: &str,
        now: Time,
    ) -> Result<bool, Failure> {
        let _turn = self.hashing.try_acquire().map_err(|_| BUSY)?;
        self.count_guess(owner, now)?;
        let is_right = match hash.and_then(|hash| PasswordHash::new(hash).ok()) {
            Some(hash) => Argon2::default().verify_password(guess.as_bytes(), &hash).is_ok(),
            None => {
                _ = std::hint::black_box(Argon2::default().hash_password(guess.as_bytes()));
                false
            }
        };
        if is_right {
            self.forgive(owner);
        }
        Ok(is_right)
    }

    pub fn forgive(&self, owner: OwnerId) {
        self.guesses.lock().remove(&owner);
    }

    fn count_guess(&self, owner: OwnerId, now: Time) -> Result<(), Failure> {
        let mut guesses = self.guesses.lock();
        guesses.retain(|_, (until, _)| *until > now);
        let (_, count) = guesses.entry(owner).or_insert((now + GUESS_WINDOW, 0));
        if *count == MAX_GUESSES {
            return Err(Failure::TooMany("Too many wrong passwords. Try again in 15 minutes."));
        }
        *count += 1;
        Ok(())
    }
}
