//! What an agent tells of its own work, read as the same work would be on the wire.

use wakeline_core::{BlockKind, OwnerKey, Purpose, ReportedCall, ToolResult};

use crate::agent::Agent;
use crate::findings::{Findings, Mark, Reading};
use crate::prints::Print;
use crate::protocol::RawCall;
use crate::work::Workspace;

/// A call that has ended.
#[derive(Clone, Copy, Default)]
pub struct Told<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    pub output: Option<&'a str>,
}

impl Told<'_> {
    /// Gives the call's tool, its kind and its key, and what its output shows.
    pub fn read(self, agent: Option<&str>, key: &OwnerKey) -> ReportedCall {
        let (agent, mut raw) = (Agent::called(agent.unwrap_or_default()), RawCall::default());
        (raw.id, raw.name, raw.namespace) =
            (self.id.into(), self.name.into(), self.namespace.map(Into::into));
        let work = Workspace { agent, key: key.clone(), places: Vec::new() }.understand(&[raw]);
        let call = work.calls.into_iter().next().unwrap_or_default();
        let mut result = ToolResult { key: call.key, ..ToolResult::default() };
        if let Some(text) = self.output {
            (result.bytes, result.content) = (text.len() as u64, Print::Result.of(key, text));
            (agent.read_result)(&mut Reading {
                text,
                result: &mut result,
                findings: &mut Findings::default(),
                key,
            });
        }
        ReportedCall { tool: call.tool, kind: call.kind, result, ..ReportedCall::default() }
    }
}

pub fn purpose_of_system_prompt(agent: &str, text: &str) -> Purpose {
    let mut findings = Findings::default();
    (Agent::called(agent).read_text)(text, BlockKind::System, &mut findings);
    match findings.marks {
        marks if marks.contains(Mark::Title) => Purpose::Side,
        marks if marks.contains(Mark::Compaction) => Purpose::Compaction,
        _ => Purpose::Turn,
    }
}
