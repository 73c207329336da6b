//! Adds the calls that went through the MCP proxy. One that the model's traffic shows too is still one call.

use std::time::Duration;

use wakeline_core::{McpCall, Outcome, ToolName};

use super::{Latency, TracedCall};
use crate::mcp::Link;

/// An agent can run a call while the response that issued it is still streaming.
const HEAD_START: Duration = Duration::from_secs(2 * 60);
/// How many calls back a match is looked for.
const LOOK_BACK: usize = 512;

/// Gives how many calls were left out because they may be another session's.
pub fn merge<'a>(calls: &mut Vec<TracedCall<'a>>, direct: &'a [(McpCall, Link)]) -> u64 {
    calls.sort_by_key(|call| call.at);
    let (mut alone, mut ambiguous) = (Vec::new(), 0);
    for (seen, link) in direct {
        let end = calls.partition_point(|call| call.at <= seen.started_at + HEAD_START);
        let candidates =
            calls[end.saturating_sub(LOOK_BACK)..end].iter_mut().filter(|call| is_same(call, seen));
        // The nearest in time is the one that was waiting for it.
        match candidates.min_by_key(|call| call.at.millis().abs_diff(seen.started_at.millis())) {
            Some(call) => fill(call, seen, *link),
            None if *link == Link::Ambiguous => ambiguous += 1,
            None => {
                let tool = ToolName { server: Some(seen.server.clone()), name: seen.tool.clone() };
                let mut call = TracedCall { at: seen.started_at, tool, ..TracedCall::default() };
                fill(&mut call, seen, *link);
                alone.push(call);
            }
        }
    }
    if !alone.is_empty() {
        calls.extend(alone);
        calls.sort_by_key(|call| call.at);
    }
    ambiguous
}

/// An agent has its own name for the server, and may respell the tool's.
fn is_same(call: &TracedCall<'_>, seen: &McpCall) -> bool {
    let Some((_, issued)) = call.issued.filter(|_| call.direct.is_none() && call.tool.server.is_some())
    else {
        return false;
    };
    let plain = |name: &str| name.replace(['-', '.', ':'], "_");
    let same_arguments = issued.arguments.zip(seen.arguments).is_none_or(|(a, b)| a == b);
    (seen.call == Some(issued.key) && !issued.in_script)
        || (same_arguments && plain(&call.tool.name).ends_with(&plain(&seen.tool)))
}

/// The proxy measured the call itself, so it knows best, except for what the agent cut off afterwards.
fn fill<'a>(call: &mut TracedCall<'a>, seen: &'a McpCall, link: Link) {
    call.direct = Some((seen, link));
    call.failed =
        (seen.outcome != Outcome::Unknown).then_some(seen.outcome == Outcome::Failed).or(call.failed);
    call.truncated = call.truncated.max(seen.truncated);
    call.result_bytes = call.result_bytes.or(seen.result_bytes);
    call.latency = Some(Latency { ms: seen.ended_at.millis_since(seen.started_at), is_estimate: false });
}
