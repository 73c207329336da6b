//! Tool results that are too large, priced over every request whose history holds them.

use std::collections::HashMap;
use std::iter::successors;

use wakeline_core::Note;

use super::history::Histories;
use super::ledger::{Account, Claim, Ledger};
use super::{Basis, Cause, Subject};
use crate::trace::Trace;

/// Claude Code warns of an MCP result of this size, and Codex cuts a command's output here.
pub const LIMIT_TOKENS: u64 = 10_000;
/// More of them fit in no context window.
const MAX_IN_A_PROMPT: usize = 256;

struct Large {
    account: Account,
    bytes: u64,
    /// The bytes of history up to its end.
    ends_at: u64,
    /// The one before it in its history.
    before: Option<usize>,
}

pub fn claim(trace: &Trace<'_>, histories: &mut Histories<'_>, ledger: &mut Ledger<'_>) {
    let tools: HashMap<_, _> =
        trace.calls.iter().filter_map(|call| Some((call.issued?.1.key, &call.tool))).collect();
    // `latest` has the last large result of each history, by its place.
    let (mut large, mut latest) = (Vec::<Large>::new(), vec![None]);
    for (index, turn) in trace.turns.iter().enumerate().filter(|(_, turn)| turn.tokens_in(0).is_some()) {
        let tips = turn.log.and_then(|log| log.tips);
        let Some(place) = tips.and_then(|tips| histories.place(tips.history)) else { continue };
        let history = histories[place];
        let excess = |bytes| turn.chargeable_tokens_in(bytes).saturating_sub(LIMIT_TOKENS);
        for node in (latest.len()..=place).map(|place| histories[place]) {
            let (mut before, mut ends_at) = (latest[node.parent], histories[node.parent].text_bytes);
            for note in node.block.iter().filter(|block| !block.opaque).flat_map(|block| &block.notes) {
                let Note::Result(result) = note else { continue };
                ends_at += result.bytes;
                if excess(result.bytes) > 0 {
                    let (server, tool) =
                        tools.get(&result.key).map(|it| (it.server.clone(), it.name.clone())).unzip();
                    let subject = Subject { server: server.flatten(), tool, ..Subject::default() };
                    let account = ledger.open(Cause::KeptInHistory, subject);
                    large.push(Large { account, bytes: result.bytes, ends_at, before });
                    before = Some(large.len() - 1);
                }
            }
            latest.push(before);
        }
        for result in
            successors(latest[place], |at| large[*at].before).take(MAX_IN_A_PROMPT).map(|at| &large[at])
        {
            let after = turn.chargeable_tokens_in(history.text_bytes.saturating_sub(result.ends_at));
            let end = turn.priced.request.context_tokens.unwrap_or(0).saturating_sub(after);
            let tokens = excess(result.bytes).min(end);
            if tokens > 0 {
                let claim = Claim { turn: index, tokens: Some(tokens), basis: Basis::Estimated };
                ledger.charge(result.account, claim, |purse| Some(purse.take_tokens(end - tokens..end)));
            }
        }
    }
}
