use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::mcp::Link;
use wakeline_analysis::trace::{Latency, Trace, TracedCall};
use wakeline_core::{Action, CallKind, CheckKind, Deed, FileOp, Fingerprint, Name, RequestId, Time};

/// A detail lists this many calls, and this many actions within them. Its report covers all.
const MAX_RECORDS: usize = 1000;
const MAX_ACTIONS: usize = 2048;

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

impl ActivityView {
    /// Also says whether anything was left out.
    pub(super) fn list(trace: &Trace<'_>) -> (Vec<Self>, bool) {
        let (mut room, mut is_cut) = (MAX_ACTIONS, trace.calls.len() > MAX_RECORDS);
        let records = trace.calls.iter().take(MAX_RECORDS).map(|call| {
            let record = Self::of(call, trace, room);
            is_cut |= record.actions.len() < call.actions().count();
            room -= record.actions.len();
            record
        });
        (records.collect(), is_cut)
    }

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
