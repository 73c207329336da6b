//! A sampled session, with what a person needs to judge its grouping.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::calibration::{Neighbour, Verdict, longest_pause_ms};
use wakeline_core::{Name, SessionId, Tags, Time};
use wakeline_store::Sampled;

use crate::words;

#[derive(Debug, Serialize, JsonSchema)]
pub struct SampleView {
    pub id: SessionId,
    pub verdict: Option<Verdict>,
    pub owner: Option<String>,
    pub harness: Option<Name>,
    pub external_session_id: Option<Name>,
    pub tags: Tags,
    pub started_at: Time,
    pub ended_at: Time,
    pub request_count: u64,
    /// `None` when no pause was long enough to end active time.
    pub longest_pause_ms: Option<u64>,
    pub before: Option<Neighbour>,
    pub after: Option<Neighbour>,
}

#[derive(Serialize, JsonSchema)]
pub struct SampleList {
    items: Vec<SampleView>,
    total: usize,
}

impl SampleList {
    pub fn of(items: Vec<SampleView>) -> Self {
        Self { total: items.len(), items }
    }
}

impl SampleView {
    pub const HEADINGS: [&str; 8] = [
        "Owner",
        "Agent",
        "Agent's id",
        "Session before",
        "Session after",
        "Requests",
        "Length",
        "Longest pause",
    ];
    /// The position of the first heading over figures.
    pub const FIRST_NUMBER: usize = 5;

    pub(super) fn of(Sampled { session, owner_name, verdict, before, after }: Sampled) -> Self {
        Self {
            id: session.id,
            verdict,
            owner: owner_name,
            started_at: session.totals.started_at,
            ended_at: session.totals.ended_at,
            request_count: session.totals.requests,
            longest_pause_ms: longest_pause_ms(&session),
            harness: session.agent,
            external_session_id: session.external_id,
            tags: session.tags,
            before,
            after,
        }
    }

    /// One for each of [`Self::HEADINGS`].
    pub fn cells(&self) -> [String; 8] {
        [
            words::or_unknown(self.owner.as_ref()),
            words::or_unknown(self.harness.as_ref()),
            self.external_session_id.as_ref().map_or("None".into(), |id| shortened(id)),
            self.before.as_ref().map_or("None near".into(), describe),
            self.after.as_ref().map_or("None near".into(), describe),
            words::count(self.request_count),
            words::duration(self.ended_at.millis_since(self.started_at)),
            self.longest_pause_ms.map_or("≤ 2 min".into(), words::duration),
        ]
    }
}

/// Its end, since many agents' ids start with a time.
fn shortened(id: &str) -> String {
    match id.char_indices().rev().nth(11) {
        Some((start, _)) if start > 0 => format!("…{}", &id[start..]),
        _ => id.into(),
    }
}

fn describe(neighbour: &Neighbour) -> String {
    let gap = neighbour.gap_ms.map_or("Overlaps".into(), |gap| format!("{} apart", words::duration(gap)));
    let id = match neighbour.same_external_id {
        Some(true) => "same id",
        Some(false) => "other id",
        None => "no id",
    };
    format!("{gap}, {id}{}", if neighbour.same_tags { "" } else { ", other tags" })
}
