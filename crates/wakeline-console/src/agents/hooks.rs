//! What `wakeline hook` sends: when an agent's sessions start, go on and end, and where.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Caller, Declaration, Event, Machine, Name, Origin, Record, Source, Time};

use crate::failure::Failure;
use crate::routes::{KeyCall, POST, Routes};

const MAX_AGE: Duration = Duration::from_hours(90 * 24);
/// A smaller difference between two clocks cannot be told from a batch's time in transit. Correcting for that
/// would reorder events that came in different batches.
const MIN_SKEW: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HookBatch {
    /// By the same clock as the events' times.
    pub sent_at: Time,
    pub machine_fingerprint: Option<String>,
    pub events: Vec<HookEvent>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HookEvent {
    pub agent_type: Name,
    pub session_id: Name,
    /// `started`, `active`, `completed` or `failed`.
    #[schemars(with = "String")]
    pub event: Event,
    pub at: Time,
    pub project: Option<Name>,
}

/// An event is ignored if it is over 90 days old, or if its agent or session is not a plain id.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HookReceipt {
    pub accepted: usize,
    pub ignored: usize,
}

pub fn add(routes: &mut Routes) {
    routes.keyed(POST, "/api/v1/agents/hooks", "Report a batch of coding agents' hook events", receive);
}

fn receive(KeyCall { console, caller, .. }: &KeyCall<'_>, batch: HookBatch) -> Result<HookReceipt, Failure> {
    if batch.events.len() > HookBatch::MAX_EVENTS {
        return Err(Failure::BadRequest(format!(
            "A batch can have {} events at most.",
            HookBatch::MAX_EVENTS
        )));
    }
    let records = batch.records(caller, console.clock.now());
    (console.agents.record)(&records)?;
    Ok(HookReceipt { accepted: records.len(), ignored: batch.events.len() - records.len() })
}

impl HookBatch {
    pub const MAX_EVENTS: usize = 1000;

    /// With their times moved to the clock that reads `now`.
    pub fn records(&self, caller: &Caller, now: Time) -> Vec<Record> {
        let is_in_step = (now - MIN_SKEW..=now + MIN_SKEW).contains(&self.sent_at);
        let sent_at = if is_in_step { self.sent_at } else { now };
        let machine = self.machine_fingerprint.as_deref().and_then(Machine::parse);
        let record = |event: &HookEvent| {
            let age = Some(Duration::from_millis(self.sent_at.millis_since(event.at)))
                .filter(|age| *age <= MAX_AGE)?;
            let origin = Origin {
                agent: Some(Name::token(&event.agent_type.to_lowercase())?),
                external_session: Some(Name::token(&event.session_id)?),
                project: event.project.as_deref().and_then(Name::full_path),
                machine,
                is_coding_agent: true,
                ..caller.origin()
            };
            let declaration = Declaration {
                source: Source::Hook,
                origin,
                at: now.min(sent_at - age),
                event: event.event,
                ..Declaration::default()
            };
            Some(Record::Declaration(declaration.into()))
        };
        self.events.iter().filter_map(record).collect()
    }
}
