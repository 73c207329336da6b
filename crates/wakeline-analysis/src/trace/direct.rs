//! Adds the calls that went through the MCP proxy. One that the model's traffic shows too is still one call.

use std::collections::HashMap;
use std::time::Duration;

use wakeline_core::{CallKind, McpCall, Outcome, ReportedCall, ToolName};

use super::{Latency, TracedCall};
use crate::mcp::Link;

/// An agent can run a call while the response that issued it is still streaming.
const HEAD_START: Duration = Duration::from_secs(2 * 60);
/// How many calls back a match is looked for.
const LOOK_BACK: usize = 512;
const PUNCTUATION: [char; 4] = ['_', '-', '.', ':'];

/// Gives how many calls were left out because they may be another session's.
pub fn merge<'a>(calls: &mut Vec<TracedCall<'a>>, direct: &'a [(McpCall, Link)], reads_calls: bool) -> u64 {
    calls.sort_by_key(|call| call.at);
    let (mut alone, mut ambiguous) = (Vec::new(), 0);
    // The agent's own name for each of the proxy's servers.
    let mut servers = HashMap::new();
    for (seen, link) in direct {
        let end = calls.partition_point(|call| call.at <= seen.started_at + HEAD_START);
        let recent = &mut calls[end.saturating_sub(LOOK_BACK)..end];
        // Of equal calls, the one waiting for it is the latest issued before it, else the first issued after.
        let distance = |call: &TracedCall<'_>| {
            (
                !has_id(call, seen),
                !has_arguments(call, seen),
                call.at > seen.started_at,
                call.at.millis().abs_diff(seen.started_at.millis()),
            )
        };
        match recent.iter_mut().filter(|call| is_same(call, seen, *link)).min_by_key(|call| distance(call)) {
            Some(call) => {
                servers.extend(call.tool.server.clone().map(|name| (&seen.server, name)));
                fill(call, seen, if has_id(call, seen) { Link::Id } else { *link });
            }
            // It names a call that this session's model did not make.
            None if seen.call.is_some() && *link != Link::Id && reads_calls => {}
            None if *link == Link::Ambiguous => ambiguous += 1,
            None => {
                let server = servers.get(&seen.server).unwrap_or(&seen.server);
                let tool = ToolName { server: Some(server.clone()), name: seen.tool.clone() };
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

/// A script's steps share an id, which so names none of them.
fn has_id(call: &TracedCall<'_>, seen: &McpCall) -> bool {
    call.issued.is_some_and(|(_, issued)| seen.call == Some(issued.key) && !issued.in_script)
}

fn has_arguments(call: &TracedCall<'_>, seen: &McpCall) -> bool {
    call.issued.and_then(|(_, issued)| issued.arguments).zip(seen.arguments).is_none_or(|(a, b)| a == b)
}

fn is_same(call: &TracedCall<'_>, seen: &McpCall, link: Link) -> bool {
    if call.direct.is_some() {
        return false;
    }
    let Some((_, issued)) = call.issued else {
        return call.reported.is_some_and(|report| is_reported(report, seen));
    };
    // With another id, a call that may be another session's is that session's.
    if has_id(call, seen) || (link != Link::Id && seen.call.is_some() && !issued.in_script) {
        return has_id(call, seen);
    }
    let may_be = match issued.kind {
        // A script's arguments are known only as far as they are literal.
        CallKind::Mcp => issued.in_script || has_arguments(call, seen),
        // Many programs offer a server's tools under their bare names. Such arguments are not comparable.
        CallKind::Other => true,
        _ => false,
    };
    may_be && is_named_after(&call.tool.name, &seen.tool)
}

/// Telemetry may withhold the name of an MCP tool, so without the call's id only its time tells.
fn is_reported(report: &ReportedCall, seen: &McpCall) -> bool {
    seen.call.map_or(report.kind == CallKind::Mcp && report.at + HEAD_START >= seen.started_at, |key| {
        key == report.result.key
    })
}

/// An agent may put its own name for the server before a tool's, and respell the punctuation.
fn is_named_after(name: &str, tool: &str) -> bool {
    let mut words = name.rsplit(PUNCTUATION);
    !tool.is_empty() && tool.rsplit(PUNCTUATION).all(|word| words.next() == Some(word))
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
