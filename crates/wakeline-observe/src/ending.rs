//! How a response ended, and what that makes of its request.

use wakeline_core::{Finish, Limit, Limits, Operation, Outcome, Part, Request, Terms};

use crate::protocol::Answer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The provider sent all it meant to.
    Complete,
    /// The connection broke after the request went out, so the provider may have billed it.
    Broken,
    ClientLeft,
    /// No provider could be reached.
    Unreachable,
}

/// Gives a request that ran a model its outcome and its bill.
pub fn conclude(request: &mut Request, answer: Answer, ending: Ending) {
    request.limits |= answer.limits | interruption(&answer, ending) | usage_limits(&answer.parts);
    request.model = answer.model.or(request.model.take());
    request.outcome = answer.outcome;
    request.finish = match (request.operation, answer.finish) {
        (Operation::Compact, Some(Finish::Stop | Finish::ToolUse)) => Some(Finish::Compaction),
        (_, finish) => finish,
    };
    request.response_id = answer.id;
    request.compacted |= answer.compacted;
    request.context_tokens = answer.context_tokens;
    request.bill.parts = answer.parts;
    request.bill.terms = Terms { asked_lifetime: request.bill.terms.asked_lifetime, ..answer.terms };
    request.bill.web_searches = answer.web_searches;
    request.bill.reported_cost = answer.reported_cost;
}

/// Why an answer has no outcome, where none of its own limits says so.
fn interruption(answer: &Answer, ending: Ending) -> Limits {
    let is_explained = !answer.limits.is_disjoint(Limit::ResponsePending | Limit::ResponseUnreadable);
    let cause =
        if ending == Ending::ClientLeft { Limit::ClientDisconnected } else { Limit::ResponseIncomplete };
    cause.when(answer.outcome == Outcome::Unknown && !is_explained)
}

fn usage_limits(parts: &[Part]) -> Limits {
    parts.iter().fold(Limit::UsageMissing.when(parts.is_empty()), |limits, Part { usage, .. }| {
        limits
            | usage.limits()
            | Limit::UsageMissing.when(usage.output.is_none() || usage.total_input().is_none())
    })
}
