//! Daily counts of sessions in each band of scores.

use wakeline_analysis::distribution::ScoreCell;
use wakeline_analysis::tally::Tally;
use wakeline_core::Time;

use super::rollup::{Key, Rollup, Slice, Wanted, name};
use crate::db::{Tx, params};
use crate::{Result, Store};

const SCORES: Rollup<4, 2> =
    Rollup { table: "score_sums", keys: ["day", "team", "agent", "band"], sums: ["sessions", "tenths"] };
const NO_SCORE: i64 = -1;

/// One person's sessions are few, so they need no sums of their own.
const OF_OWNER: &str = "SELECT t.facts FROM sessions s CROSS JOIN tallies t
                        WHERE t.session_id = s.id AND s.owner_id = ?1 AND s.started_at >= ?2 AND s.started_at < ?3";

impl Store {
    pub fn scores(&self, slice: &Slice) -> Result<Vec<ScoreCell>> {
        let conditions = slice.conditions();
        let sql = SCORES.select("day, team, agent, band", &conditions.sql());
        let [from, before] = [slice.days.start, slice.days.end].map(Time::of_day);
        self.pool.read(|tx| {
            let mut cells = tx.query(&sql, &conditions.params, |row| {
                let [sessions, tenths] = SCORES.read(row)?.map(i64::unsigned_abs);
                let (team, agent, band) = (name(row, 3)?, name(row, 4)?, row.int(5)?.try_into().ok());
                Ok(ScoreCell { day: row.int(2)?, team, agent, band, sessions, tenths })
            })?;
            let sets = slice.scope.owner.map(|owner| params![owner, from, before]);
            let own = tx.query_each(OF_OWNER, sets, |row| Ok(ScoreCell::of(&row.facts(0)?)))?;
            let is = |wanted: &Wanted, name: &_| wanted.as_ref().is_none_or(|wanted| wanted == name);
            cells.extend(own.into_iter().filter(|cell| {
                let is_counted = cell.team.is_some() && cell.team == slice.scope.team;
                !is_counted && is(&slice.team, &cell.team) && is(&slice.agent, &cell.agent)
            }));
            Ok(cells)
        })
    }
}

pub fn count(tx: &mut Tx, changes: &[(&Tally, i64)]) -> Result<()> {
    let rows = changes.iter().map(|(tally, sign)| {
        let (place, ScoreCell { band, sessions, tenths, .. }) = (&tally.place, ScoreCell::of(tally));
        let band = Key::Int(band.map_or(NO_SCORE, i64::from));
        let key = [Key::Int(place.day), (&place.team).into(), (&place.agent).into(), band];
        (key, [sessions, tenths].map(u64::cast_signed), *sign)
    });
    SCORES.apply(tx, rows)
}
