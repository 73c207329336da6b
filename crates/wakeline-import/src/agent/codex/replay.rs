//! Tells the history that a fork or a sub-agent copied from its own. Copied lines get the time of the copy.

use std::time::Duration;

use wakeline_core::Time;
use wakeline_observe::Json;

/// A copy is written in one burst, and no model answers this quickly.
const BURST_GAP: Duration = Duration::from_millis(500);

#[derive(Default)]
pub enum Replay {
    #[default]
    Over,
    /// Until this ordinal.
    Counted(u64),
    /// Until a turn begins whose id is no older than the thread's. With no such ids, until the burst ends.
    Timed { born: Time, last_line: Option<Time> },
}

impl Replay {
    pub fn of(meta: Json<'_>, at: Time) -> Self {
        let [id, parent, base, first_own] =
            meta.fields(["id", "forked_from_id", "history_base", "subagent_history_start_ordinal"]);
        match first_own.count() {
            Some(ordinal) => Self::Counted(ordinal),
            None if parent.is_set() && !base.is_set() => {
                Self::Timed { born: time_in(id).unwrap_or(at), last_line: Some(at) }
            }
            None => Self::Over,
        }
    }

    pub fn covers(&mut self, kind: &str, payload: Json<'_>, ordinal: Json<'_>, at: Time) -> bool {
        let goes_on = match self {
            Self::Over => false,
            Self::Counted(first_own) => ordinal.count().is_some_and(|ordinal| ordinal < *first_own),
            Self::Timed { born, last_line } => {
                let starts_a_turn =
                    kind == "turn_context" || kind == "event_msg" && payload.get("type").is("task_started");
                match starts_a_turn.then(|| time_in(payload.get("turn_id"))).flatten() {
                    Some(began) => {
                        *last_line = None;
                        began < *born
                    }
                    // The copy itself may begin late, after the thread's tools have started.
                    None => last_line.as_mut().is_none_or(|last| {
                        at < std::mem::replace(last, at) + BURST_GAP || kind == "session_meta"
                    }),
                }
            }
        };
        if !goes_on {
            *self = Self::Over;
        }
        goes_on
    }
}

/// When a version 7 UUID was made.
fn time_in(id: Json<'_>) -> Option<Time> {
    let id = id.text().filter(|id| id.len() == 36 && id.as_bytes()[14] == b'7')?;
    i64::from_str_radix(&[id.get(..8)?, id.get(9..13)?].concat(), 16).ok().map(Time::from_millis)
}
