//! The local files that records pass through on their way to the database.
//!
//! A process appends to one `.open` segment, which it keeps locked, and renames it `.sealed` when it is done.
//! Any process may store a sealed segment, or an open one whose lock died with its writer, and then deletes it.

mod backlog;
mod frames;
mod segments;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use wakeline_core::Record;

use self::backlog::Backlog;
pub use self::backlog::{SpoolLimit, SpoolStatus, WhenFull};
use self::segments::{Claim, SEGMENT_BYTES, Writer};
use crate::trouble::contained;
use crate::{Error, Result, Store};

/// How long [`Spool::drain`] waits for a segment that another process is storing. That one may be frozen.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Spool {
    folder: PathBuf,
    backlog: Mutex<Backlog>,
    filled: Condvar,
    closed: AtomicBool,
    /// The backlog's own, for requests to read without its lock.
    is_full: AtomicBool,
    writer: Mutex<Writer>,
}

impl Spool {
    /// `prefix` must be unique to this process.
    pub fn open(folder: PathBuf, prefix: String) -> Result<Self> {
        Self::bounded(folder, prefix, SpoolLimit::default())
    }

    pub fn bounded(folder: PathBuf, prefix: String, limit: SpoolLimit) -> Result<Self> {
        fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
        let (filled, closed, is_full) = Default::default();
        let (backlog, writer) = (Backlog::new(limit).into(), Writer::new(folder.clone(), prefix).into());
        let spool = Self { folder, backlog, filled, closed, is_full, writer };
        spool.measure().map(|()| spool)
    }

    /// Never waits for the disk. The record is safe from a crash after the next [`flush`](Self::flush).
    /// A full spool that refuses still takes it: its request was let in before.
    pub fn push(&self, record: &Record) {
        self.change(|backlog| match backlog.drops() {
            true => backlog.dropped += 1,
            false => self.add(backlog, record),
        });
    }

    /// Writes out all of `records`, or fails. It is for senders that can try again, so it drops nothing.
    pub fn put(&self, records: &[Record]) -> Result<()> {
        if self.is_full() {
            return Err(Error::SpoolFull);
        }
        records.iter().for_each(|record| self.change(|backlog| self.add(backlog, record)));
        self.flush().map(drop).or(Err(Error::SpoolFull))
    }

    pub fn is_full(&self) -> bool {
        self.is_full.load(Ordering::Relaxed)
    }

    /// Touches neither the disk nor the database.
    pub fn status(&self) -> SpoolStatus {
        self.backlog.lock().status()
    }

    /// Reads what the folder holds, which other processes change too.
    pub fn measure(&self) -> Result<()> {
        let written = self.backlog.lock().written;
        let found = segments::measure(&self.folder).map_err(Error::at(&self.folder))?;
        self.change(|backlog| backlog.measured(found, written));
        Ok(())
    }

    /// Waits until there is something to flush. False once the spool is closed.
    pub fn wait(&self) -> bool {
        let is_open = || !self.closed.load(Ordering::SeqCst);
        self.filled.wait_while(&mut self.backlog.lock(), |backlog| backlog.buffer.is_empty() && is_open());
        is_open()
    }

    /// Ends all waiting. Records can still be pushed and drained.
    pub fn close(&self) {
        let _backlog = self.backlog.lock();
        self.closed.store(true, Ordering::SeqCst);
        self.filled.notify_all();
    }

    /// Writes out what was pushed, and says whether there was any. When that fails, the records stay in memory for the
    /// next try.
    pub fn flush(&self) -> Result<bool> {
        let mut writer = self.writer.lock();
        self.hand_on(|frames| writer.append(frames).map(|()| frames.len()).map_err(Error::at(&self.folder)))
    }

    /// Stores all that was pushed here, and all that other processes have finished with. It also waits for what
    /// they are storing, so that it is there when the caller reads.
    pub fn drain(&self, store: &Store) -> Result<()> {
        let (busy, started) = (self.forward(store)?, Instant::now());
        for path in busy {
            while !self.store_segment(store, &path)? {
                if started.elapsed() > PATIENCE {
                    return Err(Error::at(path)(ErrorKind::ResourceBusy.into()));
                }
                std::thread::sleep(Duration::from_millis(2));
            }
        }
        self.measure()
    }

    /// As [`drain`](Self::drain), but gives the segments that others are storing, and neither waits nor measures.
    pub fn forward(&self, store: &Store) -> Result<Vec<PathBuf>> {
        // What is waiting goes first: while the database is away, there is no point in starting more files.
        match self.store_segments(store) {
            Ok(_) | Err(Error::File { .. }) => {}
            away => return away,
        }
        if self.flush().is_err() {
            // With the disk full, records can still go straight to the database.
            let path = self.writer.lock().next_path();
            self.hand_on(|frames| self.store_frames(store, &path, frames).map(|()| 0))?;
        }
        self.writer.lock().seal().map_err(Error::at(&self.folder))?;
        self.store_segments(store)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Backlog) -> T) -> T {
        let mut backlog = self.backlog.lock();
        let result = change(&mut backlog);
        self.is_full.store(backlog.judge(), Ordering::Relaxed);
        result
    }

    fn add(&self, backlog: &mut Backlog, record: &Record) {
        if backlog.buffer.is_empty() {
            backlog.buffered_since.get_or_insert_with(Instant::now);
            self.filled.notify_all();
        }
        frames::append(&mut backlog.buffer, record);
    }

    /// Gives `sink` the buffer, a segment's worth at a time, and puts back what it fails to take. `sink` says how
    /// many bytes it added to the disk.
    fn hand_on(&self, mut sink: impl FnMut(&[u8]) -> Result<usize>) -> Result<bool> {
        let (mut bytes, taken_at) = (self.change(Backlog::take), Instant::now());
        let (mut done, mut result) = (0, Ok(()));
        while done < bytes.len() && result.is_ok() {
            let frames = frames::first(&bytes[done..], SEGMENT_BYTES);
            result = contained(|| sink(frames)).map(|written| {
                self.change(|backlog| backlog.handed_on(frames.len(), written, taken_at));
                done += frames.len();
            });
        }
        if result.is_err() {
            bytes.drain(..done);
            self.change(|backlog| backlog.put_back(bytes));
            self.filled.notify_all();
        }
        result.map(|()| done > 0)
    }

    /// A file that cannot be read holds up no other.
    fn store_segments(&self, store: &Store) -> Result<Vec<PathBuf>> {
        let (mut busy, mut fault) = (Vec::new(), None);
        for path in segments::list(&self.folder).map_err(Error::at(&self.folder))? {
            match self.store_segment(store, &path) {
                Err(error @ Error::File { .. }) => fault = fault.or(Some(error)),
                is_done => busy.extend((!is_done?).then_some(path)),
            }
        }
        fault.map_or(Ok(busy), Err)
    }

    /// False while another process is storing it.
    fn store_segment(&self, store: &Store, path: &Path) -> Result<bool> {
        let claim = segments::claim(path).map_err(Error::at(path))?;
        if let Claim::Taken(_lock, bytes) = &claim {
            self.store_frames(store, path, bytes)?;
            fs::remove_file(path).map_err(Error::at(path))?;
            self.change(|backlog| backlog.stored(bytes.len()));
        }
        Ok(!matches!(claim, Claim::Busy))
    }

    fn store_frames(&self, store: &Store, path: &Path, bytes: &[u8]) -> Result<()> {
        let (records, mut unusable) =
            contained(|| Ok(frames::read(bytes))).unwrap_or_else(|_| (Vec::new(), vec![bytes.into()]));
        let rejected = store.ingest(&records)?;
        let count = unusable.len() + rejected.len();
        for position in rejected {
            frames::append(unusable.push_mut(Vec::new()), &records[position]);
        }
        if count > 0 {
            segments::set_aside(path, &unusable.concat()).map_err(Error::at(&self.folder))?;
            self.change(|backlog| backlog.set_aside += count as u64);
            tracing::error!(
                "records that could not be stored were set aside in the spool's `set-aside` folder"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_on_the_way_to_the_disk_loses_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let spool = Spool::open(folder.path().into(), "test".into()).unwrap();
        let record = Record::Request(Box::default());
        spool.push(&record);
        assert!(spool.hand_on(|_| panic!()).is_err() && spool.flush().unwrap());
        let segment = fs::read(&segments::list(folder.path()).unwrap()[0]).unwrap();
        assert_eq!((frames::read(&segment).0, spool.status().bytes_in_memory), (vec![record], 0));
    }
}
