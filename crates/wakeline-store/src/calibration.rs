//! The evidence for calibration, and its record. Each change is stored with its audit entry.

mod prices;
mod sample;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_analysis::calibration::{Calibration, Reported};
use wakeline_core::{Fingerprint, SessionId, Time};

pub use self::sample::{Mark, MarkRefusal, Sampled};
use crate::db::{Row, Tx, params};
use crate::people::audit;
use crate::{AuditEntry, Error, Result, Store, reports, settings};

/// Sessions that started earlier are no evidence.
const SINCE: &str = "calibration_since";

/// The latest, so that what is judged is the score as it would be shown now.
const LATEST: &str = "SELECT id, facts, report_settings, report_watermark - watermark FROM sessions
    WHERE state = 'finalized' AND started_at >= ?1 ORDER BY started_at DESC, id DESC LIMIT 1000";

/// A calibration that passed. It is never changed or deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: String,
    pub approved_at: Time,
    /// The version of the report settings that it was made under.
    pub settings: Fingerprint,
    pub evidence: Calibration,
}

impl Store {
    /// The latest sessions' reports that were made with `settings`, and how many sessions have no such report.
    pub fn calibration_reports(&self, settings: Fingerprint) -> Result<(Vec<Reported>, u64)> {
        self.pool.read(|tx| {
            let since = since(tx)?;
            let latest = tx.query(LATEST, params![since], |row| {
                let is_current =
                    row.optional_int(2)? == Some(settings.0.cast_signed()) && row.optional_int(3)? == Some(0);
                let id = row.id(0, SessionId::from_bytes)?;
                Ok(sample::is_work(&row.facts(1)?).then_some(is_current.then_some(id)))
            })?;
            let sessions: Vec<_> = latest.into_iter().flatten().collect();
            let reports = reports::latest(tx, sessions.iter().flatten().copied())?;
            let reported = |id: &SessionId| Some(Reported::of(*id, reports.get(id)?));
            let reported: Vec<_> = sessions.iter().flatten().filter_map(reported).collect();
            let unreported = (sessions.len() - reported.len()) as u64;
            Ok((reported, unreported))
        })
    }

    /// Forgets all marks and price comparisons, and takes only sessions from `since` on. Approvals stay.
    pub fn restart_calibration(&self, since: Time, entry: &AuditEntry) -> Result<()> {
        self.pool.write(|tx| {
            tx.execute("DELETE FROM calibration_marks", [])?;
            tx.execute("DELETE FROM calibration_prices", [])?;
            settings::set(tx, SINCE, &since.to_string())?;
            audit(tx, entry)
        })
    }

    /// Gives the stored approval of this id, which is the earlier one if there was one.
    pub fn approve(&self, approval: Approval, entry: &AuditEntry) -> Result<Approval> {
        let body = serde_json::to_string(&approval).map_err(Error::encoding)?;
        self.pool.write(|tx| {
            if let Some(earlier) = find_approval(tx, &approval.id)? {
                return Ok(earlier);
            }
            tx.execute(
                "INSERT INTO calibration_approvals (id, created_at, body) VALUES (?1, ?2, ?3)",
                params![approval.id.as_str(), approval.approved_at, body.as_str()],
            )?;
            audit(tx, entry).map(|()| approval)
        })
    }

    /// The one with this id if there is one, and otherwise the latest.
    pub fn approval(&self, id: Option<&str>) -> Result<Option<Approval>> {
        let latest = "SELECT body FROM calibration_approvals ORDER BY created_at DESC, id LIMIT 1";
        self.pool.read(|tx| match id.map(|id| find_approval(tx, id)).transpose()?.flatten() {
            None => tx.query_one(latest, [], approval),
            found => Ok(found),
        })
    }
}

fn find_approval(tx: &mut Tx, id: &str) -> Result<Option<Approval>> {
    tx.query_one("SELECT body FROM calibration_approvals WHERE id = ?1", params![id], approval)
}

fn approval(row: &Row<'_>) -> Result<Approval> {
    serde_json::from_str(row.text(0)?.unwrap_or_default()).map_err(Error::encoding)
}

fn since(tx: &mut Tx) -> Result<Time> {
    settings::get(tx, SINCE)?.map_or(Ok(Time::default()), |text| text.parse().map_err(Error::encoding))
}
