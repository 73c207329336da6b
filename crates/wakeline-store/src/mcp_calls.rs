//! Rows of the `mcp_calls` table.

use std::collections::{BTreeMap, BTreeSet};

use wakeline_analysis::mcp::{self, Link};
use wakeline_analysis::session::Session;
use wakeline_analysis::trace::Facts;
use wakeline_core::{McpCall, OwnerId, Record, SessionId};

use crate::db::{Tx, packed, params};
use crate::listing::{Conditions, Listing};
use crate::{Page, Paging, Result, Store, sessions};

#[derive(Debug)]
pub struct LoggedMcpCall {
    pub call: McpCall,
    pub owner_name: Option<String>,
    /// The sessions that it may belong to.
    pub link: Option<(Link, Vec<SessionId>)>,
}

const LISTING: Listing = Listing {
    columns: "m.facts, o.name",
    from: "mcp_calls m",
    extra: "LEFT JOIN owners o ON o.id = m.owner_id",
    order: "m.id DESC",
    is_capped: false,
};

impl Store {
    /// The latest first.
    pub fn mcp_calls(&self, paging: Paging) -> Result<Page<LoggedMcpCall>> {
        self.pool.read(|tx| {
            let page = Conditions::default()
                .page(tx, &LISTING, paging, |row| Ok((row.facts(0)?, row.text(1)?.map(String::from))))?;
            let candidates = Candidates::for_calls(tx, page.items.iter().map(|(call, _)| call))?;
            Ok(page.map(|(call, owner_name)| LoggedMcpCall {
                link: candidates.link(&call),
                call,
                owner_name,
            }))
        })
    }
}

pub fn insert(tx: &mut Tx, records: &[Record]) -> Result<()> {
    let calls = records
        .iter()
        .filter_map(|record| if let Record::McpCall(call) = record { Some(call) } else { None });
    let rows = calls.map(|call| {
        Ok(params![
            call.id,
            call.origin.owner,
            call.origin.external_session.as_ref(),
            call.started_at,
            packed(call)?
        ])
    });
    let fresh: Vec<McpCall> = tx.query_each(
        "INSERT INTO mcp_calls (id, owner_id, external_id, started_at, facts) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (id) DO NOTHING RETURNING facts",
        rows.collect::<Result<Vec<_>>>()?,
        |row| row.facts(0),
    )?;
    let candidates = Candidates::for_calls(tx, &fresh)?;
    let changed: BTreeSet<_> =
        fresh.iter().filter_map(|call| candidates.link(call)).flat_map(|(_, ids)| ids).collect();
    sessions::reopen(tx, changed)
}

/// Gives each session the calls that are, or may be, its own.
pub fn fill(tx: &mut Tx, sessions: &mut [Facts]) -> Result<()> {
    let reaches = sessions.iter().map(|Facts { session, .. }| {
        let (from, to) = mcp::reach(session);
        params![session.owner, from, to, session.external_id.as_ref()]
    });
    let sql = "SELECT facts FROM mcp_calls
               WHERE owner_id = ?1 AND started_at BETWEEN ?2 AND ?3 AND (external_id IS NULL OR external_id = ?4)";
    let mut calls: Vec<McpCall> = tx.query_each(sql, reaches, |row| row.facts(0))?;
    calls.sort_unstable_by_key(|call| (call.started_at, call.id));
    calls.dedup_by_key(|call| call.id);
    let candidates = Candidates::for_calls(tx, &calls)?;
    for (call, (link, ids)) in calls.iter().filter_map(|call| Some((call, candidates.link(call)?))) {
        for facts in sessions.iter_mut().filter(|facts| ids.contains(&facts.session.id)) {
            facts.mcp_calls.push((call.clone(), link));
        }
    }
    Ok(())
}

/// The sessions near enough to some calls to own them.
struct Candidates(BTreeMap<OwnerId, BTreeMap<SessionId, Session>>);

impl Candidates {
    fn for_calls<'a>(tx: &mut Tx, calls: impl IntoIterator<Item = &'a McpCall>) -> Result<Self> {
        let spans = calls.into_iter().map(|call| (call.origin.owner, mcp::candidates_span(call.started_at)));
        let mut candidates = Self(BTreeMap::new());
        for session in sessions::of_owners_between(tx, spans)? {
            candidates.0.entry(session.owner).or_default().insert(session.id, session);
        }
        Ok(candidates)
    }

    fn link(&self, call: &McpCall) -> Option<(Link, Vec<SessionId>)> {
        mcp::link(call, self.0.get(&call.origin.owner)?.values())
    }
}
