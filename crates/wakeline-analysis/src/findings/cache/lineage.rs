//! Finds the earlier request whose cache a request should have read.
//!
//! That is mostly its thread's last. But one thread can hold several conversations, since some agents name neither
//! sessions nor sub-agents, and a conversation can branch. New text is not paid for again, so a request that goes
//! on from no earlier one has no baseline.

use std::collections::HashMap;
use std::iter::successors;

use wakeline_core::{Block, BlockKind, Name, Outcome, Purpose, Request};

use super::sent::Sent;
use crate::findings::history::{Histories, Place, SEARCHED, is_preamble};
use crate::trace::is_sharp_fall;

/// These bound the work for one request: requests that run at once, and the earlier one's last messages that are
/// looked for.
const MAX_PARALLEL: usize = 64;
const COMPARED: usize = 16;
/// How many requests of unnamed sub-agents may come between two that differ in more than their end.
const INTERLEAVED: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Lineage {
    /// It has the earlier history unchanged, or its history was not seen.
    Continued,
    /// It has the earlier history with a change after this part of it.
    Edited(Place),
    /// It went back to this part of its thread's history, and on from there.
    Rewound(Place),
    Compacted,
}

pub struct Baseline<'t, 'a> {
    pub sent: &'t Sent<'a>,
    pub lineage: Lineage,
    /// Since the prefix was last used. A lifetime runs from the start of a request.
    pub pause_ms: u64,
}

#[derive(Default)]
pub struct Threads<'a> {
    /// The agent named the session, so a thread is one conversation unless its prompts say otherwise.
    is_named: bool,
    /// Each with the one before it in its thread.
    sent: Vec<(Sent<'a>, Option<usize>)>,
    threads: HashMap<Option<&'a Name>, Thread>,
}

#[derive(Default)]
struct Thread {
    last: Option<usize>,
    /// The latest request with each history.
    by_history: HashMap<Place, usize>,
    /// The history was summarised after the last request.
    is_summarised: bool,
}

impl<'a> Threads<'a> {
    pub fn new(is_named: bool) -> Self {
        Self { is_named, ..Self::default() }
    }

    pub fn note_compaction(&mut self, request: &'a Request) {
        if request.outcome != Outcome::Failed
            && (request.compacted || request.origin.purpose == Purpose::Compaction)
        {
            self.threads.entry(request.origin.thread.as_ref()).or_default().is_summarised = true;
        }
    }

    /// Nothing goes on from the prompt that asks for a summary, so that is no baseline.
    pub fn add(&mut self, sent: Sent<'a>) {
        if sent.request.origin.purpose == Purpose::Compaction {
            return self.note_compaction(sent.request);
        }
        let thread = self.threads.entry(sent.request.origin.thread.as_ref()).or_default();
        thread.by_history.extend(sent.history.map(|history| (history, self.sent.len())));
        thread.is_summarised = false;
        let before = thread.last.replace(self.sent.len());
        self.sent.push((sent, before));
    }

    pub fn baseline(&self, sent: &Sent<'a>, histories: &Histories<'_>) -> Option<Baseline<'_, 'a>> {
        let (thread, at) = (self.threads.get(&sent.request.origin.thread.as_ref())?, sent.request.started_at);
        let is_ready = |earlier: &&Sent<'a>| earlier.cached_at() <= at;
        let earlier = successors(thread.last, |index| self.sent[*index].1).take(MAX_PARALLEL);
        let earlier = earlier.map(|index| &self.sent[index].0).filter(is_ready);
        let last = earlier.clone().next()?;
        let baseline = |sent, used_by: &Sent<'_>, lineage| {
            Some(Baseline { sent, lineage, pause_ms: at.millis_since(used_by.request.started_at) })
        };
        let follows_summary = thread.is_summarised && sent.request.origin.purpose != Purpose::Compaction;
        let Some((before, now)) = last.history.zip(sent.history) else {
            return match follows_summary {
                true => baseline(last, last, Lineage::Compacted),
                false if !self.is_named || is_sharp_fall(last.size, sent.size) => None,
                false => baseline(last, last, Lineage::Continued),
            };
        };
        let fork = histories.fork(before, now);
        if follows_summary && (fork != before || sent.size < last.size) {
            return baseline(last, last, Lineage::Compacted);
        }
        if fork == before {
            return baseline(last, last, Lineage::Continued);
        }
        let ancestor = histories.ancestors(now).take(SEARCHED).find_map(|place| {
            thread.by_history.get(&place).map(|index| &self.sent[*index].0).filter(is_ready)
        });
        if let Some(own) = ancestor.filter(|ancestor| ancestor.history > Some(fork)) {
            return baseline(own, own, Lineage::Continued);
        }
        let setup = |sent: &Sent<'_>| sent.tips().map(|tips| (tips.tools, tips.system));
        let has_same_setup = setup(last) == setup(sent);
        let shares_all_marked = last.marked().is_some_and(|marked| marked <= histories[fork].messages);
        let old: Vec<_> =
            histories.since(fork, before).take(COMPARED).filter(|it| !is_preamble(it)).collect();
        let new: Vec<_> = histories.since(fork, now).take(SEARCHED).collect();
        match self.descent(&old, &new, has_same_setup, fork) {
            Some(_) if shares_all_marked => baseline(last, last, Lineage::Continued),
            Some(lineage) => baseline(last, last, lineage),
            None if shares_all_marked && has_same_setup => baseline(last, last, Lineage::Continued),
            None => {
                let related = earlier
                    .clone()
                    .take(INTERLEAVED)
                    .find_map(|other| Some((other, kinship(other.history?, now, histories)?)));
                match (related.filter(|_| self.is_named), ancestor) {
                    (Some((other, lineage @ Lineage::Edited(_))), _) | (Some((other, lineage)), None) => {
                        baseline(other, other, lineage)
                    }
                    // The last request read this very prefix, so to go on from it another way loses nothing.
                    (_, Some(own))
                        if earlier.clone().nth(1).is_some_and(|other| other.history == own.history) =>
                    {
                        baseline(own, last, Lineage::Continued)
                    }
                    (_, own) => baseline(own?, last, Lineage::Rewound(fork)),
                }
            }
        }
    }

    /// How the `new` messages after a fork came from the `old` ones, if they did. Both have the last first.
    fn descent(&self, old: &[&Block], new: &[&Block], has_same_setup: bool, fork: Place) -> Option<Lineage> {
        let find = |block: &&Block| new.iter().position(|other| other.content == block.content);
        let is_answer = |block: &&Block| block.kind == BlockKind::Assistant;
        let kept = old.iter().filter_map(find).count();
        // On a socket the provider holds the model's answers, and a new connection sends them for the first time.
        if kept == old.len() && !old.iter().any(is_answer) && new.last().is_some_and(is_answer) {
            return Some(Lineage::Continued);
        }
        let answers_the_last = old.first().and_then(find).is_some_and(|at| new[..at].iter().any(is_answer));
        let keeps_most = kept * 2 > old.len();
        let rewords_the_last = old.len() <= 1 && has_same_setup && new.iter().rev().skip(1).any(is_answer);
        (answers_the_last || self.is_named && (keeps_most || rewords_the_last))
            .then_some(Lineage::Edited(fork))
    }
}

/// How `now` came from `before`, if both have a tool result. That names its call, so no other conversation has it.
fn kinship(before: Place, now: Place, histories: &Histories<'_>) -> Option<Lineage> {
    let (fork, shared) = (histories.fork(before, now), histories.last_shared(before, now));
    let mut blocks = histories.ancestors(shared).take(COMPARED).filter_map(|place| histories[place].block);
    let lineage = if shared == fork { Lineage::Rewound(fork) } else { Lineage::Edited(fork) };
    blocks.any(|block| block.kind == BlockKind::ToolResult).then_some(lineage)
}
