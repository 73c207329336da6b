//! Follows each request's chains back to where they were last seen, so that a session costs time in proportion
//! to its blocks and not to their repeats.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use wakeline_core::{Block, Fingerprint, Name, Note, Tips};

/// Bytes of text in a prompt.
#[derive(Clone, Default)]
pub struct PromptSize<'a> {
    pub text_bytes: u64,
    pub has_opaque: bool,
    pub skill_list_bytes: u64,
    /// From each of its chains: tool schemas by server. The agent's own tools have none.
    schemas: [Rc<BTreeMap<Option<&'a Name>, u64>>; 3],
}

impl<'a> PromptSize<'a> {
    /// A server can come more than once.
    pub fn schema_bytes(&self) -> impl Iterator<Item = (Option<&'a Name>, u64)> {
        self.schemas.iter().flat_map(|sizes| sizes.iter()).map(|(server, bytes)| (*server, *bytes))
    }
}

/// A chain's sizes up to one of its blocks.
#[derive(Clone, Default)]
struct Prefix<'a> {
    has_opaque: bool,
    text_bytes: u64,
    skill_list_bytes: u64,
    schemas: Rc<BTreeMap<Option<&'a Name>, u64>>,
}

pub struct Prompts<'a> {
    blocks: &'a HashMap<Fingerprint, Block>,
    seen: HashMap<Fingerprint, Prefix<'a>>,
    /// An agent that announces a deferred tool sends its schema only once the model has loaded it.
    announced: HashSet<&'a Name>,
}

impl<'a> Prompts<'a> {
    pub fn new(blocks: &'a HashMap<Fingerprint, Block>) -> Self {
        let announced = blocks.values().flat_map(|block| &block.notes).filter_map(|note| match note {
            Note::Announced { server, name } => name.as_ref().or(server.as_ref()),
            _ => None,
        });
        Self { blocks, seen: HashMap::with_capacity(blocks.len()), announced: announced.collect() }
    }

    /// The prompt's size, and the blocks that no earlier request had, in order. `None` if a block is missing.
    pub fn read(&mut self, tips: Tips) -> Option<(PromptSize<'a>, Vec<&'a Block>)> {
        let mut new = Vec::new();
        let [tools, system, history] =
            [tips.tools, tips.system, tips.history].map(|tip| self.follow(tip, &mut new));
        let chains = [tools?, system?, history?];
        let size = PromptSize {
            has_opaque: chains.iter().any(|chain| chain.has_opaque),
            text_bytes: chains.iter().map(|chain| chain.text_bytes).sum(),
            skill_list_bytes: chains.iter().map(|chain| chain.skill_list_bytes).sum(),
            schemas: chains.map(|chain| chain.schemas),
        };
        Some((size, new))
    }

    fn follow(&mut self, mut next: Option<Fingerprint>, new: &mut Vec<&'a Block>) -> Option<Prefix<'a>> {
        let mut unseen = Vec::new();
        while let Some(id) =
            next.filter(|id| !self.seen.contains_key(id) && unseen.len() <= self.blocks.len())
        {
            let block = self.blocks.get(&id)?;
            unseen.push(block);
            next = block.parent;
        }
        let mut prefix = next.map_or(Some(Prefix::default()), |id| self.seen.get(&id).cloned())?;
        for block in unseen.into_iter().rev() {
            self.add(&mut prefix, block);
            self.seen.insert(block.id, prefix.clone());
            new.push(block);
        }
        Some(prefix)
    }

    fn add(&self, prefix: &mut Prefix<'a>, block: &'a Block) {
        let mut text_bytes = if block.opaque { 0 } else { block.bytes };
        for note in &block.notes {
            match note {
                Note::SkillListed { bytes, .. } => prefix.skill_list_bytes += bytes,
                Note::Offered { tool, bytes, deferred, .. } => {
                    let is_loaded = [Some(&tool.name), tool.server.as_ref()]
                        .iter()
                        .flatten()
                        .any(|n| self.announced.contains(n));
                    if *deferred && !is_loaded {
                        // The provider keeps it out of the prompt.
                        text_bytes = text_bytes.saturating_sub(*bytes);
                    } else {
                        *Rc::make_mut(&mut prefix.schemas).entry(tool.server.as_ref()).or_default() += bytes;
                    }
                }
                _ => {}
            }
        }
        prefix.text_bytes += text_bytes;
        prefix.has_opaque |= block.opaque;
    }
}
