//! How far each file has been imported. It holds no path, and is only a cache: without it, everything is read
//! again and the store stays as it is.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wakeline_core::{Fingerprint, OwnerKey};

/// Changes when the same transcripts would give other records, so that they are read again.
const READER_VERSION: u32 = 1;

pub struct Ledger {
    path: PathBuf,
    key: OwnerKey,
    cursors: HashMap<Fingerprint, Cursor>,
    is_saved: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cursor {
    /// Stands for the file's size and time of change.
    pub stamp: u64,
    pub is_transcript: bool,
    /// Everything before it is imported. In most files it counts bytes.
    pub position: u64,
    /// Stands for what came before the position, which a file that was replaced no longer has.
    pub check: Fingerprint,
}

impl Ledger {
    /// Each owner has their own for each `scope`, which names the database and all that decides what it takes.
    pub fn open(folder: &Path, key: &OwnerKey, scope: &str) -> Self {
        let path =
            folder.join(key.fingerprint(format!("ledger {READER_VERSION} {scope}").as_bytes()).to_string());
        let cursors = fs::read(&path).ok().and_then(|bytes| rmp_serde::from_slice(&bytes).ok());
        Self { path, key: key.clone(), cursors: cursors.unwrap_or_default(), is_saved: true }
    }

    pub fn forget(&mut self) {
        self.cursors.clear();
    }

    pub(crate) fn cursor(&self, file: &Path) -> Option<Cursor> {
        self.cursors.get(&self.name_of(file)).copied()
    }

    pub(crate) fn advance(&mut self, file: &Path, cursor: Cursor) {
        self.cursors.insert(self.name_of(file), cursor);
        self.is_saved = false;
    }

    /// Of two imports at once the last one's cursors stay, and the other's files are read once more.
    pub(crate) fn save(&mut self) -> io::Result<()> {
        let Some(folder) = self.path.parent().filter(|_| !self.is_saved) else { return Ok(()) };
        let write = || {
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&rmp_serde::to_vec(&self.cursors).map_err(io::Error::other)?)?;
            file.persist(&self.path).map_err(|failed| failed.error)
        };
        write()
            .map_err(|error| io::Error::other(format!("cannot write to {}: {error}", folder.display())))?;
        self.is_saved = true;
        Ok(())
    }

    fn name_of(&self, file: &Path) -> Fingerprint {
        self.key.fingerprint(file.as_os_str().as_encoded_bytes())
    }
}
