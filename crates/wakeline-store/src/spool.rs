//! The local files that records pass through on their way to the database.
//!
//! A process appends to one `.open` segment, which it keeps locked, and renames it `.sealed` when it is done.
//! Any process may store a sealed segment, or an open one whose lock died with its writer, and then deletes it.

mod frames;

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Condvar, Mutex};
use wakeline_core::Record;

use crate::{Error, Result, Store};

/// The record format is in the name, so that an older process leaves a newer one's segments alone.
const OPEN: &str = "v1-open";
const SEALED: &str = "v1-sealed";
/// A segment is one transaction, and is held in memory while it is stored.
const SEGMENT_BYTES: u64 = 1 << 20;

pub struct Spool {
    folder: PathBuf,
    /// Makes this process's segment names unique, and sorts them after those of earlier processes.
    prefix: String,
    buffer: Mutex<Vec<u8>>,
    filled: Condvar,
    closed: AtomicBool,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    segments_begun: u64,
    open: Option<Segment>,
}

struct Segment {
    path: PathBuf,
    file: File,
    length: u64,
}

impl Spool {
    /// `prefix` must be unique to this process.
    pub fn open(folder: PathBuf, prefix: String) -> Result<Self> {
        fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
        Ok(Self {
            folder,
            prefix,
            buffer: Mutex::default(),
            filled: Condvar::new(),
            closed: false.into(),
            writer: Mutex::default(),
        })
    }

    /// Never waits for the disk. The record is safe from a crash after the next [`flush`](Self::flush).
    pub fn push(&self, record: &Record) {
        let mut buffer = self.buffer.lock();
        let was_empty = buffer.is_empty();
        frames::append(&mut buffer, record);
        if was_empty {
            self.filled.notify_all();
        }
    }

    /// Waits until there is something to flush. False once the spool is closed.
    pub fn wait(&self) -> bool {
        let is_open = || !self.closed.load(Ordering::SeqCst);
        self.filled.wait_while(&mut self.buffer.lock(), |buffer| buffer.is_empty() && is_open());
        is_open()
    }

    /// Ends all waiting. Records can still be pushed and drained.
    pub fn close(&self) {
        let _buffer = self.buffer.lock();
        self.closed.store(true, Ordering::SeqCst);
        self.filled.notify_all();
    }

    /// Writes out what was pushed. When that fails, the records stay in memory for the next try.
    pub fn flush(&self) -> Result<()> {
        let mut writer = self.writer.lock();
        let mut bytes = std::mem::take(&mut *self.buffer.lock());
        if bytes.is_empty() {
            return Ok(());
        }
        if let Err(cause) = self.append(&mut writer, &bytes) {
            let mut buffer = self.buffer.lock();
            bytes.append(&mut buffer);
            *buffer = bytes;
            return Err(Error::at(&self.folder)(cause));
        }
        if writer.open.as_ref().is_some_and(|segment| segment.length >= SEGMENT_BYTES) {
            writer.seal()
        } else {
            Ok(())
        }
    }

    /// Stores all that was pushed here, and all that other processes have finished with.
    pub fn drain(&self, store: &Store) -> Result<()> {
        // What is waiting goes first: while the database is away, there is no point in starting more files.
        self.store_segments(store)?;
        self.flush()?;
        self.writer.lock().seal()?;
        self.store_segments(store)
    }

    fn append(&self, writer: &mut Writer, bytes: &[u8]) -> io::Result<()> {
        let segment = match &mut writer.open {
            Some(segment) => segment,
            none => none.insert(self.begin_segment(&mut writer.segments_begun)?),
        };
        // Half a record would hide those written after it.
        segment.file.write_all(bytes).inspect_err(|_| _ = segment.file.set_len(segment.length))?;
        segment.length += bytes.len() as u64;
        Ok(())
    }

    fn begin_segment(&self, count: &mut u64) -> io::Result<Segment> {
        loop {
            *count += 1;
            let path = self.folder.join(format!("{}-{count:010}.{OPEN}", self.prefix));
            let file = File::options().append(true).create_new(true).open(&path)?;
            file.lock()?;
            // Until it was locked, another process could take it for abandoned and delete it.
            if path.try_exists()? {
                return Ok(Segment { path, file, length: 0 });
            }
        }
    }

    fn store_segments(&self, store: &Store) -> Result<()> {
        let listed =
            fs::read_dir(&self.folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listed.map_err(Error::at(&self.folder))?;
        paths.sort();
        for path in paths {
            if let Some((_lock, bytes)) = claim(&path).map_err(Error::at(&path))? {
                self.store_segment(store, &path, &bytes)?;
            }
        }
        Ok(())
    }

    fn store_segment(&self, store: &Store, path: &Path, bytes: &[u8]) -> Result<()> {
        let (records, mut set_aside) = frames::read(bytes);
        for position in store.ingest(&records)? {
            frames::append(&mut set_aside, &records[position]);
        }
        if !set_aside.is_empty() {
            let folder = self.folder.join("set-aside");
            let target = folder.join(path.with_extension(SEALED).file_name().unwrap_or_default());
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(&target, set_aside))
                .map_err(Error::at(&target))?;
            tracing::error!(
                "records that could not be stored were set aside in the spool's `set-aside` folder"
            );
        }
        fs::remove_file(path).map_err(Error::at(path))
    }
}

impl Writer {
    fn seal(&mut self) -> Result<()> {
        let Some(Segment { path, file, .. }) = self.open.take() else { return Ok(()) };
        // Closing is not enough: a child process that is just starting shares the lock.
        fs::rename(&path, path.with_extension(SEALED)).and(file.unlock()).map_err(Error::at(path))
    }
}

/// Locks and reads a segment, unless it is being written or has just been stored by another process.
fn claim(path: &Path) -> io::Result<Option<(File, Vec<u8>)>> {
    let extension = path.extension().unwrap_or_default();
    if extension != OPEN && extension != SEALED {
        return Ok(None);
    }
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    match file.try_lock() {
        Err(TryLockError::WouldBlock) if extension == OPEN => return Ok(None),
        // Another process is storing it. Waiting means that its records are there when the caller reads.
        Err(TryLockError::WouldBlock) => file.lock()?,
        locked => locked?,
    }
    let mut bytes = Vec::new();
    Ok(path.try_exists()?.then(|| file.read_to_end(&mut bytes)).transpose()?.map(|_| (file, bytes)))
}
