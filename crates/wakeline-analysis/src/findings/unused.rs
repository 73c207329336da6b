//! Tool servers and skills that every prompt carried, and that the session never used.

use std::collections::{BTreeMap, BTreeSet};

use wakeline_core::{Deed, Name, Outcome, Purpose};

use super::ledger::{Claim, Ledger};
use super::{Basis, Cause, Subject};
use crate::trace::{Trace, Turn};

/// A few short entries are what skills are meant to cost.
const MIN_SKILL_TOKENS: u64 = 500;
const MAX_NAMED_SKILLS: usize = 32;

pub fn claim(trace: &Trace<'_>, ledger: &mut Ledger<'_>) {
    // An answer that was not read may have used any of them.
    let hides_calls = |turn: &Turn<'_>| {
        let request = &turn.priced.request;
        request.outcome == Outcome::Succeeded
            && request.origin.purpose == Purpose::Turn
            && turn.log.is_none_or(|log| log.calls.is_none())
    };
    if trace.turns.iter().any(hides_calls) {
        return;
    }
    // Codex respells a server's hyphens, and the MCP proxy does not.
    let plain = |server: &Name| server.replace('-', "_");
    let called: BTreeSet<_> = trace.calls.iter().filter_map(|call| call.tool.server.as_ref()).collect();
    let called: BTreeSet<_> = called.into_iter().map(plain).collect();
    let (skills, unused_bytes) = unused_skills(trace);
    let listed_bytes: u64 = trace.skills.values().sum();
    let skills = ledger.open(Cause::NeverLoaded, Subject { skills, ..Subject::default() });

    let mut servers = BTreeMap::new();
    for (index, turn) in trace.turns.iter().enumerate() {
        let Some(prompt) = &turn.prompt else { continue };
        // Schemas lead the prompt, and the list of skills follows them.
        let mut start = 0;
        let mut charge = |ledger: &mut Ledger<'_>, account: Option<_>, tokens: u64| {
            let places = start..start + tokens;
            start = places.end;
            if let Some(account) = account.filter(|_| tokens > 0) {
                let claim = Claim { turn: index, tokens: Some(tokens), basis: Basis::Estimated };
                ledger.charge(account, claim, |purse| Some(purse.take_tokens(places)));
            }
        };
        for (server, bytes) in prompt.schema_bytes() {
            let account = *servers.entry(server).or_insert_with(|| {
                let server = Some(server.filter(|server| !called.contains(&plain(server)))?.clone());
                Some(ledger.open(Cause::NeverCalled, Subject { server, ..Subject::default() }))
            });
            charge(ledger, account, turn.chargeable_tokens_in(bytes));
        }
        let bytes = prompt.skill_list_bytes.saturating_mul(unused_bytes).checked_div(listed_bytes);
        let tokens =
            bytes.map(|bytes| turn.chargeable_tokens_in(bytes)).filter(|tokens| *tokens >= MIN_SKILL_TOKENS);
        charge(ledger, Some(skills), tokens.unwrap_or(0));
    }
}

/// Their names, the longest entry first, and the size of their entries.
fn unused_skills(trace: &Trace<'_>) -> (Vec<Name>, u64) {
    let by_model =
        trace.calls.iter().flat_map(|call| call.actions()).filter_map(|(action, _)| match &action.deed {
            Deed::SkillLoad(name) | Deed::SkillResource(name) => Some(name),
            _ => None,
        });
    let used: BTreeSet<_> = by_model.chain(trace.skill_bodies.iter().map(|body| body.name)).collect();
    let sees_loads = trace.turns.iter().any(|turn| turn.log.is_some_and(|log| log.tools_understood));
    let mut unused: Vec<_> =
        trace.skills.iter().filter(|(name, _)| sees_loads && !used.contains(*name)).collect();
    unused.sort_by_key(|(_, bytes)| std::cmp::Reverse(**bytes));
    let names = unused.iter().take(MAX_NAMED_SKILLS).map(|(name, _)| (**name).clone()).collect();
    (names, unused.iter().map(|(_, bytes)| **bytes).sum())
}
