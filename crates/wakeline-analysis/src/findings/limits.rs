//! Answers that an output limit cut off, and prompts that crossed into a dearer price tier.

use wakeline_core::{Finish, Purpose};

use super::ledger::{Claim, Ledger};
use super::{Basis, Cause, Subject};
use crate::trace::Trace;

pub fn claim(trace: &Trace<'_>, ledger: &mut Ledger<'_>) {
    for (turn, priced) in trace.turns.iter().map(|turn| turn.priced).enumerate() {
        let request = &priced.request;
        let subject = || Subject { model: request.model.clone(), ..Subject::default() };
        let output = request.bill.parts.last().and_then(|part| part.usage.output);
        // A request for no output warms the cache, and one for a single token is a probe.
        if request.finish == Some(Finish::Length)
            && request.origin.purpose != Purpose::Side
            && output.is_none_or(|tokens| tokens > 1)
        {
            let account = ledger.open(Cause::OutputCutOff, subject());
            let claim = Claim { turn, tokens: output, basis: Basis::Measured };
            ledger.charge(account, claim, |purse| output.map(|_| purse.take_output()));
        }
        if !priced.quote.below_tier.is_empty() {
            let account = ledger.open(Cause::AbovePriceTier, subject());
            let claim = Claim { turn, tokens: request.bill.usage().total_input(), basis: Basis::Measured };
            ledger.charge(account, claim, |purse| Some(purse.take_surcharge()));
        }
    }
}
