//! Reads files on several threads, and hands their entries to one destination in the order of the files.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};

use parking_lot::Mutex;
use wakeline_core::{Caller, Machine, Name};

use crate::admission::Entry;
use crate::claims::Claims;
use crate::journal::Journal;
use crate::ledger::{Cursor, Ledger};
use crate::survey::{self, File, Survey};
use crate::tally::{Skip, Tally};
use crate::transcript;

/// More would only wait for the database.
const MAX_READERS: usize = 4;
/// Shared among the readers. It is enough for them to read the next batch while one is stored.
const QUEUED_CHUNKS: usize = 224;
const BATCH_ENTRIES: usize = 8192;

/// What a transcript says of where its agent worked.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Place {
    Folder(String),
    /// The URL of a git remote.
    Remote(String),
}

type FindProject = dyn Fn(&Place) -> Option<Name> + Send + Sync;

pub struct Importer {
    pub(crate) caller: Caller,
    pub(crate) machine: Option<Machine>,
    find_project: Box<FindProject>,
    projects: Mutex<HashMap<Place, Option<Name>>>,
}

pub trait Destination {
    type Error: From<io::Error>;

    /// Returns once the entries are safe. Those that it leaves out go in the tally.
    fn take(&mut self, entries: Vec<Entry>, tally: &mut Tally) -> Result<(), Self::Error>;

    /// How many bytes have been read, of how many.
    fn progress(&mut self, done: u64, total: u64);
}

enum Message {
    Entries(Vec<Entry>),
    /// With no cursor, the file is tried again next time.
    End {
        agent: Option<&'static str>,
        cursor: Option<Cursor>,
        tally: Tally,
    },
}

impl Importer {
    pub fn new(caller: Caller, machine: Option<Machine>, find_project: Box<FindProject>) -> Self {
        Self { caller, machine, find_project, projects: Mutex::default() }
    }

    pub fn run<D: Destination>(
        &self,
        survey: Survey,
        ledger: &mut Ledger,
        destination: &mut D,
    ) -> Result<Tally, D::Error> {
        let (Survey { files, mut tally }, mut changed) = (survey, Vec::new());
        for file in files {
            match ledger.cursor(&file.path) {
                Some(cursor) if cursor.stamp == file.stamp => {
                    tally.unchanged_transcripts += u64::from(cursor.is_transcript)
                }
                cursor => changed.push((file, cursor.unwrap_or_default())),
            }
        }
        survey::oldest_first(&mut changed);
        let readers =
            std::thread::available_parallelism().map_or(1, usize::from).min(MAX_READERS).min(changed.len());
        let delivered = std::thread::scope(|scope| {
            let start = |first: usize| {
                let ((sender, receiver), files) =
                    (mpsc::sync_channel(QUEUED_CHUNKS / readers), &changed[first..]);
                scope.spawn(move || self.read(files.iter().step_by(readers), &sender));
                receiver
            };
            deliver(&changed, &(0..readers).map(start).collect::<Vec<_>>(), ledger, destination, &mut tally)
        });
        let saved = ledger.save();
        delivered?;
        Ok(saved.map(|()| tally)?)
    }

    pub(crate) fn project(&self, place: Place) -> Option<Name> {
        self.projects.lock().entry(place).or_insert_with_key(&self.find_project).clone()
    }

    fn read<'a>(&self, files: impl Iterator<Item = &'a (File, Cursor)>, sender: &SyncSender<Message>) {
        let (mut buffer, send) = (Vec::new(), |entries| sender.send(Message::Entries(entries)).is_ok());
        for (file, cursor) in files {
            let (mut journal, mut cursor) = (Journal::new(self, &file.path, &send), *cursor);
            let read = transcript::read(&mut cursor, &mut buffer, &mut journal);
            journal.flush();
            let (mut tally, agent) = (journal.tally, read.as_ref().ok().copied().flatten());
            match &read {
                Ok(Some(_)) => {}
                Ok(None) => {
                    tally = Tally::default();
                    tally.skip(Skip::NotATranscript, 1, || None);
                }
                Err(error) => {
                    tally.skip(Skip::Unreadable, 1, || Some(format!("{}: {error}", file.path.display())))
                }
            }
            let cursor = read.is_ok().then_some(Cursor {
                stamp: file.stamp,
                is_transcript: agent.is_some(),
                ..cursor
            });
            if sender.send(Message::End { agent, cursor, tally }).is_err() {
                return;
            }
        }
    }
}

/// A file's cursor moves only once all of its entries are safe.
fn deliver<D: Destination>(
    files: &[(File, Cursor)],
    readers: &[Receiver<Message>],
    ledger: &mut Ledger,
    destination: &mut D,
    tally: &mut Tally,
) -> Result<(), D::Error> {
    let (mut done, total) = (0, files.iter().map(|(file, _)| file.bytes).sum());
    let (mut claims, mut batch, mut ended) = (Claims::default(), Vec::new(), Vec::<(&Path, Cursor)>::new());
    let mut commit =
        |destination: &mut D, batch: Vec<Entry>, ended: &mut Vec<(&Path, Cursor)>, tally: &mut Tally| {
            if !batch.is_empty() {
                destination.take(batch, tally)?;
            }
            ended.drain(..).for_each(|(path, cursor)| ledger.advance(path, cursor));
            Ok::<_, D::Error>(())
        };
    for ((file, _), reader) in files.iter().zip(readers.iter().cycle()) {
        loop {
            match reader.recv().map_err(io::Error::other)? {
                Message::Entries(entries) => {
                    batch.extend(entries.into_iter().filter(|entry| claims.admits(entry, tally)))
                }
                Message::End { agent, cursor, tally: of_file } => {
                    agent.into_iter().for_each(|agent| *tally.transcripts.entry(agent).or_default() += 1);
                    tally.add_skips(of_file);
                    ended.extend(cursor.map(|cursor| (&*file.path, cursor)));
                    break;
                }
            }
            if batch.len() >= BATCH_ENTRIES {
                commit(destination, std::mem::take(&mut batch), &mut ended, tally)?;
            }
        }
        done += file.bytes;
        destination.progress(done, total);
    }
    commit(destination, batch, &mut ended, tally)
}
