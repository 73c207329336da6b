//! Reads requests together with their logs.

use wakeline_analysis::price::PricedRequest;
use wakeline_core::{Name, Outcome, RequestId, RequestLog, SessionId};

use crate::db::{Row, params};
use crate::listing::{Conditions, Listing};
use crate::{Page, Paging, Result, Store};

#[derive(Debug)]
pub struct LoggedRequest {
    pub priced: PricedRequest,
    pub log: RequestLog,
    pub session: Option<SessionId>,
    pub owner_name: Option<String>,
}

#[derive(Debug, Default)]
pub struct RequestFilter {
    pub session: Option<SessionId>,
    pub owner: Option<Name>,
    pub agent: Option<Name>,
    pub model: Option<Name>,
    pub outcome: Option<Outcome>,
}

const LISTING: Listing = Listing {
    columns: "r.facts, l.facts, r.session_id, o.name",
    from: "request_logs l JOIN requests r ON r.id = l.id",
    extra: "LEFT JOIN owners o ON o.id = r.owner_id",
    order: "l.id DESC",
    is_capped: false,
};

impl Store {
    /// The latest first.
    pub fn request_logs(&self, filter: &RequestFilter, paging: Paging) -> Result<Page<LoggedRequest>> {
        let conditions = Conditions::default()
            .and(
                "r.session_id = coalesce((SELECT session_id FROM session_redirects WHERE id = ?), ?)",
                filter.session,
            )
            .and("r.owner_id IN (SELECT id FROM owners WHERE lower(name) = lower(?))", filter.owner.as_ref())
            .and("r.agent = ?", filter.agent.as_ref())
            .and("r.model = ?", filter.model.as_ref())
            .and("r.outcome = ?", filter.outcome.map(<&str>::from));
        self.pool.read(|tx| conditions.page(tx, &LISTING, paging, logged))
    }

    pub fn request_log(&self, id: RequestId) -> Result<Option<LoggedRequest>> {
        let Listing { columns, from, extra, .. } = LISTING;
        self.pool.read(|tx| {
            tx.query_one(
                &format!("SELECT {columns} FROM {from} {extra} WHERE l.id = ?1"),
                params![id],
                logged,
            )
        })
    }
}

fn logged(row: &Row<'_>) -> Result<LoggedRequest> {
    Ok(LoggedRequest {
        priced: row.facts(0)?,
        log: row.facts(1)?,
        session: row.optional_id(2, SessionId::from_bytes)?,
        owner_name: row.text(3)?.map(String::from),
    })
}
