//! Reads the files that have changed, on several threads.

use std::sync::mpsc::{self, SyncSender};

use wakeline_core::{Caller, Machine};

use crate::delivery::{Destination, Message, deliver};
use crate::journal::Journal;
use crate::ledger::{Cursor, Ledger};
use crate::survey::{self, File, Survey};
use crate::tally::{Skip, Tally};
use crate::transcript;
use crate::workstation::{FindProject, Workstation};

/// More would only wait for the database.
const MAX_READERS: usize = 4;
/// Shared among the readers. It is enough for them to read the next batch while one is stored.
const QUEUED_CHUNKS: usize = 224;

pub struct Importer(Workstation);

impl Importer {
    pub fn new(caller: Caller, machine: Option<Machine>, find_project: Box<FindProject>) -> Self {
        Self(Workstation::new(caller, machine, find_project))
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

    fn read<'a>(&self, files: impl Iterator<Item = &'a (File, Cursor)>, sender: &SyncSender<Message>) {
        let (mut buffer, send) = (Vec::new(), |entries| sender.send(Message::Entries(entries)).is_ok());
        for (file, cursor) in files {
            let (mut journal, mut cursor) = (Journal::new(&self.0, &file.path, &send), *cursor);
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
