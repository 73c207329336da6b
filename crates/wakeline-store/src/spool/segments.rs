//! The spool's files.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The record format is in the name, so that an older process leaves a newer one's segments alone.
const OPEN: &str = "v1-open";
const SEALED: &str = "v1-sealed";
const SET_ASIDE: &str = "set-aside";
/// A segment is one transaction, and is held in memory while it is stored. It is sealed once it has this many.
pub const SEGMENT_BYTES: usize = 1 << 20;

pub struct Writer {
    folder: PathBuf,
    /// Makes this process's segment names unique, and sorts them after those of earlier processes.
    prefix: String,
    named: u64,
    open: Option<Segment>,
}

struct Segment {
    path: PathBuf,
    file: File,
    length: usize,
}

pub enum Claim {
    /// Its lock and its bytes.
    Taken(File, Vec<u8>),
    /// Another process is storing it.
    Busy,
    /// It is being written, or has just been stored.
    Nothing,
}

pub struct Measure {
    pub bytes: u64,
    pub oldest: Option<SystemTime>,
}

impl Writer {
    pub fn new(folder: PathBuf, prefix: String) -> Self {
        Self { folder, prefix, named: 0, open: None }
    }

    pub fn append(&mut self, frames: &[u8]) -> io::Result<()> {
        let mut segment = self.open.take().map_or_else(|| self.begin(), Ok)?;
        if let Err(error) = segment.file.write_all(frames) {
            // Half a record would hide those written after it.
            self.open = segment.file.set_len(segment.length as u64).is_ok().then_some(segment);
            return Err(error);
        }
        segment.length += frames.len();
        if self.open.insert(segment).length >= SEGMENT_BYTES { self.seal() } else { Ok(()) }
    }

    pub fn seal(&mut self) -> io::Result<()> {
        let Some(Segment { path, file, .. }) = self.open.take() else { return Ok(()) };
        // Closing is not enough: a child process that is just starting shares the lock.
        fs::rename(&path, path.with_extension(SEALED)).and(file.unlock())
    }

    pub fn next_path(&mut self) -> PathBuf {
        self.named += 1;
        self.folder.join(format!("{}-{:010}.{OPEN}", self.prefix, self.named))
    }

    fn begin(&mut self) -> io::Result<Segment> {
        fs::create_dir_all(&self.folder)?;
        loop {
            let path = self.next_path();
            // Windows locks no file that is open only for appending.
            let file = File::options().read(true).append(true).create_new(true).open(&path)?;
            // Until it is locked, another process can take it for abandoned and delete it.
            match file.try_lock() {
                Err(TryLockError::Error(error)) => return Err(error),
                Ok(()) if path.try_exists()? => return Ok(Segment { path, file, length: 0 }),
                _ => {}
            }
        }
    }
}

/// The earliest first.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == OPEN || extension == SEALED));
    paths.sort();
    Ok(paths)
}

pub fn measure(folder: &Path) -> io::Result<Measure> {
    // A segment may be renamed or deleted meanwhile.
    let files = |folder| list(folder).map(|paths| paths.into_iter().filter_map(|path| path.metadata().ok()));
    let (set_aside, mut oldest) = (folder.join(SET_ASIDE), None::<SystemTime>);
    let mut bytes = files(&set_aside)?.map(|file| file.len()).sum();
    for file in files(folder)?.filter(|file| file.len() > 0) {
        bytes += file.len();
        oldest = oldest.into_iter().chain(file.created().or(file.modified())).min();
    }
    Ok(Measure { bytes, oldest })
}

pub fn claim(path: &Path) -> io::Result<Claim> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Claim::Nothing),
        opened => opened?,
    };
    match file.try_lock() {
        Err(TryLockError::WouldBlock) if path.extension() == Some(SEALED.as_ref()) => Ok(Claim::Busy),
        Err(TryLockError::Error(error)) => Err(error),
        Ok(()) if path.try_exists()? => {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| Claim::Taken(file, bytes))
        }
        _ => Ok(Claim::Nothing),
    }
}

/// Keeps `frames` under the name of the segment that they came from.
pub fn set_aside(segment: &Path, frames: &[u8]) -> io::Result<()> {
    let folder = segment.with_file_name(SET_ASIDE);
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(segment.with_extension(SEALED).file_name().unwrap_or_default()), frames)
}
