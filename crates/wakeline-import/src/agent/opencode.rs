//! OpenCode keeps all its sessions in one SQLite database. A position in it is a time of change.

mod message;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, Result, Row};
use wakeline_core::{Name, Time};
use wakeline_observe::Json;

use self::message::Message;
use super::Format;
use crate::journal::Journal;
use crate::ledger::Cursor;
use crate::survey::write_ahead_log;
use crate::tally::Skip;
use crate::thread::Thread;

pub static FORMAT: Format =
    Format { agent: "opencode", provider: "", catalog: "", sends_no_session_id: false, lines: None };

const MAX_NESTING: usize = 64;

struct Session {
    id: String,
    parent: Option<String>,
    folder: String,
    version: String,
    created_at: Time,
}

/// Gives the agent's name if the database is its own.
pub fn read(cursor: &mut Cursor, journal: &mut Journal<'_>) -> Result<Option<&'static str>> {
    let database = open(journal.path)?;
    // One snapshot, whatever the agent writes meanwhile.
    database.execute_batch("BEGIN")?;
    let tables: HashSet<String> = database
        .prepare("SELECT name FROM sqlite_schema")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_>>()?;
    if tables.contains("session_v2") {
        journal.unknown_type("session_v2");
    }
    if !["session", "message", "part"].iter().all(|table| tables.contains(*table)) {
        return Ok(tables.contains("session_v2").then_some(FORMAT.agent));
    }
    let sql = "SELECT id, parent_id, directory, version, time_created FROM session ORDER BY time_created, id";
    let session = |row: &Row<'_>| {
        Ok(Session {
            id: row.get(0)?,
            parent: row.get(1)?,
            folder: row.get(2)?,
            version: row.get(3)?,
            created_at: Time::from_millis(row.get(4)?),
        })
    };
    let sessions: Vec<_> = database.prepare(sql)?.query_map([], session)?.collect::<Result<_>>()?;
    let check = journal.key().fingerprint(sessions.first().map_or("", |first| &first.id).as_bytes());
    journal.resume_at = if check == cursor.check { cursor.position } else { 0 };

    let sql =
        "SELECT session_id, max(time_updated) FROM message WHERE time_updated >= ?1 GROUP BY session_id";
    let changed: HashMap<String, i64> = database
        .prepare(sql)?
        .query_map([journal.resume_at as i64], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<Result<_>>()?;
    let parents: HashMap<_, _> =
        sessions.iter().filter_map(|session| Some((&*session.id, session.parent.as_deref()?))).collect();
    for session in sessions.iter().filter(|session| changed.contains_key(&session.id)) {
        let root =
            std::iter::successors(Some(&*session.id), |id| parents.get(id).copied()).take(MAX_NESTING).last();
        let mut thread = Thread::new(&FORMAT, journal);
        thread.origin.external_session = root.and_then(Name::token);
        thread.origin.thread = session.parent.as_ref().and(Name::token(&session.id));
        thread.origin.agent_version = Name::token(&session.version);
        thread.prompt.enter(&session.folder);
        read_session(&database, session, &mut thread, journal)?;
        if journal.is_abandoned {
            break;
        }
    }
    // The last millisecond is read again, since more may yet be written in it.
    let latest = changed.values().max().map_or(journal.resume_at, |at| at.unsigned_abs());
    (cursor.position, cursor.check) = (latest, check);
    Ok(Some(FORMAT.agent))
}

/// With no log beside it the database is at rest, and is opened in a way that creates none.
fn open(path: &Path) -> Result<Connection> {
    let mode = if write_ahead_log(path).exists() { "mode=ro" } else { "immutable=1" };
    let uri =
        format!("file:{}?{mode}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

fn read_session(
    database: &Connection,
    session: &Session,
    thread: &mut Thread,
    journal: &mut Journal<'_>,
) -> Result<()> {
    let mut messages = database.prepare_cached(
        "SELECT time_updated, data, id FROM message WHERE session_id = ?1 ORDER BY time_created, id",
    )?;
    let mut parts_of = database.prepare_cached("SELECT data FROM part WHERE message_id = ?1 ORDER BY id")?;
    let mut rows = messages.query([&session.id])?;
    let bytes = |row: &Row<'_>, column| Ok(row.get_ref(column)?.as_bytes().unwrap_or_default().to_vec());
    while let Some(row) = rows.next()? {
        journal.position = row.get::<_, i64>(0).unwrap_or_default().unsigned_abs();
        let parts: Vec<_> =
            parts_of.query_map([row.get::<_, String>(2)?], |row| bytes(row, 0))?.collect::<Result<_>>()?;
        let (data, parts) = (bytes(row, 1)?, parts.iter().map(|part| Json::new(part)).collect::<Vec<_>>());
        let message =
            Message { data: Json::new(&data), parts: &parts, session_created_at: session.created_at };
        if message.read(thread, journal).is_none() {
            journal.skip(Skip::Corrupt);
        }
    }
    Ok(())
}
