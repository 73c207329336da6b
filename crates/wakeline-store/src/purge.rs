//! Retention, and deleting an owner. Both go a batch at a time, so that ingest gets its turns.

use std::time::Duration;

use wakeline_core::{OwnerId, RequestId, SessionId, Time};

use crate::db::{Param, Tx};
use crate::{Result, Store, request_logs, sessions, spend, tallies};

/// A purge writes all the time, so its caller waits this long between batches to let other writers in.
pub const PURGE_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, Default)]
pub struct Retention {
    /// Also for blocks, reported calls and MCP calls.
    pub request_logs: Duration,
    pub usage: Duration,
    pub reports: Duration,
    pub queue: Duration,
}

/// `find` gives a batch of ids for a bound, `?1`. Each statement of `then` runs with an id as `?1`, and may use
/// the bound as `?2`.
struct Sweep {
    find: &'static str,
    then: &'static [&'static str],
}

/// No statement of its own: a session goes through [`sessions::delete`], which also takes it out of the counts.
const DELETE_SESSION: &[&str] = &[];
const DELETE_REQUEST: [&str; 2] =
    ["DELETE FROM request_logs WHERE id = ?1", "DELETE FROM requests WHERE id = ?1"];
const DELETE_MCP_CALL: [&str; 1] = ["DELETE FROM mcp_calls WHERE id = ?1"];

const OLD_LOGS: Sweep = Sweep {
    find: "SELECT id FROM request_logs WHERE id < ?1 ORDER BY id LIMIT 2000",
    then: &[DELETE_REQUEST[0]],
};
const OLD_MCP_CALLS: Sweep =
    Sweep { find: "SELECT id FROM mcp_calls WHERE id < ?1 ORDER BY id LIMIT 2000", then: &DELETE_MCP_CALL };
const OLD_BLOCKS: Sweep = Sweep {
    find: "SELECT id FROM conversations WHERE oldest_day < ?1 LIMIT 50",
    then: &[
        "DELETE FROM blocks WHERE conversation = ?1
         AND id IN (SELECT id FROM blocks WHERE conversation = ?1 AND last_seen_day < ?2 LIMIT 2000)",
        "DELETE FROM reported_calls WHERE conversation = ?1 AND day < ?2",
        "UPDATE conversations SET oldest_day = (SELECT min(day) FROM (
            SELECT min(last_seen_day) AS day FROM blocks WHERE conversation = ?1
            UNION ALL SELECT min(day) FROM reported_calls WHERE conversation = ?1) days) WHERE id = ?1",
        "DELETE FROM conversations WHERE id = ?1 AND oldest_day IS NULL",
    ],
};
const OLD_JOBS: Sweep = Sweep {
    find: "SELECT session_id FROM analysis_jobs WHERE state IN ('completed', 'failed') AND due_at < ?1 LIMIT 2000",
    then: &["DELETE FROM analysis_jobs WHERE session_id = ?1"],
};
const OLD_DELETIONS: Sweep = Sweep {
    find: "SELECT id FROM deleted_owners WHERE deleted_at < ?1",
    then: &["DELETE FROM deleted_owners WHERE id = ?1"],
};
const OLD_REPORTS: Sweep = Sweep {
    find: "SELECT session_id FROM reports WHERE created_at < ?1 LIMIT 500",
    then: &[
        "DELETE FROM reports WHERE session_id = ?1 AND created_at < ?2",
        "UPDATE sessions SET summary = NULL, report_settings = NULL, confidence = NULL, score_tenths = NULL, coverage_percent = NULL
         WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM reports WHERE session_id = ?1)",
    ],
};
const OLD_REQUESTS_OF_NO_SESSION: Sweep = Sweep {
    find: "SELECT id FROM requests WHERE id < ?1 AND session_id IS NULL LIMIT 2000",
    then: &DELETE_REQUEST,
};
/// A session's requests go together, when its last one is old enough.
const OLD_REQUESTS: Sweep = Sweep {
    find: "SELECT r.id FROM sessions s CROSS JOIN requests r
           WHERE r.session_id = s.id AND s.started_at < ?1 AND s.ended_at < ?1 AND s.state = 'finalized' LIMIT 2000",
    then: &DELETE_REQUEST,
};
const DELETE_SPEND: [&str; 1] = ["DELETE FROM spend WHERE id = ?1"];
const OLD_SPEND: Sweep = Sweep { find: "SELECT id FROM spend WHERE id < ?1 LIMIT 2000", then: &DELETE_SPEND };
const DELETE_DETAIL: [&str; 1] = ["DELETE FROM spend_details WHERE id = ?1"];
const OLD_DETAILS: Sweep =
    Sweep { find: "SELECT id FROM spend_details WHERE id < ?1 LIMIT 2000", then: &DELETE_DETAIL };
const DELETE_QUARTER: [&str; 1] = ["DELETE FROM spend_quarters WHERE id = ?1"];
const OLD_QUARTERS: Sweep =
    Sweep { find: "SELECT id FROM spend_quarters WHERE id < ?1 LIMIT 2000", then: &DELETE_QUARTER };
const DELETE_SUB_AGENT: [&str; 1] = ["DELETE FROM sub_agents WHERE id = ?1"];
const OLD_SUB_AGENTS: Sweep =
    Sweep { find: "SELECT id FROM sub_agents WHERE started_at < ?1 LIMIT 2000", then: &DELETE_SUB_AGENT };
const DELETE_COUNT: [&str; 1] = ["DELETE FROM request_counts WHERE id = ?1"];
const OLD_COUNTS: Sweep =
    Sweep { find: "SELECT id FROM request_counts WHERE id < ?1 LIMIT 2000", then: &DELETE_COUNT };
const OLD_SESSIONS: Sweep = Sweep {
    find: "SELECT id FROM sessions s WHERE started_at < ?1 AND ended_at < ?1 AND state = 'finalized'
           AND NOT EXISTS (SELECT 1 FROM requests WHERE session_id = s.id)
           AND NOT EXISTS (SELECT 1 FROM reports WHERE session_id = s.id) LIMIT 500",
    then: DELETE_SESSION,
};

const DELETE_DECLARATION: [&str; 1] = ["DELETE FROM declarations WHERE id = ?1"];
const OLD_DECLARATIONS: Sweep = Sweep {
    find: "SELECT id FROM declarations d WHERE last_heard_at < ?1
           AND NOT EXISTS (SELECT 1 FROM session_redirects WHERE id = d.id) LIMIT 2000",
    then: &DELETE_DECLARATION,
};
/// One that is revoked stays, so that it stays revoked.
const OLD_IDENTITIES: Sweep = Sweep {
    find: "SELECT id FROM identities m WHERE used_at < ?1 AND is_revoked = 0
           AND NOT EXISTS (SELECT 1 FROM instances WHERE identity_id = m.id) LIMIT 2000",
    then: &["DELETE FROM identities WHERE id = ?1"],
};
const OLD_HOURS: Sweep = Sweep {
    find: "SELECT id FROM governance_buckets WHERE is_hourly = 1 AND started_at < ?1 LIMIT 2000",
    then: &["DELETE FROM governance_buckets WHERE id = ?1"],
};

/// Budgets need the whole of this month, however short the retention is.
const LONGEST_MONTH: Duration = Duration::from_hours(31 * 24);
const DELETE_USE: [&str; 1] = ["DELETE FROM budget_uses WHERE id = ?1"];
const DELETE_ALERT: [&str; 1] = ["DELETE FROM alerts WHERE id = ?1"];
const OLD_USES: Sweep =
    Sweep { find: "SELECT id FROM budget_uses WHERE id < ?1 LIMIT 2000", then: &DELETE_USE };
const OLD_ALERTS: Sweep =
    Sweep { find: "SELECT id FROM alerts WHERE raised_at < ?1 LIMIT 2000", then: &DELETE_ALERT };

const OF_OWNER: [Sweep; 14] = [
    Sweep { find: "SELECT id FROM budget_uses WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_USE },
    Sweep { find: "SELECT id FROM alerts WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_ALERT },
    Sweep { find: "SELECT id FROM declarations WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_DECLARATION },
    Sweep {
        find: "SELECT owner_id FROM passwords WHERE owner_id = ?1",
        then: &["DELETE FROM passwords WHERE owner_id = ?1"],
    },
    Sweep { find: "SELECT id FROM request_counts WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_COUNT },
    Sweep { find: "SELECT id FROM spend WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_SPEND },
    Sweep { find: "SELECT id FROM spend_details WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_DETAIL },
    Sweep { find: "SELECT id FROM spend_quarters WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_QUARTER },
    Sweep { find: "SELECT id FROM sub_agents WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_SUB_AGENT },
    Sweep {
        find: "SELECT id FROM requests WHERE session_id IS NULL AND owner_id = ?1 LIMIT 2000",
        then: &DELETE_REQUEST,
    },
    Sweep { find: "SELECT id FROM sessions WHERE owner_id = ?1 LIMIT 50", then: DELETE_SESSION },
    Sweep { find: "SELECT id FROM mcp_calls WHERE owner_id = ?1 LIMIT 2000", then: &DELETE_MCP_CALL },
    Sweep {
        find: "SELECT id FROM conversations WHERE owner_id = ?1 LIMIT 50",
        then: &[
            "DELETE FROM blocks WHERE conversation = ?1",
            "DELETE FROM reported_calls WHERE conversation = ?1",
            "DELETE FROM conversations WHERE id = ?1",
        ],
    },
    Sweep {
        find: "SELECT owner_id FROM sign_ins WHERE owner_id = ?1 LIMIT 1",
        then: &["DELETE FROM sign_ins WHERE owner_id = ?1"],
    },
];
const OWNER: Sweep = Sweep {
    find: "SELECT id FROM owners WHERE id = ?1 UNION SELECT owner_id FROM owner_sources WHERE owner_id = ?1
           UNION SELECT owner_id FROM containers WHERE owner_id = ?1",
    then: &[
        "DELETE FROM identities WHERE owner_id = ?1",
        "DELETE FROM containers WHERE owner_id = ?1",
        "DELETE FROM owner_sources WHERE owner_id = ?1",
        "DELETE FROM owners WHERE id = ?1",
    ],
};

impl Store {
    /// Deletes a batch of what has expired, and says whether there was any.
    pub fn purge(&self, retention: &Retention, now: Time) -> Result<bool> {
        self.forget_absent_mirror();
        // A log cannot be read without its request.
        let (logs, usage) = (now - retention.request_logs.min(retention.usage), now - retention.usage);
        request_logs::counts::note_expiry(&self.pool, logs)?;
        self.sweep(&[
            (&OLD_LOGS, RequestId::before_all_at(logs).into()),
            (&OLD_COUNTS, spend::before(logs.day())),
            (&OLD_MCP_CALLS, RequestId::before_all_at(logs).into()),
            (&OLD_BLOCKS, logs.day().into()),
            (&OLD_JOBS, (now - retention.queue).into()),
            (&OLD_DELETIONS, (now - retention.queue).into()),
            (&OLD_REPORTS, (now - retention.reports).into()),
            (&OLD_REQUESTS_OF_NO_SESSION, RequestId::before_all_at(usage).into()),
            (&OLD_REQUESTS, usage.into()),
            (&OLD_USES, spend::before(usage.min(now - LONGEST_MONTH).day())),
            (&OLD_ALERTS, usage.min(now - LONGEST_MONTH).into()),
            (&OLD_SPEND, spend::before(usage.day())),
            (&OLD_DETAILS, spend::before(usage.day())),
            (&OLD_QUARTERS, spend::before(spend::quarter(Time::of_day(usage.day())))),
            (&OLD_SUB_AGENTS, usage.into()),
            (&OLD_SESSIONS, usage.into()),
            (&OLD_DECLARATIONS, usage.into()),
            (&OLD_IDENTITIES, usage.into()),
            (&OLD_HOURS, self.let_hours_expire(now)?.into()),
        ])
    }

    /// Deletes a batch of all that is stored of `owner`, and says whether there was any.
    pub fn purge_owner(&self, owner: OwnerId) -> Result<bool> {
        // The name goes last, so that a deletion that was interrupted can be asked for again.
        Ok(self.sweep(&OF_OWNER.each_ref().map(|sweep| (sweep, owner.into())))?
            || self.sweep(&[(&OWNER, owner.into())])?)
    }

    fn sweep(&self, sweeps: &[(&Sweep, Param<'_>)]) -> Result<bool> {
        let mut found_any = false;
        for (sweep, bound) in sweeps {
            if !self.pool.read(|tx| sweep.find(tx, bound))?.is_empty() {
                self.pool.write(|tx| sweep.run(tx, bound))?;
                found_any = true;
            }
        }
        Ok(found_any)
    }
}

impl Sweep {
    fn find(&self, tx: &mut Tx, bound: &Param<'_>) -> Result<Vec<[u8; 16]>> {
        tx.query(self.find, std::slice::from_ref(bound), |row| row.id(0, std::convert::identity))
    }

    fn run(&self, tx: &mut Tx, bound: &Param<'_>) -> Result<()> {
        let ids = self.find(tx, bound)?;
        if self.then == DELETE_SESSION {
            return sessions::delete(tx, &Vec::from_iter(ids.into_iter().map(SessionId::from_bytes)));
        }
        let sets: Vec<_> = ids.iter().map(|id| [Param::Id(Some(*id)), bound.clone()]).collect();
        self.then.iter().try_for_each(|sql| {
            let used = if sql.contains("?2") { 2 } else { 1 };
            tx.execute_each(sql, sets.iter().map(|set| &set[..used]))
        })?;
        if self.then == OLD_REPORTS.then {
            tallies::recount(tx, &Vec::from_iter(ids.into_iter().map(SessionId::from_bytes)))?;
        }
        Ok(())
    }
}
