//! Reads requests together with their logs.

pub mod counts;

use wakeline_analysis::price::PricedRequest;
use wakeline_core::{Name, Outcome, OwnerId, RequestId, RequestLog, SessionId};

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
    from: "requests r CROSS JOIN request_logs l",
    extra: "LEFT JOIN owners o ON o.id = r.owner_id",
    order: "r.id DESC",
    is_capped: false,
};

impl Store {
    /// The latest first.
    pub fn request_logs(&self, filter: &RequestFilter, paging: Paging) -> Result<Page<LoggedRequest>> {
        self.pool.read(|tx| {
            let oldest = "SELECT id FROM request_logs ORDER BY id LIMIT 1";
            let oldest = tx.query_one(oldest, [], |row| row.id(0, RequestId::from_bytes))?;
            let named = "SELECT id FROM owners WHERE lower(name) = lower(?1) LIMIT 1";
            let owner = filter.owner.iter().map(|name| params![name]);
            let owner = tx.query_each(named, owner, |row| row.id(0, OwnerId::from_bytes))?.pop();
            if oldest.is_none() || (filter.owner.is_some() && owner.is_none()) {
                return Ok(Page { items: Vec::new(), total: 0, total_is_capped: false });
            }
            // Requests outlive their logs, so those before the oldest log are not even looked at.
            let logs = || conditions(filter, owner).and("l.id = r.id AND r.id >= ?", oldest);
            if filter.session.is_some() {
                return logs().page(tx, &LISTING, paging, logged);
            }
            let (whole_from, recent) = counts::with_logs(tx, conditions(filter, owner))?;
            let older =
                logs().and("r.id < ? AND l.id < ?", Some(whole_from)).count(tx, LISTING.from, false)?;
            logs().page_of(older + recent, tx, &LISTING, paging, logged)
        })
    }

    pub fn request_log(&self, id: RequestId) -> Result<Option<LoggedRequest>> {
        let Listing { columns, from, extra, .. } = LISTING;
        self.pool.read(|tx| {
            tx.query_one(
                &format!("SELECT {columns} FROM {from} {extra} WHERE r.id = ?1 AND l.id = r.id"),
                params![id],
                logged,
            )
        })
    }
}

/// Without a session, they hold for `request_counts` too.
fn conditions(filter: &RequestFilter, owner: Option<OwnerId>) -> Conditions<'_> {
    let outcome = match filter.outcome {
        Some(Outcome::Succeeded) => "r.outcome = ?",
        // Spelled out, so that the partial index applies.
        _ => "r.outcome = ? AND r.outcome <> 'succeeded'",
    };
    let conditions = Conditions::default()
        .and("r.owner_id = ?", owner)
        .and("r.agent = ?", filter.agent.as_ref())
        .and("r.model = ?", filter.model.as_ref())
        .and(outcome, filter.outcome.map(<&str>::from));
    let session = "r.session_id = coalesce((SELECT session_id FROM session_redirects WHERE id = ?), ?)";
    if filter.session.is_some() { conditions.giving_way().and(session, filter.session) } else { conditions }
}

fn logged(row: &Row<'_>) -> Result<LoggedRequest> {
    Ok(LoggedRequest {
        priced: row.facts(0)?,
        log: row.facts(1)?,
        session: row.optional_id(2, SessionId::from_bytes)?,
        owner_name: row.text(3)?.map(String::from),
    })
}
