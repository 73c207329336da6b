//! Keeps the sums of savings, versions and scores equal to those over each session's latest report. Every change
//! takes out the session's stored tally and puts in its new one, in the transaction that caused it.

mod rollup;
mod savings;
mod scores;
mod versions;

use std::collections::HashMap;

use wakeline_analysis::session::Session;
use wakeline_analysis::tally::{Place, Tally};
use wakeline_core::SessionId;

pub use self::rollup::{Slice, Wanted};
pub use self::savings::{FoundIn, SAVINGS, SavingsFilter};
use crate::db::{Tx, packed, params};
use crate::{Result, bulk, reports, sessions};

/// Counts new reports. `replaced` are those of their sessions that had one before.
pub fn put(tx: &mut Tx, new: &[(SessionId, Tally)], replaced: &[SessionId]) -> Result<()> {
    let sets = || replaced.iter().map(|id| params![*id]);
    let old: Vec<Tally> =
        tx.query_each("DELETE FROM tallies WHERE session_id = ?1 RETURNING facts", sets(), |row| {
            row.facts(0)
        })?;
    tx.execute_each("DELETE FROM session_findings WHERE session_id = ?1", sets())?;
    let rows = new.iter().map(|(id, tally)| Ok(params![*id, packed(tally)?]));
    bulk::insert(tx, "tallies (session_id, facts)", "", rows.collect::<Result<Vec<_>>>()?)?;
    savings::list(tx, new)?;

    let changes = old.iter().map(|tally| (tally, -1)).chain(new.iter().map(|(_, tally)| (tally, 1)));
    let changes: Vec<_> = changes.collect();
    savings::count(tx, &changes)?;
    versions::count(tx, &changes)?;
    scores::count(tx, &changes)
}

/// Moves the tallies of sessions that now have another day, team, project or agent.
pub fn follow<'a>(tx: &mut Tx, sessions: impl IntoIterator<Item = &'a Session>) -> Result<()> {
    let mut places: HashMap<_, _> = sessions.into_iter().map(|one| (one.id, Place::of(one))).collect();
    let sql = "SELECT session_id, facts FROM tallies WHERE session_id = ?1";
    let stored = tx.query_each(sql, places.keys().map(|id| params![*id]), |row| {
        Ok((row.id(0, SessionId::from_bytes)?, row.facts::<Tally>(1)?))
    })?;
    let moved = stored.into_iter().filter_map(|(id, tally)| {
        let place = places.remove(&id).filter(|place| *place != tally.place)?;
        Some((id, Tally { place, ..tally }))
    });
    let moved: Vec<_> = moved.collect();
    put(tx, &moved, &Vec::from_iter(moved.iter().map(|(id, _)| *id)))
}

/// Counts sessions again, after some of their reports were deleted.
pub fn recount(tx: &mut Tx, ids: &[SessionId]) -> Result<()> {
    let latest = reports::latest(tx, ids.iter().copied())?;
    let left: Vec<_> = sessions::find(tx, latest.keys().copied())?
        .iter()
        .filter_map(|one| Some((one.session.id, Tally::of(&one.session, latest.get(&one.session.id)?))))
        .collect();
    put(tx, &left, ids)
}
