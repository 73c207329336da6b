//! Adds what the agent itself recorded of its calls, in a transcript or in telemetry.

use std::collections::BTreeMap;

use wakeline_core::{Fingerprint, ReportedCall};

use super::calls::verdicts;
use super::{Latency, TracedCall};

/// `calls` are in the order of issue, so that a script's steps lie together.
pub fn merge<'a>(calls: &mut Vec<TracedCall<'a>>, reported: &'a [ReportedCall], reads_calls: bool) {
    let mut by_key: BTreeMap<Fingerprint, Vec<&ReportedCall>> = BTreeMap::new();
    reported.iter().for_each(|report| by_key.entry(report.result.key).or_default().push(report));
    by_key.values_mut().for_each(|reports| reports.sort_by_key(|report| report.source));
    let key = |call: &TracedCall<'_>| {
        call.issued.filter(|(_, call)| !call.key_is_positional).map(|(_, call)| call.key)
    };
    for steps in calls.chunk_by_mut(|a, b| key(a) == key(b)) {
        let reports = key(&steps[0]).and_then(|key| by_key.get(&key));
        reports.into_iter().flatten().for_each(|report| fill(steps, report));
    }
    // Where responses were read, a report that matches none of their calls is of a step inside one.
    for reports in by_key.values().filter(|_| !reads_calls) {
        let first = reports[0];
        let mut call = [TracedCall { at: first.at, tool: first.tool.clone(), ..TracedCall::default() }];
        reports.iter().for_each(|report| fill(&mut call, report));
        calls.extend(call);
    }
}

/// A failure is believed from any source, since several call a failed command a success.
fn fill<'a>(steps: &mut [TracedCall<'a>], report: &'a ReportedCall) {
    let (result, is_alone) = (&report.result, steps.len() == 1);
    for (failed, call) in verdicts(steps, result).into_iter().zip(steps) {
        call.reported = call.reported.or(Some(report));
        call.failed = call.failed.max(failed);
        call.never_ran |= result.never_ran;
        if let Some(ms) =
            result.duration_ms.filter(|_| is_alone && call.latency.is_none_or(|known| known.is_estimate))
        {
            call.latency = Some(Latency { ms, is_estimate: false });
        }
        if report.is_measured && is_alone {
            call.result_bytes = call.result_bytes.or(Some(result.bytes));
            call.truncated = call.truncated.or(Some(result.truncated));
        }
    }
}
