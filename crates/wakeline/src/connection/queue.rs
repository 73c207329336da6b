//! Hook events that wait to be delivered, one file each. A hook adds one without a lock, and without waiting.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wakeline_core::{Event, Name, Time};

use crate::private_file;

/// Beyond this, the oldest are dropped.
const MAX_EVENTS: usize = 5000;
const EXTENSION: &str = "event";

/// Its paths never leave the machine.
#[derive(Serialize, Deserialize)]
pub struct Waiting {
    pub session: Name,
    pub event: Event,
    pub at: Time,
    pub place: Place,
    /// Only with no server, and for an event after which it is worth reading.
    pub transcript: Option<PathBuf>,
}

/// A folder gives way to its project at the first try, since it may be gone by the last.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Folder(PathBuf),
    Project(Option<Name>),
}

pub struct Queue(PathBuf);

impl Queue {
    pub fn of(connection_folder: &Path) -> Self {
        Self(connection_folder.join("queue"))
    }

    pub fn add(&self, event: &Waiting) -> Result<()> {
        let name = format!("{:013}-{:08x}.{EXTENSION}", event.at.millis(), rand::random::<u32>());
        event.save(&self.0.join(name))
    }

    /// The oldest first.
    pub fn files(&self) -> Vec<PathBuf> {
        let all = self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut files: Vec<_> = all.filter(|path| path.extension() == Some(EXTENSION.as_ref())).collect();
        files.sort();
        files
    }

    /// The events within the limit that can be read. The others are deleted.
    pub fn read(&self) -> Result<Vec<(PathBuf, Waiting)>> {
        let (files, mut events) = (self.files(), Vec::new());
        let excess = files.len().saturating_sub(MAX_EVENTS);
        for (index, file) in files.into_iter().enumerate() {
            let read = || serde_json::from_slice(&fs::read(&file).ok()?).ok();
            match (index >= excess).then(read).flatten() {
                Some(event) => events.push((file, event)),
                None => fs::remove_file(file)?,
            }
        }
        Ok(events)
    }

    pub fn clear(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.0)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }

    /// The right to deliver, for as long as the file is open.
    pub fn turn(&self) -> io::Result<File> {
        let file = self.lock_file("turn")?;
        file.lock().map(|()| file)
    }

    /// `None` when another process waits for the next turn, and so will deliver all that is here now. A server
    /// that hangs therefore holds up two processes at most.
    pub fn turn_unless_taken(&self) -> io::Result<Option<File>> {
        let next = self.lock_file("next")?;
        next.try_lock().is_ok().then(|| self.turn()).transpose()
    }

    fn lock_file(&self, name: &str) -> io::Result<File> {
        private_file::create_folder(&self.0)?;
        // On Windows, a lock can keep a file from being emptied.
        File::options().write(true).create(true).truncate(false).open(self.0.join(name))
    }
}

impl Waiting {
    pub fn save(&self, file: &Path) -> Result<()> {
        private_file::put(file, &serde_json::to_vec(self)?)
    }
}
