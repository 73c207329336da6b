//! A trace's calls as a session's detail lists them. They own their data, and so outlive the trace.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_core::{Action, CallKind, CheckKind, Deed, FileOp, Fingerprint, Name, RequestId, Time};

use super::{Latency, Trace, TracedCall};
use crate::mcp::Link;

/// A detail lists this many calls, and this many actions within them. Its report covers all.
const MAX_CALLS: usize = 1000;
const MAX_ACTIONS: usize = 2048;

#[derive(Debug)]
pub struct Listing {
    pub calls: Vec<ActivityView>,
    /// A call or an action was left out.
    pub is_truncated: bool,
}

/// One tool call.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ActivityView {
    pub at: Time,
    /// The request whose response issued it; `None` if only the MCP proxy saw it.
    pub request_id: Option<RequestId>,
    pub thread: Option<Name>,
    pub kind: CallKind,
    pub server: Option<Name>,
    pub tool: Name,
    pub failed: Option<bool>,
    pub truncated: Option<bool>,
    pub latency: Option<Latency>,
    /// How the MCP proxy's record was tied to the session, if there is one.
    pub mcp_link: Option<Link>,
    pub parser_version: Option<u32>,
    pub actions: Vec<ActionView>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ActionView {
    File { operation: FileOp, file_id: Fingerprint, failed: Option<bool> },
    Check { check: CheckKind, failed: Option<bool> },
    SkillLoad { skill: Name, failed: Option<bool> },
    SkillResource { skill: Name, failed: Option<bool> },
}

impl Listing {
    pub fn of(trace: &Trace<'_>) -> Self {
        let mut listing = Self { calls: Vec::new(), is_truncated: trace.calls.len() > MAX_CALLS };
        let mut room = MAX_ACTIONS;
        for call in trace.calls.iter().take(MAX_CALLS) {
            let listed = ActivityView::of(call, trace, room);
            listing.is_truncated |= listed.actions.len() < call.actions().count();
            room -= listed.actions.len();
            listing.calls.push(listed);
        }
        listing
    }
}

impl ActivityView {
    fn of(call: &TracedCall<'_>, trace: &Trace<'_>, max_actions: usize) -> Self {
        let turn = call.issued.map(|(turn, _)| &trace.turns[turn]);
        Self {
            at: call.at,
            request_id: turn.map(|turn| turn.priced.request.id),
            thread: turn.and_then(|turn| turn.priced.request.origin.thread.clone()),
            kind: call.kind(),
            server: call.tool.server.clone(),
            tool: call.tool.name.clone(),
            failed: call.failed,
            truncated: call.truncated,
            latency: call.latency,
            mcp_link: call.direct.map(|(_, link)| link),
            parser_version: turn.and_then(|turn| Some(turn.log?.parser_version)),
            actions: call.actions().take(max_actions).map(ActionView::of).collect(),
        }
    }
}

impl ActionView {
    fn of((action, failed): (&Action, Option<bool>)) -> Self {
        match action.deed.clone() {
            Deed::File(operation, file_id) => Self::File { operation, file_id, failed },
            Deed::Check(check) => Self::Check { check, failed },
            Deed::SkillLoad(skill) => Self::SkillLoad { skill, failed },
            Deed::SkillResource(skill) => Self::SkillResource { skill, failed },
        }
    }
}
