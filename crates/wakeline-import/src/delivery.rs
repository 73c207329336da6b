//! Hands what the readers find to one destination, in the order of the files.

use std::io;
use std::path::Path;
use std::sync::mpsc::Receiver;

use crate::admission::Entry;
use crate::claims::Claims;
use crate::ledger::{Cursor, Ledger};
use crate::survey::File;
use crate::tally::Tally;

const BATCH_ENTRIES: usize = 4096;

pub trait Destination {
    type Error: From<io::Error>;

    /// Returns once the entries are safe. Those that it leaves out go in the tally.
    fn take(&mut self, entries: Vec<Entry>, tally: &mut Tally) -> Result<(), Self::Error>;

    /// How many bytes have been read, of how many.
    fn progress(&mut self, done: u64, total: u64);
}

/// From a reader.
pub enum Message {
    Entries(Vec<Entry>),
    /// Of one file. With no cursor, it is tried again next time.
    End {
        agent: Option<&'static str>,
        cursor: Option<Cursor>,
        tally: Tally,
    },
}

/// Entries that are not safe yet, and the files that end with them.
#[derive(Default)]
struct Batch<'a> {
    entries: Vec<Entry>,
    ended: Vec<(&'a Path, Cursor)>,
}

/// The `readers` take the `files` in turn.
pub fn deliver<D: Destination>(
    files: &[(File, Cursor)],
    readers: &[Receiver<Message>],
    ledger: &mut Ledger,
    destination: &mut D,
    tally: &mut Tally,
) -> Result<(), D::Error> {
    let (mut done, total) = (0, files.iter().map(|(file, _)| file.bytes).sum());
    let (mut claims, mut batch) = (Claims::default(), Batch::default());
    for ((file, _), reader) in files.iter().zip(readers.iter().cycle()) {
        loop {
            match reader.recv().map_err(io::Error::other)? {
                Message::Entries(entries) => {
                    batch.entries.extend(entries.into_iter().filter(|entry| claims.admits(entry, tally)))
                }
                Message::End { agent, cursor, tally: of_file } => {
                    if let Some(agent) = agent {
                        *tally.transcripts.entry(agent).or_default() += 1;
                    }
                    tally.add_skips(of_file);
                    batch.ended.extend(cursor.map(|cursor| (&*file.path, cursor)));
                    break;
                }
            }
            if batch.entries.len() >= BATCH_ENTRIES {
                std::mem::take(&mut batch).commit(destination, ledger, tally)?;
            }
        }
        done += file.bytes;
        destination.progress(done, total);
    }
    batch.commit(destination, ledger, tally)
}

impl Batch<'_> {
    /// A file's cursor moves only once all of its entries are safe.
    fn commit<D: Destination>(
        self,
        destination: &mut D,
        ledger: &mut Ledger,
        tally: &mut Tally,
    ) -> Result<(), D::Error> {
        if !self.entries.is_empty() {
            destination.take(self.entries, tally)?;
        }
        self.ended.into_iter().for_each(|(path, cursor)| ledger.advance(path, cursor));
        Ok(())
    }
}
