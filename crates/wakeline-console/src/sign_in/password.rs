//! Passwords: Argon2id, with limits on guesses and on how much hashing runs at once.

use std::net::IpAddr;
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::{Semaphore, SemaphorePermit};
use wakeline_core::{OwnerId, TokenHash};
use wakeline_store::Allowance;

use super::address::Proxies;
use crate::failure::Failure;
use crate::{Console, words};

pub const MIN_CHARACTERS: usize = 12;

/// Each hash takes 19 MiB and a core, which model traffic needs more. Strangers cannot take every turn.
pub struct Passwords {
    pub(super) proxies: Proxies,
    turns_for_anyone: Semaphore,
    turns_for_known: Semaphore,
}

#[derive(Clone, Copy)]
pub enum Guesser {
    /// A browser that has signed in to the account before, by the cookie that shows it.
    Known(TokenHash),
    Stranger(Option<IpAddr>),
}

impl Guesser {
    /// Accounts that do not exist count alike.
    fn allowances(self, account: OwnerId) -> Vec<Allowance> {
        let allow = |name: String, owner, burst, seconds| Allowance {
            id: TokenHash::of(name.as_bytes()),
            owner,
            burst,
            interval: Duration::from_secs(seconds),
        };
        match self {
            Self::Known(cookie) => vec![allow(format!("{cookie:?}"), Some(account), 10, 300)],
            // The account's own fills faster than any one address can drain it.
            Self::Stranger(address) => vec![
                allow(format!("{account} {address:?}"), Some(account), 10, 300),
                allow(account.to_string(), Some(account), 50, 60),
                allow(format!("{address:?}"), None, 100, 6),
            ],
        }
    }
}

impl Passwords {
    pub fn behind(proxies: Proxies) -> Self {
        Self { proxies, turns_for_anyone: Semaphore::new(2), turns_for_known: Semaphore::new(1) }
    }

    pub fn hash(&self, password: &str) -> Result<String, Failure> {
        let invalid =
            || Failure::BadRequest(format!("A password needs {MIN_CHARACTERS} characters or more."));
        if password.chars().count() < MIN_CHARACTERS {
            return Err(invalid());
        }
        let _turn = self.turn(true)?;
        Ok(Argon2::default().hash_password(password.as_bytes()).map_err(|_| invalid())?.to_string())
    }

    fn turn(&self, is_known: bool) -> Result<SemaphorePermit<'_>, Failure> {
        let reserved = is_known.then(|| self.turns_for_known.try_acquire().ok()).flatten();
        reserved
            .or_else(|| self.turns_for_anyone.try_acquire().ok())
            .ok_or_else(|| Failure::TooMany("Too many people are signing in. Try again in a moment.".into()))
    }
}

/// It takes as long with no `hash` as with one, so that timing does not tell which accounts exist.
pub fn matches(
    console: &Console,
    guesser: Guesser,
    account: OwnerId,
    hash: Option<&str>,
    guess: &str,
) -> Result<bool, Failure> {
    let (store, allowances, now) = (&console.store, guesser.allowances(account), console.clock.now());
    refuse_for(store.wait_to_guess(&allowances, now)?)?;
    let _turn = console.passwords.turn(matches!(guesser, Guesser::Known(_)))?;
    refuse_for(store.take_guess(&allowances, now)?)?;
    let is_right = match hash.and_then(|hash| PasswordHash::new(hash).ok()) {
        Some(hash) => Argon2::default().verify_password(guess.as_bytes(), &hash).is_ok(),
        None => {
            _ = std::hint::black_box(Argon2::default().hash_password(guess.as_bytes()));
            false
        }
    };
    if is_right {
        store.return_guess(&allowances)?;
    }
    Ok(is_right)
}

fn refuse_for(wait: Duration) -> Result<(), Failure> {
    if wait.is_zero() {
        return Ok(());
    }
    let minutes = words::counted(wait.as_secs().div_ceil(60).max(1), "minute");
    Err(Failure::TooMany(format!("Too many wrong passwords. Try again in {minutes}.")))
}
