//! Makes one request of its observations. Whole usage beats partial; then the gateway wins, and the others fill
//! in what it lacks.

use wakeline_core::{Billing, Limit, Origin, Outcome, Purpose, Request, RequestLog, Source};

use super::Observation;

/// The first of `parts` has the usage that is believed.
pub fn combine(mut parts: Vec<Observation>) -> Option<Observation> {
    if parts.len() < 2 {
        return parts.pop();
    }
    let counted = parts[0].request.clone();
    // Of two spans, the inner one is nearer to the provider.
    let outer: Vec<_> = parts.iter().filter_map(|one| Some(one.request.span?.parent)).collect();
    let is_outer = |request: &Request| request.span.is_some_and(|span| outer.contains(&span.own));
    parts.sort_by_key(|one| (one.request.sources.iter().next(), is_outer(&one.request), one.request.id));
    let mut request = parts[0].request.clone();
    if counted.id != request.id {
        take_usage(&mut request, counted);
    }
    parts.iter().for_each(|other| fill(&mut request, &other.request));
    let log = merged_log(&parts);
    if let Some(read) = parts.iter().find(|one| one.log.as_ref().is_some_and(|log| log.tips.is_some())) {
        request.limits |= read.request.limits & Limit::PromptPartial;
    }
    let (observed, logs) = parts.into_iter().map(|one| (one.request, one.log)).unzip();
    Some(Observation {
        request: Request { observed, ..request },
        log: log.map(|log| RequestLog { observed: logs, ..log }),
    })
}

fn take_usage(request: &mut Request, counted: Request) {
    let of_usage = Limit::UsageMissing
        | Limit::UsageInconsistent
        | Limit::CacheNotReported
        | Limit::CacheLifetimeUnknown
        | Limit::MediaTokens;
    request.limits = (request.limits - of_usage) | (counted.limits & of_usage);
    (request.bill.parts, request.bill.refused) = (counted.bill.parts, counted.bill.refused);
    request.bill.web_searches = request.bill.web_searches.max(counted.bill.web_searches);
    request.context_tokens = counted.context_tokens;
}

fn fill(request: &mut Request, other: &Request) {
    request.sources |= other.sources;
    // A transcript marks the request after a compaction, whose own request the gateway has seen.
    request.compacted |=
        other.compacted && !request.sources.is_superset(Source::Gateway | Source::Transcript);
    fill_origin(&mut request.origin, &other.origin);
    or(&mut request.model, &other.model);
    or(&mut request.response_id, &other.response_id);
    or(&mut request.provider_request_id, &other.provider_request_id);
    or(&mut request.finish, &other.finish);
    or(&mut request.context_tokens, &other.context_tokens);
    if request.outcome == Outcome::Unknown {
        request.outcome = other.outcome;
    }
    if request.bill.billing == Billing::Unknown {
        request.bill.billing = other.bill.billing;
    }
    if let ([ours], [theirs]) = (&mut *request.bill.parts, &*other.bill.parts) {
        if ours.usage.output == theirs.usage.output {
            or(&mut ours.usage.reasoning, &theirs.usage.reasoning);
        }
        if ours.lifetimes.is_none()
            && theirs.lifetimes.is_some()
            && ours.usage.cache_write == theirs.usage.cache_write
        {
            ours.lifetimes = theirs.lifetimes;
            request.limits -= Limit::CacheLifetimeUnknown;
        }
    }
}

fn fill_origin(origin: &mut Origin, other: &Origin) {
    origin.is_coding_agent |= origin.agent.is_none() && other.is_coding_agent;
    or(&mut origin.agent, &other.agent);
    or(&mut origin.agent_version, &other.agent_version);
    // A source that names the session also knows its threads.
    if origin.external_session.is_none() {
        or(&mut origin.external_session, &other.external_session);
        or(&mut origin.thread, &other.thread);
    }
    or(&mut origin.project, &other.project);
    or(&mut origin.machine, &other.machine);
    or(&mut origin.environment, &other.environment);
    if origin.purpose == Purpose::Turn {
        origin.purpose = other.purpose;
    }
}

fn merged_log(parts: &[Observation]) -> Option<RequestLog> {
    let logs = || parts.iter().filter_map(|one| Some((one.log.as_ref()?, &one.request.origin)));
    let mut log = logs().next()?.0.clone();
    if let Some((read, origin)) = logs().find(|(log, _)| log.tips.is_some()) {
        (log.tips, log.blocks_in) = (read.tips, Some(origin.conversation()));
    }
    // A response that broke off on the wire may be whole in the transcript.
    let calls = |log: &RequestLog| log.calls.as_ref().map(|calls| !calls.is_empty());
    for (other, _) in logs() {
        if calls(other) > calls(&log) {
            (log.calls, log.tools_understood) = (other.calls.clone(), other.tools_understood);
        }
        or(&mut log.first_byte_ms, &other.first_byte_ms);
        or(&mut log.provider_reason, &other.provider_reason);
    }
    Some(log)
}

fn or<T: Clone>(ours: &mut Option<T>, theirs: &Option<T>) {
    if ours.is_none() {
        ours.clone_from(theirs);
    }
}
