//! Calls that were made again to no effect, and failures that came back unchanged.

use std::collections::{BTreeMap, HashMap};

use wakeline_core::{Deed, FileOp, Fingerprint, Name, Note, Outcome, Purpose, ToolResult};

use super::history::{Histories, Place};
use super::ledger::{Claim, Ledger};
use super::{Basis, Cause, Subject};
use crate::trace::{Facts, Trace, TracedCall};

/// A second try is ordinary.
pub const MIN_REPEATS: usize = 3;
/// The longest cycle that is noticed. A call that comes back after more others is ordinary work.
const CYCLE: usize = 8;
/// A shorter error, such as `Exit code 1`, is the same for unrelated calls.
const TELLING_BYTES: u64 = 32;
/// How much the size of a result that states its own duration may vary.
const TIMING_BYTES: u64 = 4;
/// These are meant to be called until something else ends.
const WAITS: [&str; 5] = ["wait", "wait_agent", "sleep", "TaskOutput", "BashOutput"];

#[derive(Clone, Copy)]
struct Step<'t, 'a> {
    call: &'t TracedCall<'a>,
    arguments: Option<Fingerprint>,
    /// `None` when only the result's size is known.
    result: Option<&'a ToolResult>,
    /// That of the request that issued it.
    history: Option<Place>,
    /// How many changes may have been made by the time that it began, and that it ended.
    changes_before: u64,
    changes_after: u64,
}

struct Run<'t, 'a> {
    last: Step<'t, 'a>,
    turns: Vec<usize>,
    /// Its calls had different arguments.
    varies: bool,
}

/// What is going on in one task.
#[derive(Default)]
struct Task<'t, 'a> {
    /// The last [`CYCLE`] at most.
    recent: Vec<Run<'t, 'a>>,
    /// Its calls that may have changed something, whether or not a write was seen.
    possible_changes: u64,
}

/// The most `repeats` that a loop finding of the session would have, or 0.
pub fn longest_loop(facts: &Facts) -> u64 {
    let trace = Trace::of(facts);
    runs(facts, &trace, &issued(&trace), &mut Histories::new(&facts.blocks))
        .iter()
        .map(|run| run.turns.len() as u64)
        .max()
        .unwrap_or(0)
}

/// How many calls each turn issued.
fn issued(trace: &Trace<'_>) -> Vec<u64> {
    let mut issued = vec![0; trace.turns.len()];
    trace.calls.iter().filter_map(|call| call.issued).for_each(|(turn, _)| issued[turn] += 1);
    issued
}

pub fn claim(facts: &Facts, trace: &Trace<'_>, histories: &mut Histories<'_>, ledger: &mut Ledger<'_>) {
    let issued = issued(trace);
    let mut runs = runs(facts, trace, &issued, histories);
    runs.sort_by_key(|run| run.turns[0]);
    let mut shares = issued.clone();
    for Run { last: Step { call, .. }, turns, .. } in runs {
        let cause = if call.failed == Some(true) { Cause::RepeatedFailure } else { Cause::RepeatedCall };
        let (server, tool) = (call.tool.server.clone(), Some(call.tool.name.clone()));
        let account = ledger.open(cause, Subject { server, tool, ..Subject::default() });
        let repeats = &mut ledger.finding(account).repeats;
        *repeats = (*repeats).max(Some(turns.len() as u64));
        for turn in turns.into_iter().skip(1) {
            let basis = if issued[turn] == 1 { Basis::Measured } else { Basis::Estimated };
            ledger.charge(account, Claim { turn, tokens: None, basis }, |purse| {
                Some(purse.take_share(shares[turn]))
            });
            shares[turn] -= 1;
        }
    }
}

fn runs<'t, 'a>(
    facts: &'a Facts,
    trace: &'t Trace<'a>,
    issued: &[u64],
    histories: &mut Histories<'_>,
) -> Vec<Run<'t, 'a>> {
    let (results, tasks) = (results(facts), tasks(trace, issued));
    let (mut open, mut ended, mut writes) = (BTreeMap::<usize, Task<'_, '_>>::new(), Vec::new(), 0);
    for call in &trace.calls {
        let Some((turn, made)) = call.issued else { continue };
        let writes_before = writes;
        writes += u64::from(call.actions().any(|(action, failed)| {
            matches!(action.deed, Deed::File(FileOp::Create | FileOp::Edit | FileOp::Delete, _))
                && failed != Some(true)
        }));
        let has_ended = call.answered_in.is_some() || call.failed.is_some();
        if !has_ended || made.follows.is_some() || WAITS.contains(&call.tool.name.as_str()) {
            continue;
        }
        let result = results.get(&made.key).copied().flatten().filter(|_| !made.key_is_positional);
        let history = trace.turns[turn].log.and_then(|log| histories.place(log.tips?.history));
        let Task { recent, possible_changes } = open.entry(tasks[turn]).or_default();
        let changes_before = writes_before + *possible_changes;
        let mut step =
            Step { call, arguments: made.arguments, result, history, changes_before, changes_after: 0 };
        // A command or a click can change things without a write that is seen, unless it too is a repeat.
        let is_old = recent.iter().any(|run| step.is_same_call(&run.last) && step.has_like_result(&run.last));
        *possible_changes += u64::from(!is_old && call.failed != Some(true) && !only_reads(call));
        step.changes_after = writes + *possible_changes;
        let goes_on = |run: &Run<'_, '_>| step.repeats(&run.last) && step.follows(&run.last, histories);
        let mut run = match recent.iter().rposition(goes_on) {
            Some(index) => recent.remove(index),
            None => Run { last: step, turns: Vec::new(), varies: false },
        };
        // The same call with another result, or a tool that works again, is progress.
        let is_over = |other: &mut Run<'_, '_>| {
            step.is_same_call(&other.last)
                || other.varies && other.last.call.tool == call.tool && call.failed == Some(false)
        };
        ended.extend(recent.extract_if(.., is_over));
        run.varies |= !run.turns.is_empty() && !step.is_same_call(&run.last);
        run.turns.extend((run.turns.last() != Some(&turn)).then_some(turn));
        recent.push(Run { last: step, ..run });
        ended.extend(recent.drain(..recent.len().saturating_sub(CYCLE)));
    }
    ended.extend(open.into_values().flat_map(|task| task.recent));
    ended.retain(|run| run.turns.len() >= MIN_REPEATS);
    ended
}

fn only_reads(call: &TracedCall<'_>) -> bool {
    let mut deeds = call.actions().map(|(action, _)| &action.deed).peekable();
    deeds.peek().is_some() && deeds.all(|deed| matches!(deed, Deed::File(FileOp::Read | FileOp::Search, _)))
}

/// Each call's result. A key that stands for different ones gives none.
fn results(facts: &Facts) -> HashMap<Fingerprint, Option<&ToolResult>> {
    let mut results = HashMap::new();
    for note in facts.blocks.values().flat_map(|block| &block.notes) {
        if let Note::Result(result) = note {
            results
                .entry(result.key)
                .or_insert(Some(result))
                .take_if(|known| known.content != result.content);
        }
    }
    results
}

/// For each turn, the first of its task. A task ends with an answer that calls nothing, since the user may then
/// ask for the same again.
fn tasks(trace: &Trace<'_>, issued: &[u64]) -> Vec<usize> {
    let mut current = HashMap::<Option<&Name>, usize>::new();
    let mut tasks = Vec::with_capacity(issued.len());
    for (index, turn) in trace.turns.iter().enumerate() {
        let request = &turn.priced.request;
        let thread = request.origin.thread.as_ref();
        tasks.push(*current.entry(thread).or_insert(index));
        if issued[index] == 0
            && request.outcome == Outcome::Succeeded
            && request.origin.purpose == Purpose::Turn
        {
            current.remove(&thread);
        }
    }
    tasks
}

impl Step<'_, '_> {
    fn is_same_call(&self, other: &Step<'_, '_>) -> bool {
        self.call.tool == other.call.tool && self.arguments.is_some() && self.arguments == other.arguments
    }

    /// Sub-agents that are not named share a thread, and may well make the same calls.
    fn follows(&self, earlier: &Step<'_, '_>, histories: &Histories<'_>) -> bool {
        self.history.zip(earlier.history).is_none_or(|(now, before)| {
            histories[now].messages > histories[before].messages
                || histories[histories.fork(now, before)].has_begun
        })
    }

    fn has_like_result(&self, other: &Step<'_, '_>) -> bool {
        match self.result.zip(other.result) {
            Some((a, b)) => {
                a.content == b.content || a.duration_ms.is_some() && a.bytes.abs_diff(b.bytes) <= TIMING_BYTES
            }
            None => self.call.result_bytes.is_some() && self.call.result_bytes == other.call.result_bytes,
        }
    }

    fn repeats(&self, earlier: &Step<'_, '_>) -> bool {
        let [failed, failed_before] = [self, earlier].map(|step| step.call.failed == Some(true));
        if self.call.tool != earlier.call.tool || failed != failed_before {
            return false;
        }
        let nothing_changed = self.changes_before == earlier.changes_after;
        // After a change, a like size is no evidence: "3 failed" is as long as "2 failed".
        let same_result =
            self.result.filter(|now| earlier.result.is_some_and(|before| before.content == now.content));
        match (failed, self.is_same_call(earlier)) {
            (true, true) => same_result.is_some() || nothing_changed,
            (true, false) => same_result.is_some_and(|result| result.bytes >= TELLING_BYTES),
            (false, is_same_call) => is_same_call && nothing_changed && self.has_like_result(earlier),
        }
    }
}
