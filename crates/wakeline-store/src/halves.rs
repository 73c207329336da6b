//! Facts that mean something only with another, which any replica may bring, and sooner or later.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_core::{Limit, Name, OwnerId, Record, Request, Spawning, SubAgent, Time};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::Result;
use crate::db::{Param, Tx, packed, params};

/// Keeps the fetched result of a background response, for which no stored request is waiting.
pub fn keep_fetch(tx: &mut Tx, fetch: &Request) -> Result<()> {
    let Some(response) = &fetch.response_id else { return Ok(()) };
    keep(tx, (fetch.origin.owner, of_response(response), fetch.started_at), fetch)
}

/// The results that were stored before the requests that started them.
pub fn fetches_of<'a>(tx: &mut Tx, requests: impl Iterator<Item = &'a Request>) -> Result<Vec<Request>> {
    let pending = requests.filter(|request| request.limits.contains(Limit::ResponsePending));
    let wanted = |request: &Request| {
        Some((request.origin.owner, of_response(request.response_id.as_ref()?), Time::default()))
    };
    find(tx, pending.filter_map(wanted))
}

/// Keeps the batch's signs of sub-agents, and gives the links that they complete.
pub fn spawned(tx: &mut Tx, records: &[Record]) -> Result<Vec<Record>> {
    let mut links = Vec::new();
    for record in records {
        let Record::Spawning(sign) = record else { continue };
        let trace = sign.trace.0.cast_signed();
        let others: Vec<Spawning> = find(tx, [(sign.owner, trace, sign.from)])?;
        links.extend(
            others.iter().filter_map(|other| SubAgent::of(sign, other).or(SubAgent::of(other, sign))),
        );
        keep(tx, (sign.owner, trace, sign.to), sign)?;
    }
    Ok(links.into_iter().map(|link| Record::SubAgent(link.into())).collect())
}

/// Whose a half is, what it shares with its other half, and a time.
type Place = (OwnerId, i64, Time);

fn of_response(id: &Name) -> i64 {
    xxh3_64(id.as_bytes()).cast_signed()
}

fn keep(tx: &mut Tx, (owner, link, at): Place, half: &impl Serialize) -> Result<()> {
    let facts = packed(half)?;
    tx.execute(
        "INSERT INTO halves (id, owner_id, link, seen_at, facts) VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
        params![Param::Id(Some(xxh3_128(&facts).to_be_bytes())), owner, link, at, facts],
    )
}

/// The first few from each place's time on.
fn find<T: DeserializeOwned>(tx: &mut Tx, places: impl IntoIterator<Item = Place>) -> Result<Vec<T>> {
    tx.query_each(
        "SELECT facts FROM halves WHERE owner_id = ?1 AND link = ?2 AND seen_at >= ?3 ORDER BY seen_at LIMIT 32",
        places.into_iter().map(|(owner, link, from)| params![owner, link, from]),
        |row| row.facts(0),
    )
}
