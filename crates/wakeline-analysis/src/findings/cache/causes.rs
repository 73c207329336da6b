//! Why a request did not read what its baseline left in the cache.

use std::collections::BTreeSet;

use wakeline_core::{
    Block, BlockKind, Fingerprint, Lifetime, Limit, Name, Note, Purpose, Setting, Source, Tips, ToolName,
};

use super::lifetime::millis;
use super::lineage::{Baseline, Lineage};
use super::sent::Sent;
use crate::findings::history::{Histories, Place, is_preamble};
use crate::findings::{Cause, Subject};

/// A read of this many fifths of an estimate counts as all of it.
const NEARLY_ALL_FIFTHS: u64 = 4;

type Change = (Cause, Subject);

pub struct Explanation {
    /// The first that holds.
    pub cause: Cause,
    pub also: Vec<Cause>,
    /// What changed.
    pub subject: Subject,
}

impl Explanation {
    fn only(cause: Cause, subject: Subject) -> Self {
        Self { cause, also: Vec::new(), subject }
    }
}

/// `left` is what the baseline should have cached.
pub fn explain(
    baseline: &Baseline<'_, '_>,
    now: &Sent<'_>,
    left: u64,
    histories: &Histories<'_>,
) -> Explanation {
    let (before, nothing) = (baseline.sent, Subject::default);
    let fork = match baseline.lineage {
        Lineage::Compacted => return Explanation::only(Cause::Compaction, nothing()),
        Lineage::Edited(fork) => Some(fork),
        Lineage::Continued | Lineage::Rewound(_) => None,
    };
    let was_too_short = before.read + before.written == 0
        && before.route.profile.minimum_tokens.is_some_and(|minimum| left < minimum);
    if was_too_short {
        let model = before.request.model.clone();
        return Explanation::only(Cause::BelowMinimum, Subject { model, ..nothing() });
    }
    // A read that gets as far as an edit shows that the cache was still there.
    let outlived = fork
        .filter(|fork| histories[*fork].has_begun)
        .and_then(|fork| now.tokens_up_to(fork, histories))
        .is_some_and(|shared| now.read > 0 && now.read >= shared / 5 * NEARLY_ALL_FIFTHS);
    let lifetime = before.lifetime.filter(|lifetime| baseline.pause_ms >= millis(*lifetime) && !outlived);

    // A transcript's blocks are not the wire's.
    let [was_partial, is_partial] =
        [before, now].map(|sent| sent.request.limits.contains(Limit::PromptPartial));
    let chains = |pick: fn(Tips) -> Option<Fingerprint>| {
        let (before, now) = (pick(before.tips()?), pick(now.tips()?));
        let is_comparable = was_partial == is_partial && !(is_partial && before.and(now).is_none());
        (is_comparable && before != now)
            .then(|| [before, now].map(|tip| histories.chain(tip).collect::<Vec<_>>()))
    };
    let tools = chains(|tips| tips.tools);
    // A deferred schema stays out of the prefix, so it is blamed only when nothing else is.
    let (loaded, deferred) = match tools.as_ref().map(|blocks| (changed_tool(blocks, false), blocks)) {
        Some((None, blocks)) => (None, Some(changed_tool(blocks, true).unwrap_or_default())),
        Some((loaded, _)) => (loaded, None),
        None => (None, None),
    };
    let changes = [
        changed_route(before, now),
        loaded.map(|subject| (Cause::ToolsChanged, subject)),
        chains(|tips| tips.system).map(|blocks| (Cause::SystemChanged, changed_skill(&blocks))),
        fork.and_then(|fork| changed_message(fork, [before.history?, now.history?], histories)),
        changed_setting(before, now),
    ];
    let mut changes = changes.into_iter().flatten();
    let first = changes.next();
    let mut also: Vec<_> = changes.map(|(cause, _)| cause).collect();
    // OpenAI's in-memory cache lasts from five minutes to an hour. Within that, a change is the surer cause.
    let is_in_memory = before.caches_silently() && lifetime == Some(Lifetime::FiveMinutes);
    let may_have_lasted = is_in_memory && baseline.pause_ms < millis(Lifetime::OneHour);
    // Agents ask for a summary with other tools, models and settings on purpose.
    let is_summary = now.request.origin.purpose == Purpose::Compaction;
    let has_same_tools = tools.is_none() && now.tips().is_some_and(|tips| tips.tools.is_some());
    let (cause, subject) = match (first, baseline.lineage) {
        (Some(change), _) if may_have_lasted && !is_summary => change,
        (None, _) if is_in_memory => (
            Cause::Expired,
            Subject { lifetime, setting: Some(Name::new("prompt_cache_retention")), ..nothing() },
        ),
        (first, _) if lifetime.is_some() => {
            let (other, subject) = first.unzip();
            also.splice(..0, other);
            (Cause::Expired, Subject { lifetime, ..subject.unwrap_or_default() })
        }
        (Some(change @ (Cause::RouteChanged | Cause::SystemChanged, _)), _) if has_same_tools => change,
        _ if is_summary => return Explanation::only(Cause::Compaction, nothing()),
        (Some(change), _) => change,
        (None, Lineage::Rewound(fork)) => edited(fork, histories),
        (None, _) => {
            deferred.map_or((Cause::Unexplained, nothing()), |subject| (Cause::ToolsChanged, subject))
        }
    };
    also.retain(|other| *other != cause);
    Explanation { cause, also, subject }
}

fn changed_route(before: &Sent<'_>, now: &Sent<'_>) -> Option<Change> {
    let both = [before, now];
    // Other sources do not know the configured providers.
    let is_relayed = both.iter().all(|sent| sent.request.sources.contains(Source::Gateway));
    let failover = both.iter().any(|sent| sent.log.is_some_and(|log| log.attempts.len() > 1));
    let [asked_before, asked_now] = both.map(|sent| sent.log.and_then(|log| log.requested_model.as_ref()));
    let (model, provider) = (&now.request.model, &now.request.provider);
    let is_other_model = before.request.model.as_ref().zip(model.as_ref()).is_some_and(|(a, b)| a != b);
    let is_other_route = is_relayed && before.request.provider != *provider;
    // A route can have its own name for the model that the client asked for.
    let is_renamed = asked_now.is_some() && asked_before == asked_now && (is_other_route || failover);
    if is_other_model && !is_renamed {
        return Some((Cause::ModelChanged, Subject { model: model.clone(), ..Subject::default() }));
    }
    (is_other_route || is_other_model).then(|| {
        (Cause::RouteChanged, Subject { provider: Some(provider.clone()), failover, ..Subject::default() })
    })
}

/// The notes of `blocks`, which have the last first, in the order of the prompt.
fn notes<'a>(blocks: &[&'a Block]) -> impl Iterator<Item = &'a Note> {
    blocks.iter().rev().flat_map(|block| &block.notes)
}

/// A tool that came, went or changed, else the first that moved.
fn changed_tool(blocks: &[Vec<&Block>; 2], is_deferred: bool) -> Option<Subject> {
    let [before, now] = blocks.each_ref().map(|blocks| {
        let offers = notes(blocks).filter_map(|note| match note {
            Note::Offered { tool, schema, deferred, .. } if *deferred == is_deferred => Some((tool, schema)),
            _ => None,
        });
        offers.collect::<Vec<_>>()
    });
    let [old, new] = [&before, &now].map(|offers| offers.iter().collect::<BTreeSet<_>>());
    // An agent adds tools of its own along with a server's, and the server is the news.
    let changed = old.symmetric_difference(&new).copied().min_by_key(|(tool, _)| tool.server.is_none());
    let moved = || now.iter().zip(&before).find(|(now, before)| now != before).map(|(now, _)| now);
    let ToolName { server, name } = changed.or_else(moved)?.0.clone();
    Some(Subject { server, tool: Some(name), ..Subject::default() })
}

fn changed_skill(blocks: &[Vec<&Block>; 2]) -> Subject {
    let [before, now] = blocks.each_ref().map(|blocks| {
        let listed = notes(blocks).filter_map(|note| match note {
            Note::SkillListed { name, .. } => Some(name),
            _ => None,
        });
        listed.collect::<BTreeSet<_>>()
    });
    let skills = before.symmetric_difference(&now).take(1).copied().cloned().collect();
    Subject { skills, ..Subject::default() }
}

/// Some protocols have their tools and system prompt at the start of the history.
fn changed_message(fork: Place, both: [Place; 2], histories: &Histories<'_>) -> Option<Change> {
    let next =
        |place| histories[histories.cut(place, histories[fork].messages + 1)].block.filter(|_| place != fork);
    let blocks = both.map(|place| Vec::from_iter(next(place)));
    let any = |test: fn(&Block) -> bool| blocks.iter().flatten().any(|block| test(block));
    Some(if any(|block| block.kind == BlockKind::Tool) {
        (Cause::ToolsChanged, changed_tool(&blocks, false).unwrap_or_default())
    } else if any(is_preamble) && !histories[fork].has_begun {
        (Cause::SystemChanged, changed_skill(&blocks))
    } else {
        let (cause, subject) = edited(fork, histories);
        (cause, Subject { skills: changed_skill(&blocks).skills, ..subject })
    })
}

fn edited(fork: Place, histories: &Histories<'_>) -> Change {
    (Cause::HistoryEdited, Subject { message_index: Some(histories[fork].messages), ..Subject::default() })
}

fn changed_setting(before: &Sent<'_>, now: &Sent<'_>) -> Option<Change> {
    let (before, now) = (before.caching()?, now.caching()?);
    let lacks =
        |these: &[(Setting, Fingerprint)], those: &[_]| these.iter().find(|it| !those.contains(*it)).copied();
    let name = match lacks(&now.settings, &before.settings).or(lacks(&before.settings, &now.settings)) {
        Some((Setting::ToolChoice, _)) => "tool_choice",
        Some((Setting::Thinking, _)) => "thinking",
        Some((Setting::Effort, _)) => "effort",
        Some((Setting::OutputFormat, _)) => "output_format",
        Some((Setting::Speed, _)) => "speed",
        Some((Setting::ServiceTier, _)) => "service_tier",
        Some((Setting::CacheKey, _)) => "cache_key",
        None if before.requested && !now.requested => "cache_markers",
        None => return None,
    };
    Some((Cause::ParameterChanged, Subject { setting: Some(Name::new(name)), ..Subject::default() }))
}
