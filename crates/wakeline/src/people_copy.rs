//! A copy of the stored people in the state folder, so that a server knows their keys when it starts without the
//! database.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use parking_lot::Mutex;
use wakeline_core::{Clock, People};
use wakeline_store::StoredPeople;

use crate::private_file;

/// Keys may be revoked through other replicas while this one is stopped. After this long, its copy opens nothing.
const TRUSTED_UNWATCHED: Duration = Duration::from_hours(1);

pub struct PeopleCopy {
    path: PathBuf,
    clock: Clock,
    state: Mutex<State>,
}

struct State {
    /// The file's, when this last looked.
    edition: Option<i64>,
    is_trusted: bool,
}

impl PeopleCopy {
    /// Also gives the people in it, for a process that starts with `configured`.
    pub fn open(state_dir: &Path, clock: Clock, configured: &People) -> (Self, People) {
        let path = state_dir.join("people");
        let (stored, since) = (read(&path), now(&clock) - TRUSTED_UNWATCHED);
        let is_trusted = path.metadata().and_then(|file| file.modified()).is_ok_and(|at| at >= since);
        let state = State { edition: stored.as_ref().map(|stored| stored.edition), is_trusted };
        let mut people = stored.unwrap_or_default().under(configured, clock.now());
        people.tokens.values_mut().for_each(|token| token.revoked |= !is_trusted);
        (Self { path, clock, state: state.into() }, people)
    }

    /// Takes what has just been read from the database.
    pub fn keep(&self, stored: &StoredPeople) {
        let (mut state, kept) = (self.state.lock(), read(&self.path));
        let seen = std::mem::replace(&mut state.edition, kept.as_ref().map(|kept| kept.edition));
        // Another process has read a later edition meanwhile. A later one that was there before is of a database
        // which has since been replaced.
        if state.edition > Some(stored.edition) && state.edition != seen {
            return;
        }
        if kept.as_ref() != Some(stored)
            && let Err(error) = self.write(stored)
        {
            // The old one may hold a key that is revoked.
            _ = fs::remove_file(&self.path);
            tracing::warn!(
                "keys from the console will not work after a start without the database: {error:#}"
            );
        }
        *state = State { edition: Some(stored.edition), is_trusted: true };
        self.touch();
    }

    /// Notes that a server is still following the database, as far as that can be reached. False if the copy is gone.
    pub fn watch(&self) -> bool {
        !self.state.lock().is_trusted || self.touch()
    }

    fn touch(&self) -> bool {
        let file = File::options().write(true).open(&self.path);
        !file
            .and_then(|file| file.set_modified(now(&self.clock)))
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    fn write(&self, stored: &StoredPeople) -> Result<()> {
        private_file::replace(&self.path, &stored.to_bytes()?)
    }
}

fn read(path: &Path) -> Option<StoredPeople> {
    StoredPeople::from_bytes(&fs::read(path).ok()?)
}

fn now(clock: &Clock) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(clock.now().millis().unsigned_abs())
}
