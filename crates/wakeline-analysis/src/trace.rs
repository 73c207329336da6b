//! What happened in a session, in order: each request with its prompt's sizes, and each call with its result.
//!
//! Calls are taken from responses only, and a block is looked at only the first time that it is sent. So history
//! that is sent again, or inherited by a fork, adds nothing.

mod calls;
mod direct;
mod listing;
mod prompts;
mod reported;
mod turn;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use wakeline_core::{
    Block, BlockKind, Fingerprint, McpCall, Name, Note, Purpose, ReportedCall, RequestLog, ToolName,
};

use self::calls::Calls;
pub use self::calls::{Latency, TracedCall};
pub use self::listing::{ActionView, ActivityView, Listing};
pub use self::prompts::PromptSize;
use self::prompts::Prompts;
pub use self::turn::Turn;
pub(crate) use self::turn::{is_sharp_fall, share};
use crate::mcp::Link;
use crate::price::PricedRequest;
use crate::session::{Activity, Session};

/// How many turns ahead a search goes. It bounds the work for one call.
const LOOK_AHEAD: usize = 256;

/// All that is stored of one session.
#[derive(Debug)]
pub struct Facts {
    pub session: Session,
    /// In order of start.
    pub requests: Vec<PricedRequest>,
    /// One for each request; `None` once it has expired.
    pub logs: Vec<Option<RequestLog>>,
    /// Where earlier sessions of its conversation left its threads, in order of start.
    pub earlier: Vec<(PricedRequest, Option<RequestLog>)>,
    /// The first turn of its conversation's next session.
    pub resumed_by: Option<PricedRequest>,
    pub blocks: HashMap<Fingerprint, Block>,
    /// In order of start.
    pub mcp_calls: Vec<(McpCall, Link)>,
    pub reported: Vec<ReportedCall>,
}

pub struct Trace<'a> {
    pub turns: Vec<Turn<'a>>,
    /// The size of each of the [`Facts::earlier`] prompts.
    pub earlier_text_bytes: Vec<Option<u64>>,
    /// In order of time.
    pub calls: Vec<TracedCall<'a>>,
    /// Each tool that was ever offered.
    pub tools: BTreeMap<ToolName, Offer>,
    /// Servers that were named without their tools.
    pub announced_servers: BTreeSet<&'a Name>,
    /// Each skill that was ever listed, with the size of its entry.
    pub skills: BTreeMap<&'a Name, u64>,
    pub skill_bodies: Vec<SkillBody<'a>>,
    /// Calls through the proxy that may be this session's or another's.
    pub ambiguous_mcp_calls: u64,
    /// When its requests and MCP calls ran.
    pub activity: Activity,
}

#[derive(Clone, Copy)]
pub struct Offer {
    pub deferred: bool,
}

pub struct SkillBody<'a> {
    pub turn: usize,
    pub name: &'a Name,
    pub bytes: u64,
    pub by_user: bool,
}

impl Facts {
    /// False once retention has taken any of its requests.
    pub fn is_whole(&self) -> bool {
        self.requests.len() as u64 == self.session.totals.requests
    }
}

impl<'a> Trace<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let (mut prompts, mut calls) = (Prompts::new(&facts.blocks), Calls::default());
        let mut trace = Self {
            turns: Vec::with_capacity(facts.requests.len()),
            earlier_text_bytes: earlier_text_bytes(facts),
            calls: Vec::new(),
            tools: BTreeMap::new(),
            announced_servers: BTreeSet::new(),
            skills: BTreeMap::new(),
            skill_bodies: Vec::new(),
            ambiguous_mcp_calls: 0,
            activity: facts.session.totals.activity.clone(),
        };
        for (index, (priced, log)) in facts.requests.iter().zip(&facts.logs).enumerate() {
            // A side request may quote the history, but answers no call and offers no tool of the session's.
            let tips = log
                .as_ref()
                .and_then(|log| log.tips)
                .filter(|_| priced.request.origin.purpose != Purpose::Side);
            let (prompt, new_blocks) = tips.and_then(|tips| prompts.read(tips)).unzip();
            trace.turns.push(Turn { priced, log: log.as_ref(), prompt });
            let new_blocks = new_blocks.unwrap_or_default();
            trace.take_stock(index, &new_blocks);
            calls.answer(&trace.turns, &new_blocks);
            calls.issue(&trace.turns);
        }
        trace.calls = calls.finish(&trace.turns);
        let reads_calls = trace.reads_responses();
        reported::merge(&mut trace.calls, &facts.reported, reads_calls);
        trace.ambiguous_mcp_calls = direct::merge(&mut trace.calls, &facts.mcp_calls, reads_calls);
        for (call, _) in trace.calls.iter().filter_map(|call| call.direct) {
            trace.activity.add(call.started_at, call.ended_at);
        }
        trace
    }

    /// Whether the model's calls are known.
    pub fn sees_calls(&self) -> bool {
        self.reads_responses() || self.calls.iter().any(|call| call.reported.is_some())
    }

    /// This turn and those soon after it, each with its place.
    pub(crate) fn turns_from(&self, first: usize) -> impl Iterator<Item = (usize, &Turn<'a>)> {
        (first..).zip(&self.turns[first..]).take(LOOK_AHEAD)
    }

    fn reads_responses(&self) -> bool {
        self.turns.iter().any(|turn| turn.log.is_some_and(|log| log.calls.is_some()))
    }

    fn take_stock(&mut self, turn: usize, new_blocks: &[&'a Block]) {
        let added_from = added_from(new_blocks);
        for (position, block) in new_blocks.iter().enumerate() {
            for note in &block.notes {
                match note {
                    Note::Offered { tool, deferred, .. } => {
                        self.tools.insert(tool.clone(), Offer { deferred: *deferred });
                    }
                    Note::Announced { server, name: Some(name) } => {
                        let tool = ToolName { server: server.clone(), name: name.clone() };
                        self.tools.entry(tool).or_insert(Offer { deferred: true });
                    }
                    Note::Announced { server, name: None } => self.announced_servers.extend(server),
                    Note::SkillListed { name, bytes } => drop(self.skills.insert(name, *bytes)),
                    Note::SkillBody { name, bytes, by_user } if position >= added_from => {
                        self.skill_bodies.push(SkillBody { turn, name, bytes: *bytes, by_user: *by_user });
                    }
                    Note::SkillBody { .. } | Note::Result(_) => {}
                }
            }
        }
    }
}

/// A reader of its own leaves these prompts' blocks new to the session's.
fn earlier_text_bytes(facts: &Facts) -> Vec<Option<u64>> {
    let mut prompts = None;
    let mut size = |log: &RequestLog| {
        Some(prompts.get_or_insert_with(|| Prompts::new(&facts.blocks)).read(log.tips?)?.0.text_bytes)
    };
    facts.earlier.iter().map(|(_, log)| size(log.as_ref()?)).collect()
}

/// What came before the model last spoke is history, which a turn did not add even if it is the first to send it.
fn added_from(new_blocks: &[&Block]) -> usize {
    new_blocks.iter().rposition(|block| block.kind == BlockKind::Assistant).map_or(0, |last| last + 1)
}
