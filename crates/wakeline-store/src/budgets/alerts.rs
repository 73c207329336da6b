//! Each threshold that was reached, once, and the queue of those that the webhook has yet to take.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::budgets::{Breach, Level};
use wakeline_analysis::session::IDLE_GAP;
use wakeline_core::{RequestId, SessionId, Time};

use crate::db::{Param, Row, Tx, packed, params};
use crate::listing::Listing;
use crate::{Page, Paging, Result, Scope, Store};

/// Far longer than a delivery may take. An alert whose sender died is taken again after it.
const LEASE: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_mins(10);
/// Long enough for a receiver that is away over a weekend.
const GIVE_UP: Duration = Duration::from_hours(72);

const LISTING: Listing = Listing {
    columns: "s.id, s.facts, s.raised_at, o.name, s.delivery, s.attempts, s.problem",
    from: "alerts s",
    extra: "LEFT JOIN owners o ON o.id = s.owner_id",
    order: "s.raised_at DESC, s.is_limit DESC, s.id",
    is_capped: false,
};

/// A session's id changes when it is joined to another or regrouped. An earlier alert is this session's if its id
/// leads here, or if the request that was then the last is here now.
const OF_SAME_SESSION: &str = "
    SELECT 1 FROM alerts a WHERE owner_id = ?1 AND raised_at >= ?2 AND rule = ?3 AND (a.session_id = ?4
        OR (SELECT session_id FROM session_redirects WHERE id = a.session_id) = ?4
        OR (SELECT session_id FROM requests WHERE id = a.request_id) = ?4)";

#[derive(Clone, Debug)]
pub struct Alert {
    pub id: [u8; 16],
    pub breach: Breach,
    pub raised_at: Time,
    pub owner_name: Option<String>,
    pub delivery: Delivery,
    pub attempts: u64,
    /// Why the last attempt failed.
    pub problem: Option<String>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema, strum::IntoStaticStr, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Delivery {
    /// There was none when the alert was raised.
    #[default]
    NoWebhook,
    Pending,
    Delivered,
    /// It was given up.
    Failed,
}

impl Store {
    /// Stores the breaches that have no alert yet.
    pub fn raise(&self, breaches: &[&Breach], delivery: Delivery, now: Time) -> Result<()> {
        if breaches.is_empty() {
            return Ok(());
        }
        self.pool.write(|tx| breaches.iter().try_for_each(|breach| raise(tx, breach, delivery, now)))
    }

    /// The newest first.
    pub fn alerts(&self, scope: &Scope, of_sessions_too: bool, paging: Paging) -> Result<Page<Alert>> {
        let conditions = scope
            .conditions(true)
            .and("s.session_id IS NULL OR ? = CAST(1 AS BIGINT)", Some(of_sessions_too));
        self.pool.read(|tx| conditions.page(tx, &LISTING, paging, read))
    }

    /// Takes the next alert that is due, so that no other process sends it meanwhile.
    pub fn lease_alert(&self, now: Time) -> Result<Option<Alert>> {
        let Listing { columns, from, extra, .. } = LISTING;
        let sql = format!(
            "SELECT {columns} FROM {from} {extra} WHERE s.delivery = 'pending' AND s.due_at <= ?1
             ORDER BY s.due_at, s.is_limit LIMIT 1"
        );
        let due = |tx: &mut Tx| tx.query_one(&sql, params![now], read);
        if self.pool.read(due)?.is_none() {
            return Ok(None);
        }
        self.pool.write(|tx| {
            let alert = due(tx)?;
            let sets = alert.iter().map(|alert| [Param::Id(Some(alert.id)), (now + LEASE).into()]);
            tx.execute_each("UPDATE alerts SET due_at = ?2 WHERE id = ?1", sets).map(|()| alert)
        })
    }

    /// Ends a lease. With a `problem`, the alert is tried again later, each time after a longer wait.
    pub fn note_delivery(&self, alert: &Alert, problem: Option<&str>, now: Time) -> Result<()> {
        let delivery = match problem {
            None => Delivery::Delivered,
            Some(_) if now < alert.raised_at + GIVE_UP => Delivery::Pending,
            Some(_) => Delivery::Failed,
        };
        let due = now + LONGEST_RETRY.min(FIRST_RETRY * (1 << alert.attempts.min(16)));
        let sql = "UPDATE alerts SET delivery = ?2, problem = ?3, due_at = ?4, attempts = attempts + 1
                   WHERE id = ?1 AND delivery = 'pending'";
        let id = Param::Id(Some(alert.id));
        self.pool.write(|tx| tx.execute(sql, params![id, <&str>::from(delivery), problem, due]))
    }
}

fn raise(tx: &mut Tx, breach: &Breach, delivery: Delivery, now: Time) -> Result<()> {
    let mut last_request = None;
    if let Some(session) = breach.session() {
        last_request = last_request_of(tx, session)?;
        let same = params![breach.owner(), breach.since - IDLE_GAP, breach.rule(), session];
        // With no request, it has just been joined to another, whose own breach comes next.
        if last_request.is_none() || tx.query_one(OF_SAME_SESSION, same, |_| Ok(()))?.is_some() {
            return Ok(());
        }
    }
    tx.execute(
        "INSERT INTO alerts (id, rule, is_limit, owner_id, team, session_id, request_id, delivery, facts, raised_at,
            due_at, attempts)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?10, 0) ON CONFLICT (id) DO NOTHING",
        params![
            Param::Id(Some(breach.id())),
            breach.rule(),
            breach.level == Level::Limit,
            breach.owner(),
            breach.team.as_ref(),
            breach.session(),
            last_request,
            <&str>::from(delivery),
            packed(breach)?,
            now,
        ],
    )
}

fn last_request_of(tx: &mut Tx, session: SessionId) -> Result<Option<RequestId>> {
    let sql = "SELECT id FROM requests WHERE session_id = ?1 ORDER BY started_at DESC LIMIT 1";
    tx.query_one(sql, params![session], |row| row.id(0, RequestId::from_bytes))
}

fn read(row: &Row<'_>) -> Result<Alert> {
    Ok(Alert {
        id: row.id(0, std::convert::identity)?,
        breach: row.facts(1)?,
        raised_at: Time::from_millis(row.int(2)?),
        owner_name: row.parsed(3)?,
        delivery: row.parsed(4)?.unwrap_or_default(),
        attempts: row.int(5)?.unsigned_abs(),
        problem: row.parsed(6)?,
    })
}
