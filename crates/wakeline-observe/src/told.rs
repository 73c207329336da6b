//! What an agent tells of its own work, read as the same work would be on the wire.

use wakeline_core::{BlockKind, OwnerKey, Purpose, ReportedCall, ToolResult};

use crate::agent::Agent;
use crate::findings::{Findings, Mark};
use crate::work::{Issued, Workspace};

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
        let Self { id, name, namespace, output } = self;
        let agent = Agent::called(agent.unwrap_or_default());
        let workspace = Workspace { agent, key: key.clone(), places: Vec::new() };
        let work = workspace.understand([Issued { id, name, namespace, ..Issued::default() }]);
        let call = work.calls.into_iter().next().unwrap_or_default();
        let mut result = ToolResult { key: call.key, ..ToolResult::default() };
        if let Some(text) = output {
            Findings::default().read_output(text, &mut result, agent, key);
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
