//! What each request should have read, and why it did not.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cache::{self, Cache};
use crate::models::Model;
use crate::prompt::{self, Block, Place};
use crate::{Nanos, Protocol, Seconds, Usage};

const LEAST_TOKENS: u64 = 2000;
const LEAST_PERCENT: u64 = 5;

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Turn,
    /// It builds on the thread's last turn, and the next turn does not build on it.
    Aside,
    AfterCompaction,
}

#[derive(Deserialize)]
pub struct Request {
    pub protocol: Protocol,
    pub body: Value,
    pub account: String,
    pub thread: String,
    #[serde(default)]
    pub role: Role,
    pub at: Seconds,
    pub output: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "cause", content = "at")]
pub enum Cause {
    Compaction,
    RouteChanged,
    ModelChanged,
    /// Those added, removed or reworded. None, when only their order changed.
    ToolsChanged(BTreeSet<String>),
    SystemChanged,
    ParameterChanged,
    HistoryEdited(usize),
    BelowMinimum,
    Expired,
    /// The entry was there, too far behind the breakpoints.
    OutOfReach,
    Evicted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Miss {
    /// Each of them was enough for a miss.
    pub causes: Vec<Cause>,
    pub tokens: u64,
    pub cost: Nanos,
}

#[derive(Clone, Debug, Serialize)]
pub struct Served {
    pub usage: Usage,
    pub cost: Nanos,
    pub miss: Option<Miss>,
}

/// A request, up to its last breakpoint.
struct Kept {
    account: String,
    model: String,
    blocks: Vec<Block>,
    key: u64,
    tokens: u64,
    is_below_minimum: bool,
}

pub struct Simulator {
    /// A byte counts as this many, so that small bodies can stand for large prompts.
    scale: u64,
    cache: Cache,
    threads: HashMap<String, Vec<Kept>>,
}

impl Simulator {
    pub fn new(scale: u64) -> Self {
        Self { scale, cache: Cache::default(), threads: HashMap::new() }
    }

    /// Loses every entry, as a provider may.
    pub fn evict(&mut self) {
        self.cache.entries.clear();
    }

    /// `None` for a model that it does not know.
    pub fn serve(&mut self, request: &Request) -> Option<Served> {
        let name = request.body["model"].as_str()?;
        let model = Model::named(name)?;
        let mut blocks = prompt::blocks(request.protocol, model.scheme, &request.body, self.scale);
        let keys = cache::keys(&request.account, name, &blocks);
        let thread = self.threads.get(&request.thread).map_or(&[][..], Vec::as_slice);
        let kept = thread.last();
        // A request that goes back to an earlier one also misses for whatever has changed since that one.
        let origin = thread.iter().rfind(|kept| messages(&blocks).starts_with(&messages(&kept.blocks)));
        let mut causes: Vec<_> =
            kept.into_iter().chain(origin).flat_map(|kept| self.causes(kept, request, &blocks)).collect();
        causes.extend(causes.is_empty().then_some(Cause::OutOfReach));
        causes.dedup();
        let usage = Usage { output: request.output, ..self.cache.serve(model, &blocks, &keys, request.at) };

        let miss = kept.and_then(|kept| {
            let is_compacted = request.role == Role::AfterCompaction;
            let due = kept.tokens.min(carried(&kept.blocks, &blocks));
            let tokens = due.saturating_sub(usage.read);
            let cost = model.cost_between(&usage, usage.read, due) - tokens * model.read;
            (tokens >= LEAST_TOKENS && tokens * 100 > due * LEAST_PERCENT).then_some(match is_compacted {
                true => Miss { causes: vec![Cause::Compaction], tokens, cost: 0 },
                false => Miss { causes, tokens, cost },
            })
        });
        let last = blocks.iter().rposition(|block| block.breakpoint.is_some());
        if let Some(last) = last.filter(|_| request.role != Role::Aside) {
            blocks.truncate(last + 1);
            let kept = Kept {
                account: request.account.clone(),
                model: name.into(),
                key: keys[last],
                tokens: cache::readable(model, blocks[last].end),
                is_below_minimum: blocks[last].end < model.minimum,
                blocks,
            };
            self.threads.entry(request.thread.clone()).or_default().push(kept);
        }
        Some(Served { usage, cost: model.cost(&usage), miss })
    }

    /// Why the request would miss, if it does.
    fn causes(&self, kept: &Kept, request: &Request, blocks: &[Block]) -> Vec<Cause> {
        let both = |is_part: fn(&Place) -> bool| {
            [&kept.blocks[..], blocks].map(|blocks| {
                let part = blocks.iter().filter(|block| is_part(&block.place));
                part.map(|block| (block.place.clone(), block.print)).collect::<Vec<_>>()
            })
        };
        let differ = |[old, new]: [Vec<_>; 2]| old != new;
        let [old, new] = both(|place| matches!(place, Place::Tool(_)));
        let changed = old.iter().chain(&new).filter_map(|tool| match &tool.0 {
            Place::Tool(name) if old.contains(tool) != new.contains(tool) => Some(name.clone()),
            _ => None,
        });
        let tools = (old != new).then(|| Cause::ToolsChanged(changed.collect()));
        let [old, new] = both(|place| matches!(place, Place::Message(_)));
        let edit = old.iter().zip(&new).find_map(|(old, new)| match new.0 {
            Place::Message(index) if old.1 != new.1 => Some(Cause::HistoryEdited(index)),
            _ => None,
        });
        let entry = match self.cache.entries.get(&kept.key) {
            _ if kept.is_below_minimum => Some(Cause::BelowMinimum),
            Some(entry) => (!entry.is_alive(request.at)).then_some(Cause::Expired),
            None => Some(Cause::Evicted),
        };
        let causes = [
            (kept.account != request.account).then_some(Cause::RouteChanged),
            (request.body["model"] != kept.model.as_str()).then_some(Cause::ModelChanged),
            tools,
            differ(both(|place| *place == Place::System)).then_some(Cause::SystemChanged),
            differ(both(|place| *place == Place::Parameter)).then_some(Cause::ParameterChanged),
            edit,
            entry,
        ];
        causes.into_iter().flatten().collect()
    }
}

fn messages(blocks: &[Block]) -> Vec<u64> {
    blocks.iter().filter(|block| matches!(block.place, Place::Message(_))).map(|block| block.print).collect()
}

/// The tokens of `new` up to its last block that `old` had too. What follows is new, and had to be paid for.
fn carried(old: &[Block], new: &[Block]) -> u64 {
    let mut left: HashMap<u64, usize> = HashMap::new();
    old.iter().for_each(|block| *left.entry(block.print).or_default() += 1);
    let mut end = 0;
    for block in new {
        if let Some(count) = left.get_mut(&block.print).filter(|count| **count > 0) {
            (*count, end) = (*count - 1, block.end);
        }
    }
    end
}
