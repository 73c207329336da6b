//! Joins each call to the result that a later request of its thread carries.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_core::{
    Action, Block, Call, CallKind, Evidence, Fingerprint, McpCall, Name, Note, Outcome, Purpose,
    ReportedCall, Time, ToolName, ToolResult,
};

use super::{Turn, added_from};
use crate::mcp::Link;

#[derive(Default)]
pub struct TracedCall<'a> {
    pub at: Time,
    pub tool: ToolName,
    /// The turn whose response issued it, and the call as issued; `None` if no response showed it.
    pub issued: Option<(usize, &'a Call)>,
    /// The turn that carried its result to the model.
    pub answered_in: Option<usize>,
    /// The MCP proxy's record of it.
    pub direct: Option<(&'a McpCall, Link)>,
    /// The agent's own record of it.
    pub reported: Option<&'a ReportedCall>,
    pub failed: Option<bool>,
    pub truncated: Option<bool>,
    pub result_bytes: Option<u64>,
    pub latency: Option<Latency>,
    pub never_ran: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Latency {
    pub ms: u64,
    /// It is the pause until the next request, which also holds any wait for the user's approval.
    pub is_estimate: bool,
}

impl<'a> TracedCall<'a> {
    pub fn kind(&self) -> CallKind {
        let known = self.issued.map(|(_, call)| call.kind).or(self.reported.map(|report| report.kind));
        known.filter(|_| self.direct.is_none()).unwrap_or(CallKind::Mcp)
    }

    /// Each action, with whether it failed.
    pub fn actions(&self) -> impl Iterator<Item = (&'a Action, Option<bool>)> {
        self.issued.filter(|_| !self.never_ran).into_iter().flat_map(|(_, call)| &call.actions).map(
            |action| {
                let failed = match action.evidence {
                    Evidence::Full => self.failed,
                    Evidence::SuccessOnly => self.failed.filter(|failed| !failed),
                    Evidence::None => None,
                };
                (action, failed)
            },
        )
    }
}

#[derive(Default)]
pub struct Calls<'a> {
    traced: Vec<TracedCall<'a>>,
    /// By thread and key. A script's steps share a key, and lie together.
    unanswered: HashMap<(Option<&'a Name>, Fingerprint), Range<usize>>,
    /// Calls whose command was still running when they returned.
    running: HashMap<Fingerprint, usize>,
    /// How many calls each turn issued.
    issued_by_turn: Vec<usize>,
}

impl<'a> Calls<'a> {
    /// Takes the calls of the last turn's response.
    pub fn issue(&mut self, turns: &[Turn<'a>]) {
        let Some(turn) = turns.last() else { return };
        let (request, calls) =
            (&turn.priced.request, turn.log.and_then(|log| log.calls.as_deref()).unwrap_or_default());
        self.issued_by_turn.push(calls.len());
        for steps in calls.chunk_by(|a, b| a.in_script && a.key == b.key) {
            // Some servers number their calls anew in each response, so only an unanswered one can be a repeat.
            let first = &steps[0];
            let waiting = self
                .unanswered
                .get(&(request.origin.thread.as_ref(), first.key))
                .and_then(|steps| self.traced[steps.start].issued);
            if !first.key_is_positional && waiting.is_some_and(|(_, call)| call.arguments == first.arguments)
            {
                continue;
            }
            let start = self.traced.len();
            self.traced.extend(steps.iter().map(|call| TracedCall {
                at: request.ended_at,
                tool: call.tool.clone(),
                issued: Some((turns.len() - 1, call)),
                ..TracedCall::default()
            }));
            self.unanswered.insert((request.origin.thread.as_ref(), first.key), start..self.traced.len());
        }
    }

    /// Takes the results in the last turn's new blocks. The latest wins: a rewritten history repeats old ones.
    pub fn answer(&mut self, turns: &[Turn<'a>], new_blocks: &[&'a Block]) {
        let Some(turn) = turns.last() else { return };
        let mut durations: Vec<_> = turn.log.iter().flat_map(|log| &log.tool_durations).collect();
        let (origin, added_from) = (&turn.priced.request.origin, added_from(new_blocks));
        let notes = new_blocks
            .iter()
            .enumerate()
            .flat_map(|(position, block)| block.notes.iter().map(move |note| (position, note)));
        for (position, note) in notes.rev() {
            let Note::Result(result) = note else { continue };
            // A sub-agent that is forked from the main thread can be the first to carry one of its results.
            let thread = origin
                .thread
                .as_ref()
                .filter(|thread| self.unanswered.contains_key(&(Some(*thread), result.key)));
            let Entry::Occupied(waiting) = self.unanswered.entry((thread, result.key)) else {
                continue;
            };
            // With no id, an old result that a rewritten history repeats would pass for this call's.
            let is_positional =
                self.traced[waiting.get().start].issued.is_some_and(|(_, call)| call.key_is_positional);
            let is_own = position >= added_from
                && thread == origin.thread.as_ref()
                && origin.purpose != Purpose::Compaction;
            if is_positional && !is_own {
                continue;
            }
            let steps = waiting.remove();
            let is_alone = steps.len() == 1;
            let verdicts = verdicts(&self.traced[steps.clone()], result);
            for (index, failed) in steps.zip(verdicts) {
                let call = &mut self.traced[index];
                let Some((issued_in, issued)) = call.issued else { continue };
                let in_header = durations
                    .iter()
                    .rposition(|(name, _)| is_name_of(name, &call.tool))
                    .map(|at| durations.remove(at).1);
                let reported = result
                    .duration_ms
                    .filter(|_| is_alone)
                    .or(in_header)
                    .map(|ms| Latency { ms, is_estimate: false });
                let pause = turn.priced.request.started_at.millis_since(call.at);
                call.latency = reported
                    .or((self.issued_by_turn[issued_in] == 1)
                        .then_some(Latency { ms: pause, is_estimate: true }));
                (call.answered_in, call.failed, call.never_ran) =
                    (Some(turns.len() - 1), failed, result.never_ran);
                call.truncated = Some(result.truncated).filter(|truncated| is_alone || !truncated);
                call.result_bytes = is_alone.then_some(result.bytes);
                self.follow_up(index, issued, result.still_running.filter(|_| is_alone));
            }
        }
    }

    /// A call that was never answered, in a response that broke off, was never run.
    pub fn finish(mut self, turns: &[Turn<'a>]) -> Vec<TracedCall<'a>> {
        let was_whole = |(turn, _): (usize, &Call)| turns[turn].priced.request.outcome == Outcome::Succeeded;
        self.traced.retain(|call| call.answered_in.is_some() || call.issued.is_some_and(was_whole));
        self.traced
    }

    /// The exit of a long command shows in the result of a later call that waits for it, and belongs to the first.
    fn follow_up(&mut self, index: usize, call: &Call, still_running: Option<Fingerprint>) {
        match (call.follows.and_then(|process| self.running.get(&process)), still_running) {
            (Some(started), _) => {
                let exit = self.traced[index].failed.replace(false);
                self.traced[*started].failed = exit.or(self.traced[*started].failed);
            }
            (None, Some(process)) => drop(self.running.insert(process, index)),
            (None, None) => {}
        }
    }
}

/// Whether Claude Code's name for a tool, in its header of durations, is this tool.
fn is_name_of(name: &Name, tool: &ToolName) -> bool {
    if tool.server.is_some() { name.ends_with(&*tool.name) } else { *name == tool.name }
}

/// Whether each step failed. A script shows a command's or an MCP call's result only by printing it, and any
/// other failing step throws.
pub fn verdicts(steps: &[TracedCall<'_>], result: &ToolResult) -> Vec<Option<bool>> {
    if !steps.iter().any(|step| step.issued.is_some_and(|(_, call)| call.in_script)) {
        return vec![result.failed; steps.len()];
    }
    let count = |kind: CallKind| steps.iter().filter(|step| step.kind() == kind).count();
    let printed =
        |all: &'_ [bool], kind| Vec::from(if all.len() == count(kind) { all } else { &[] }).into_iter();
    let mut commands = printed(&result.printed_commands, CallKind::Shell);
    let mut mcp_calls = printed(&result.printed_mcp_calls, CallKind::Mcp);
    let throwers = steps.len() - count(CallKind::Shell) - count(CallKind::Mcp);
    let threw = result.failed == Some(true);
    let verdict = |step: &TracedCall<'_>| match step.kind() {
        CallKind::Shell => commands.next().or((threw && steps.len() == 1).then_some(true)),
        CallKind::Mcp => mcp_calls.next().or((threw && steps.len() == 1).then_some(true)),
        _ if threw => (throwers == 1).then_some(true),
        _ => result.failed,
    };
    steps.iter().map(verdict).collect()
}
