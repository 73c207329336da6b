//! What a request takes from the rest of its conversation: a session id, a project and tags.

use std::collections::{BTreeMap, HashMap};

use wakeline_core::{ConversationId, Inherited, Request, RequestId, Source, Tags, Time};

use super::Declarations;

/// Gives a request with no id to the one declared conversation that it overlaps.
pub fn session<'a>(request: &mut Request, candidates: impl Iterator<Item = &'a Declarations>) {
    let origin = &mut request.origin;
    let overlapping: Vec<_> = candidates
        .filter(|one| {
            origin.external_session.is_none()
                && (one.owner, one.agent()) == (origin.owner, origin.agent.as_ref())
        })
        .filter_map(|one| Some((one.overlap(request.started_at)?, &one.external_id)))
        .collect();
    let surest = overlapping.iter().map(|(overlap, _)| *overlap).max();
    let mut rivals = overlapping.iter().filter(|(overlap, _)| Some(*overlap) == surest);
    if let (Some((_, id)), None) = (rivals.next(), rivals.next()) {
        origin.external_session = Some((*id).clone());
        origin.inherited |= Inherited::Session;
    }
}

pub fn project(request: &mut Request, declarations: &Declarations) {
    let origin = &mut request.origin;
    if let (None, Some(project)) = (&origin.project, declarations.declared.attribution.project()) {
        origin.project = Some(project.clone());
        origin.inherited |= Inherited::Project;
    }
}

/// Only the gateway sees tags. Another source's request takes those of its conversation's latest gateway request
/// before it, or else of the first. So `requests` must hold the whole of each conversation that has tags.
pub fn tags(requests: &mut [&mut Request]) {
    if requests.iter().all(|request| request.origin.tags.is_empty())
        || !requests.iter().any(|request| takes_tags(request))
    {
        return;
    }
    let mut seen: HashMap<ConversationId, BTreeMap<(Time, RequestId), Tags>> = HashMap::new();
    for request in requests.iter().filter(|request| request.sources.contains(Source::Gateway)) {
        let place = (request.started_at, request.id);
        seen.entry(request.origin.conversation()).or_default().insert(place, request.origin.tags.clone());
    }
    for request in requests.iter_mut().filter(|request| takes_tags(request)) {
        let Some(seen) = seen.get(&request.origin.conversation()) else { continue };
        let nearest = seen.range(..(request.started_at, request.id)).next_back().or(seen.first_key_value());
        if let Some((_, tags)) = nearest.filter(|(_, tags)| !tags.is_empty()) {
            request.origin.tags = tags.clone();
            request.origin.inherited |= Inherited::Tags;
        }
    }
}

/// Requests with no session id may belong to unrelated jobs.
pub fn takes_tags(request: &Request) -> bool {
    !request.sources.contains(Source::Gateway) && request.origin.external_session.is_some()
}
