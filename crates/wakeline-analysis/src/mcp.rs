//! Which session a call through the MCP proxy belongs to. It is decided on reading, so that it does not matter
//! whether the call or the session's requests arrived first.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_core::{McpCall, Name, SessionId, Time};

use crate::session::{IDLE_GAP, Session};

/// A call follows the response that issued it. With no id, one that comes later than this is not the session's.
const FOLLOWS_WITHIN: Duration = Duration::from_secs(2 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Link {
    /// The call named the session.
    Id,
    /// Its owner had just one session going.
    Time,
    /// Its owner had several.
    Ambiguous,
}

/// When a call must have started to have any chance of being this session's.
pub fn reach(session: &Session) -> (Time, Time) {
    (session.totals.started_at - FOLLOWS_WITHIN, session.totals.ended_at + IDLE_GAP)
}

/// The times at which a session must have ended, at the earliest, and started, at the latest, to have a call
/// that started at `at` within its [`reach`].
pub fn candidates_span(at: Time) -> (Time, Time) {
    (at - IDLE_GAP, at + FOLLOWS_WITHIN)
}

/// The sessions that may own `call`, out of its owner's `sessions`.
pub fn link<'a>(
    call: &McpCall,
    sessions: impl IntoIterator<Item = &'a Session>,
) -> Option<(Link, Vec<SessionId>)> {
    let at = call.started_at;
    let agrees = |theirs: &Option<Name>, ours: &Option<Name>| theirs.is_none() || theirs == ours;
    let eligible = |session: &&Session| {
        let ((from, to), totals) = (reach(session), &session.totals);
        let in_time = match call.origin.external_session {
            Some(_) => from <= at && at <= to,
            // One that names the model's call can be told from others, however long it waited for approval.
            None => {
                let until = if call.call.is_some() { to } else { totals.ended_at + FOLLOWS_WITHIN };
                totals.started_at <= at && at <= until && totals.has_work()
            }
        };
        session.owner == call.origin.owner
            && in_time
            && agrees(&call.origin.external_session, &session.external_id)
            && (call.origin.external_session.is_some() || agrees(&call.origin.agent, &session.agent))
            && (call.origin.tags.is_empty() || call.origin.tags == session.tags)
    };
    let ids: Vec<_> = sessions.into_iter().filter(eligible).map(|session| session.id).collect();
    let link = match (ids.len(), &call.origin.external_session) {
        (0, _) => return None,
        (1, Some(_)) => Link::Id,
        (1, None) => Link::Time,
        _ => Link::Ambiguous,
    };
    Some((link, ids))
}
