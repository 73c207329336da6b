//! Recognises one file by its content, and takes its reader through it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use wakeline_core::{Fingerprint, OwnerKey};
use wakeline_observe::Json;

use crate::agent::{self, Reader, gemini_cli, opencode};
use crate::journal::Journal;
use crate::ledger::Cursor;
use crate::lines::{self, BOM, MAX_LINE_BYTES};
use crate::tally::Skip;

/// A file whose first lines are no agent's is no transcript.
const LINES_TO_RECOGNISE: u64 = 32;
const SAMPLE_BYTES: u64 = 1024;

/// Gives the agent, if the file is a transcript, and moves `cursor` past what was read.
pub fn read(
    cursor: &mut Cursor,
    buffer: &mut Vec<u8>,
    journal: &mut Journal<'_>,
) -> io::Result<Option<&'static str>> {
    let mut file = File::open(journal.path)?;
    let head = sample(&mut file, 0, SAMPLE_BYTES)?;
    if head.starts_with(b"SQLite format 3\0") {
        return opencode::read(cursor, journal).map_err(io::Error::other);
    }
    if gemini_cli::is_document(Json::new(head.strip_prefix(BOM).unwrap_or(&head))) {
        // It is written anew after each change, so all of it is passed on again.
        match file.metadata()?.len() {
            bytes if bytes > MAX_LINE_BYTES as u64 => journal.skip(Skip::Oversized),
            bytes => {
                let text = sample(&mut file, 0, bytes)?;
                gemini_cli::read_document(Json::new(text.strip_prefix(BOM).unwrap_or(&text)), journal);
            }
        }
        return Ok(Some(gemini_cli::FORMAT.agent));
    }
    if !head.contains(&b'{') && !head.contains(&b'"') && head.iter().any(|byte| *byte != 0) {
        return Ok(None);
    }
    let key = journal.key();
    if cursor.position > 0 && check(&mut file, cursor.position, key)? == cursor.check {
        journal.resume_at = cursor.position;
    }
    file.rewind()?;
    let (agent, position) = read_lines(&mut file, buffer, journal)?;
    cursor.position = if agent.is_some() { position } else { 0 };
    cursor.check = check(&mut file, cursor.position, key)?;
    Ok(agent)
}

fn read_lines(
    file: &mut File,
    buffer: &mut Vec<u8>,
    journal: &mut Journal<'_>,
) -> io::Result<(Option<&'static str>, u64)> {
    let (mut found, mut unfinished) = (None::<(&str, Box<dyn Reader>)>, None);
    let end = lines::each(file, buffer, |line| {
        (journal.position, journal.line) = (line.offset, journal.line + 1);
        match line.text.map(Json::new) {
            Some(json) if json.raw().is_empty() => {}
            // No part of an object is a whole one, so a last line that is whole only lacks its newline.
            json if !line.has_newline && json.is_none_or(|json| json.try_fields([]).is_err()) => {
                journal.skip(if json.is_some() { Skip::Unfinished } else { Skip::Oversized });
                unfinished = Some(line.offset);
            }
            None => journal.skip(Skip::Oversized),
            Some(json) => {
                if found.is_none() {
                    found = agent::reader_of(json, journal);
                }
                if found.as_mut().and_then(|(_, reader)| reader.line(json, journal)).is_none() {
                    let is_foreign = found.is_none() && json.whole_fields([]).is_some();
                    journal.skip(if is_foreign { Skip::UnknownType } else { Skip::Corrupt });
                }
            }
        }
        !journal.is_abandoned && (found.is_some() || journal.line < LINES_TO_RECOGNISE)
    })?;
    let Some((agent, mut reader)) = found else { return Ok((None, 0)) };
    reader.end(journal);
    Ok((Some(agent), unfinished.unwrap_or(end)))
}

/// Stands for the first `position` bytes, by how they begin and end.
fn check(file: &mut File, position: u64, key: &OwnerKey) -> io::Result<Fingerprint> {
    let bytes = position.min(SAMPLE_BYTES);
    Ok(key.fingerprint(&[sample(file, 0, bytes)?, sample(file, position - bytes, bytes)?].concat()))
}

fn sample(file: &mut File, offset: u64, bytes: u64) -> io::Result<Vec<u8>> {
    let mut sample = Vec::with_capacity(bytes as usize);
    file.seek(SeekFrom::Start(offset))?;
    file.take(bytes).read_to_end(&mut sample)?;
    Ok(sample)
}
