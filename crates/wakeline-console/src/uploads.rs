//! Where `wakeline import --server` sends its facts. Nothing in an upload is taken on trust.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_import::{Admission, Entry, Skip, Tally};

use crate::failure::Failure;
use crate::routes::{GET, KeyCall, Nothing, POST, Routes};

pub const MAX_ENTRIES: usize = 5000;
/// That of any body sent to the API.
pub const MAX_BYTES: usize = 2 << 20;
const PATH: &str = "/api/v1/agents/uploads";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UploadTerms {
    /// Changes when the database is replaced or the owner is deleted, so that clients send everything again.
    pub database: String,
    pub usage_retention_days: u32,
    pub request_log_retention_days: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Upload {
    /// As `wakeline import` of the same release makes them.
    #[schemars(with = "Vec<serde_json::Value>")]
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub accepted: u64,
    /// Requests that retention would delete at once.
    pub too_old: u64,
    /// Records that are dated in the future, or have impossible figures.
    pub out_of_range: u64,
}

pub fn add(routes: &mut Routes) {
    routes.keyed(GET, PATH, "What an upload may hold", terms);
    routes.keyed(POST, PATH, "Upload the facts of transcripts, for the key's own owner", upload);
}

fn terms(KeyCall { console, caller, .. }: &KeyCall<'_>, _: Nothing) -> Result<UploadTerms, Failure> {
    let retention = console.agents.retention;
    let [usage_retention_days, request_log_retention_days] =
        [retention.usage, retention.request_logs].map(|kept| (kept.as_secs() / 86_400) as u32);
    Ok(UploadTerms {
        database: console.store.begin_import(caller.owner, rand::random)?,
        usage_retention_days,
        request_log_retention_days,
    })
}

fn upload(
    KeyCall { console, caller, .. }: &KeyCall<'_>,
    Upload { entries }: Upload,
) -> Result<Receipt, Failure> {
    if entries.len() > MAX_ENTRIES {
        return Err(Failure::BadRequest(format!("An upload holds at most {MAX_ENTRIES} entries.")));
    }
    let roots = console.project_roots();
    let (retention, now) = (console.agents.retention.usage, console.clock.now());
    let admission = Admission { caller, project_roots: roots.as_deref(), retention, now };
    if !entries.iter().all(|entry| admission.is_own(entry)) {
        return Err(Failure::Forbidden("A key can upload only its own owner's transcripts."));
    }
    let mut tally = Tally::default();
    let admitted = entries.into_iter().filter(|entry| admission.admits(&entry.record, &mut tally));
    let records: Vec<_> = admitted.map(|entry| admission.seal(entry.record)).collect();
    (console.agents.record)(&records)?;
    let [too_old, out_of_range] = [Skip::TooOld, Skip::OutOfRange]
        .map(|reason| tally.skipped.get(&reason).map_or(0, |skipped| skipped.count));
    Ok(Receipt { accepted: records.len() as u64, too_old, out_of_range })
}
