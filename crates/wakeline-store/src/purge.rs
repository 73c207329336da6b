//! Retention, and deleting an owner. Both go a batch at a time, so that ingest gets its turns.

mod sweep;

use std::time::Duration;

use wakeline_core::{OwnerId, RequestId, Time};

use self::sweep::Sweep;
use crate::trouble::unless_poisoned;
use crate::{Result, Store, request_logs, sessions, spend, tallies};

/// A purge writes all the time, so its caller waits this long between batches to let other writers in.
pub const PURGE_PAUSE: Duration = Duration::from_millis(20);
/// Budgets need the whole of this month, however short the retention is.
const LONGEST_MONTH: Duration = Duration::from_hours(31 * 24);

const OWNED_TABLES: [&str; 10] = [
    "budget_uses",
    "alerts",
    "declarations",
    "request_counts",
    "spend",
    "spend_details",
    "spend_quarters",
    "sub_agents",
    "halves",
    "mcp_calls",
];

#[derive(Clone, Copy, Debug, Default)]
pub struct Retention {
    /// Also for blocks, reported calls and MCP calls.
    pub request_logs: Duration,
    pub usage: Duration,
    pub reports: Duration,
    pub queue: Duration,
}

impl Store {
    /// Deletes a batch of what has expired, and says whether there was any.
    pub fn purge(&self, retention: &Retention, now: Time) -> Result<bool> {
        self.forget_absent_mirror();
        // A log cannot be read without its request.
        let (logs, usage) = (now - retention.request_logs.min(retention.usage), now - retention.usage);
        request_logs::counts::note_expiry(&self.pool, logs)?;
        let (budgets, hours) = (usage.min(now - LONGEST_MONTH), self.let_hours_expire(now)?);
        let others = [
            Sweep::rows("budget_uses", "id < ?1", spend::before(budgets.day())),
            Sweep::rows("alerts", "raised_at < ?1", budgets),
            Sweep::rows("governance_buckets", "is_hourly = 1 AND started_at < ?1", hours),
        ];
        let analysis = old_analysis(now - retention.queue, now - retention.reports);
        let sweeps = old_logs(logs).into_iter().chain(analysis).chain(old_usage(usage)).chain(others);
        any(sweeps.map(|sweep| {
            unless_poisoned("a part of retention", || sweep.run(&self.pool)).map(|found| found == Some(true))
        }))
    }

    /// Deletes a batch of all that is stored of `owner`, and says whether there was any.
    pub fn purge_owner(&self, owner: OwnerId) -> Result<bool> {
        let by_owner = |table: &str| {
            Sweep::of(format!("SELECT owner_id FROM {table} WHERE owner_id = ?1 LIMIT 1"), owner)
                .delete_from(table, "owner_id")
        };
        let others = [
            by_owner("passwords"),
            by_owner("sign_ins"),
            Sweep::rows("requests", "session_id IS NULL AND owner_id = ?1", owner)
                .delete_from("request_logs", "id"),
            Sweep::of("SELECT id FROM sessions WHERE owner_id = ?1 LIMIT 50", owner)
                .then_call(sessions::delete),
            Sweep::of("SELECT id FROM conversations WHERE owner_id = ?1 LIMIT 50", owner)
                .delete_from("blocks", "conversation")
                .delete_from("reported_calls", "conversation")
                .delete_from("conversations", "id"),
        ];
        let named =
            "SELECT id FROM owners WHERE id = ?1 UNION SELECT owner_id FROM owner_sources WHERE owner_id = ?1
                     UNION SELECT owner_id FROM containers WHERE owner_id = ?1";
        let name = Sweep::of(named, owner)
            .delete_from("identities", "owner_id")
            .delete_from("containers", "owner_id")
            .delete_from("owner_sources", "owner_id")
            .delete_from("owners", "id");
        let owned = OWNED_TABLES.map(|table| Sweep::rows(table, "owner_id = ?1", owner));
        // The name goes last, so that a deletion that was interrupted can be asked for again.
        Ok(any(owned.iter().chain(&others).map(|sweep| sweep.run(&self.pool)))? || name.run(&self.pool)?)
    }
}

/// Whether any sweep found something. All get their turn.
fn any(mut sweeps: impl Iterator<Item = Result<bool>>) -> Result<bool> {
    sweeps.try_fold(false, |found_any, found| Ok(found? || found_any))
}

fn old_logs(cutoff: Time) -> [Sweep; 5] {
    let blocks = Sweep::of("SELECT id FROM conversations WHERE oldest_day < ?1 LIMIT 50", cutoff.day())
        .then(
            "DELETE FROM blocks WHERE conversation = ?1
             AND id IN (SELECT id FROM blocks WHERE conversation = ?1 AND last_seen_day < ?2 LIMIT 2000)",
        )
        .then("DELETE FROM reported_calls WHERE conversation = ?1 AND day < ?2")
        .then(
            "UPDATE conversations SET oldest_day = (SELECT min(day) FROM (
                SELECT min(last_seen_day) AS day FROM blocks WHERE conversation = ?1
                UNION ALL SELECT min(day) FROM reported_calls WHERE conversation = ?1) days) WHERE id = ?1",
        )
        .then("DELETE FROM conversations WHERE id = ?1 AND oldest_day IS NULL");
    [
        Sweep::rows("request_logs", "id < ?1 ORDER BY id", RequestId::before_all_at(cutoff)),
        Sweep::rows("request_counts", "id < ?1", spend::before(cutoff.day())),
        Sweep::rows("mcp_calls", "id < ?1 ORDER BY id", RequestId::before_all_at(cutoff)),
        Sweep::rows("halves", "seen_at < ?1", cutoff),
        blocks,
    ]
}

fn old_analysis(queue: Time, reports: Time) -> [Sweep; 3] {
    let jobs = "SELECT session_id FROM analysis_jobs WHERE state IN ('completed', 'failed') AND due_at < ?1 LIMIT 2000";
    [
        Sweep::of(jobs, queue).delete_from("analysis_jobs", "session_id"),
        Sweep::rows("deleted_owners", "deleted_at < ?1", queue),
        Sweep::of("SELECT session_id FROM reports WHERE created_at < ?1 LIMIT 500", reports)
            .then("DELETE FROM reports WHERE session_id = ?1 AND created_at < ?2")
            .then(
                "UPDATE sessions SET summary = NULL, report_settings = NULL, confidence = NULL, score_tenths = NULL,
                    coverage_percent = NULL
                 WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM reports WHERE session_id = ?1)",
            )
            .then_call(tallies::recount),
    ]
}

fn old_usage(cutoff: Time) -> [Sweep; 10] {
    // A session's requests go together, when its last one is old enough.
    let requests = "SELECT r.id FROM sessions s CROSS JOIN requests r
        WHERE r.session_id = s.id AND s.started_at < ?1 AND s.ended_at < ?1 AND s.state = 'finalized' LIMIT 2000";
    let sessions = "SELECT id FROM sessions s WHERE started_at < ?1 AND ended_at < ?1 AND state = 'finalized'
        AND NOT EXISTS (SELECT 1 FROM requests WHERE session_id = s.id)
        AND NOT EXISTS (SELECT 1 FROM reports WHERE session_id = s.id) LIMIT 500";
    let leads_nowhere =
        "last_heard_at < ?1 AND NOT EXISTS (SELECT 1 FROM session_redirects r WHERE r.id = declarations.id)";
    // An identity that is revoked stays, so that it stays revoked.
    let is_unused = "used_at < ?1 AND is_revoked = 0 AND NOT EXISTS (SELECT 1 FROM instances WHERE identity_id = identities.id)";
    let is_empty = "NOT EXISTS (SELECT 1 FROM identities m WHERE m.path = containers.path AND m.owner_id = containers.owner_id)
        AND NOT EXISTS (SELECT 1 FROM instances i CROSS JOIN sessions s
            WHERE i.path = containers.path AND s.instance = i.id AND s.owner_id = containers.owner_id)";
    [
        Sweep::rows("requests", "id < ?1 AND session_id IS NULL", RequestId::before_all_at(cutoff))
            .delete_from("request_logs", "id"),
        Sweep::of(requests, cutoff).delete_from("request_logs", "id").delete_from("requests", "id"),
        Sweep::rows("spend", "id < ?1", spend::before(cutoff.day())),
        Sweep::rows("spend_details", "id < ?1", spend::before(cutoff.day())),
        Sweep::rows("spend_quarters", "id < ?1", spend::before(spend::quarter(Time::of_day(cutoff.day())))),
        Sweep::rows("sub_agents", "started_at < ?1", cutoff),
        Sweep::of(sessions, cutoff).then_call(sessions::delete),
        Sweep::rows("declarations", leads_nowhere, cutoff),
        Sweep::rows("identities", is_unused, cutoff),
        Sweep::of(
            format!("SELECT DISTINCT owner_id FROM containers WHERE used_day < ?1 AND {is_empty} LIMIT 5"),
            cutoff.day(),
        )
        .then(format!("DELETE FROM containers WHERE owner_id = ?1 AND used_day < ?2 AND {is_empty}")),
    ]
}
