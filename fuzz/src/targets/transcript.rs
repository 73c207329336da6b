//! Each agent's transcripts. A file that is imported as it grows loses no request, and no tokens.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use rusqlite::Connection;
use wakeline_core::Record;
use wakeline_import::{Admission, Destination, Entry, Importer, Ledger, Survey, Tally};

use crate::facts::{self, CALLER, NOW};
use crate::input::{Input, seed};
use crate::{Target, samples};

pub static TARGET: Target = Target {
    name: "transcript",
    sources: &["import/src/agent"],
    seeds: || transcripts().iter().map(|text| seed(&[0, 128], [text])).chain(databases()).collect(),
    check: |mut input| input.pick(&[lines as fn(Input<'_>), database])(input),
    mebibytes: 32,
};

/// Runs of lines, each after its file's first.
pub fn transcripts() -> Vec<String> {
    let of_file = |(name, text): (&String, &serde_json::Value)| {
        let lines = samples::text(text).lines().filter(|_| name.ends_with(".jsonl"));
        let lines: Vec<_> = lines.map(|line| samples::shrunk(line) + "\n").collect();
        lines.chunks(10).map(|run| lines[0].clone() + &run.concat()).collect::<Vec<_>>()
    };
    let of_run = |run: serde_json::Value| {
        run["files"].as_object().unwrap().iter().flat_map(of_file).collect::<Vec<_>>()
    };
    samples::runs("transcripts").flat_map(of_run).collect()
}

fn databases() -> Vec<Vec<u8>> {
    let dump =
        samples::runs("transcripts").map(|run| run["files"][".local/share/opencode/opencode.db"].clone());
    let database = Connection::open_in_memory().unwrap();
    database.pragma_update(None, "foreign_keys", false).unwrap();
    dump.for_each(|sql| database.execute_batch(samples::text(&sql)).unwrap());
    let sql = "SELECT concat_ws(char(10), data, (SELECT group_concat(data, char(10)) FROM part WHERE message_id = m.id))
        FROM message m ORDER BY time_created";
    let mut query = database.prepare(sql).unwrap();
    let shrunk = |lines: String| lines.lines().map(samples::shrunk).collect::<Vec<_>>().join("\n");
    let messages: Vec<_> =
        query.query_map([], |row| row.get(0)).unwrap().map(|row| shrunk(row.unwrap())).collect();
    messages.chunks(3).map(|run| seed(&[1], run)).collect()
}

fn lines(mut input: Input<'_>) {
    let (share, text) = (input.size(), facts::marked(input.rest()));
    let (whole, staged) = (imported(&[&text]), imported(&[&text[..text.len() * share / 256], &text]));
    let usage = |entry: &Entry| match &entry.record {
        Record::Request(facts) => Some((facts.0.id, facts.0.bill.usage())),
        _ => None,
    };
    let staged: Vec<_> = staged.iter().filter_map(usage).collect();
    whole
        .iter()
        .filter_map(usage)
        .for_each(|request| assert!(staged.contains(&request), "{request:?} is lost"));
    facts::assert_sound(&admitted(whole));
}

/// OpenCode's. A part is a message on one line, and each of its own parts on another.
fn database(input: Input<'_>) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("opencode.db");
    let database = Connection::open(&file).unwrap();
    let tables = "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; BEGIN;
        CREATE TABLE session AS SELECT 's' id, NULL parent_id, '/a' directory, '1' version, 1798000000000 time_created;
        CREATE TABLE message (id TEXT, session_id DEFAULT 's', time_created, time_updated, data);
        CREATE TABLE part (id INTEGER PRIMARY KEY, message_id TEXT, data)";
    database.execute_batch(tables).unwrap();
    for (id, part) in (0_i64..64).zip(input.parts().map(facts::marked)) {
        for (index, line) in part.split(|byte| *byte == b'\n').take(64).enumerate() {
            let sql = match index {
                0 => "INSERT INTO message (id, time_created, time_updated, data) VALUES (?1, ?1, ?1, ?2)",
                _ => "INSERT INTO part (message_id, data) VALUES (?1, ?2)",
            };
            database.prepare_cached(sql).unwrap().execute((id, line)).unwrap();
        }
    }
    database.execute_batch("COMMIT").unwrap();
    facts::assert_sound(&admitted(import(&file, &mut Ledger::open(folder.path(), &CALLER.key, ""))));
}

/// Imports a file once for each text that it comes to hold.
pub fn imported(stages: &[&[u8]]) -> Vec<Entry> {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut ledger) = (folder.path().join("a.jsonl"), Ledger::open(folder.path(), &CALLER.key, ""));
    let import_stage = |text| {
        fs::write(&file, text).unwrap();
        import(&file, &mut ledger)
    };
    stages.iter().flat_map(import_stage).collect()
}

fn import(file: &Path, ledger: &mut Ledger) -> Vec<Entry> {
    let (importer, mut entries) =
        (Importer::new(CALLER.clone(), None, Box::new(|_| None)), Entries(Vec::new()));
    importer.run(Survey::of(&[file.into()]), ledger, &mut entries).unwrap();
    entries.0
}

pub fn admitted(entries: Vec<Entry>) -> Vec<Record> {
    let gate = Admission {
        caller: &CALLER,
        project_roots: None,
        retention: Duration::from_hours(400 * 24),
        now: NOW,
    };
    let passes = |entry: &Entry| gate.is_own(entry) && gate.admits(&entry.record, &mut Tally::default());
    entries.into_iter().filter(passes).map(|entry| gate.seal(entry.record)).collect()
}

struct Entries(Vec<Entry>);

impl Destination for Entries {
    type Error = io::Error;

    fn take(&mut self, entries: Vec<Entry>, _: &mut Tally) -> io::Result<()> {
        self.0.extend(entries);
        Ok(())
    }

    fn progress(&mut self, _: u64, _: u64) {}
}
