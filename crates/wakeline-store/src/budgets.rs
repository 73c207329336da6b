//! Finds the thresholds that are reached now. It reads sums and running sessions only, so history changes neither
//! its cost nor its result.

pub mod alerts;
pub mod uses;

use wakeline_analysis::budgets::{Breach, Budgets, LoopSearch};
use wakeline_analysis::findings::longest_loop;
use wakeline_analysis::session::IDLE_GAP;
use wakeline_core::{SessionId, Time};

use crate::db::{Tx, params};
use crate::trouble::unless_poisoned;
use crate::{Result, Store, facts, sessions};

const RUNNING: &str = "FROM sessions WHERE state = 'open' AND ended_at >= ?1";
/// So that the first results do not wait for the last.
const SEARCH_BATCH: usize = 100;

impl Store {
    /// Never waits for a writer.
    pub fn breaches(&self, budgets: &Budgets, now: Time) -> Result<Vec<Breach>> {
        self.pool.read(|tx| {
            let mut breaches = of_sessions(tx, budgets, now)?;
            if budgets.has_periods() {
                breaches.extend(budgets.breaches_of_periods(&uses::read(tx, now)?, now));
            }
            Ok(breaches)
        })
    }

    /// Searches a batch of running sessions for loops, and gives how many. The results are stored, so processes
    /// share the work.
    pub fn search_loops(&self, budgets: &Budgets, now: Time) -> Result<usize> {
        let sql = format!(
            "SELECT id, request_count, ended_at, searched_requests, longest_loop {RUNNING}
             AND request_count <> searched_requests ORDER BY ended_at"
        );
        let grown = self.pool.read(|tx| {
            tx.query(&sql, params![now - IDLE_GAP], |row| {
                let count = |column| row.int(column).map(i64::unsigned_abs);
                let search = LoopSearch {
                    requests: count(1)?,
                    ended_at: Time::from_millis(row.int(2)?),
                    searched_requests: count(3)?,
                    longest: count(4)?,
                };
                Ok((row.id(0, SessionId::from_bytes)?, search))
            })
        })?;
        let due = grown.iter().filter(|(_, search)| budgets.is_search_due(search, now));
        let mut results = Vec::new();
        for (id, search) in due.take(SEARCH_BATCH) {
            let longest = unless_poisoned("a session's search for loops", || {
                let found = self
                    .pool
                    .read(|tx| sessions::find(tx, [*id]).and_then(|found| facts::load(tx, &found)))?;
                Ok(found.first().map(|facts| (facts.session.totals.requests, longest_loop(facts))))
            })?;
            // One that cannot be searched keeps its last result, and waits for its next turn as the others do.
            let longest = longest.unwrap_or(Some((search.requests, search.longest)));
            results.extend(
                longest.map(|(requests, longest)| params![*id, requests, longest, search.searched_requests]),
            );
        }
        if !results.is_empty() {
            let sql = "UPDATE sessions SET searched_requests = ?2, longest_loop = ?3
                       WHERE id = ?1 AND searched_requests = ?4";
            self.pool.write(|tx| tx.execute_each(sql, &results))?;
        }
        Ok(results.len())
    }
}

fn of_sessions(tx: &mut Tx, budgets: &Budgets, now: Time) -> Result<Vec<Breach>> {
    let (cost, repeats) = (budgets.session_spend.lowest(), budgets.session_repeats.lowest());
    if cost.is_none() && repeats.is_none() {
        return Ok(Vec::new());
    }
    // Arithmetic hides the index of costs, which would lead through all of history.
    let sql = format!("SELECT facts, longest_loop {RUNNING} AND (cost_nano + 0 >= ?2 OR longest_loop >= ?3)");
    let found =
        tx.query(&sql, params![now - IDLE_GAP, cost.map(|cost| cost.columns().0), repeats], |row| {
            let breaches = || Ok(budgets.breaches_of_session(&row.facts(0)?, row.int(1)?.unsigned_abs()));
            unless_poisoned("a session's budget", breaches).map(Option::unwrap_or_default)
        })?;
    Ok(found.concat())
}
