//! The histories of a session's requests as one tree, in which any two are compared in logarithmic time.

use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::ops::Index;

use wakeline_core::{Block, BlockKind, Fingerprint};

/// A history, as the place of its last message. A parent's is lower than its children's.
pub type Place = usize;
const EMPTY: Place = 0;
/// How many of a history's last messages are searched. It bounds the work for one request.
pub const SEARCHED: usize = 512;

pub struct Histories<'a> {
    blocks: &'a HashMap<Fingerprint, Block>,
    places: HashMap<Fingerprint, Place>,
    nodes: Vec<Node<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Node<'a> {
    /// `None` for the empty history.
    pub block: Option<&'a Block>,
    pub parent: Place,
    /// An ancestor at a skew-binary distance.
    jump: Place,
    /// These cover the whole history up to here.
    pub messages: u64,
    pub text_bytes: u64,
    /// It has more than the instructions and tools that some protocols put first.
    pub has_begun: bool,
}

pub fn is_preamble(block: &Block) -> bool {
    matches!(block.kind, BlockKind::System | BlockKind::Tool)
}

impl<'a> Histories<'a> {
    pub fn new(blocks: &'a HashMap<Fingerprint, Block>) -> Self {
        Self { blocks, places: HashMap::with_capacity(blocks.len()), nodes: vec![Node::default()] }
    }

    /// `None` if a block is missing.
    pub fn place(&mut self, tip: Option<Fingerprint>) -> Option<Place> {
        let unseen: Vec<_> =
            self.chain(tip).take_while(|block| !self.places.contains_key(&block.id)).collect();
        let known = unseen.last().map_or(tip, |block| block.parent);
        let mut place = known.map_or(Some(EMPTY), |id| self.places.get(&id).copied())?;
        for block in unseen.into_iter().rev() {
            let parent = self[place];
            let (near, far) = (self[parent.jump], self[self[parent.jump].jump]);
            let doubles = parent.messages - near.messages == near.messages - far.messages;
            self.nodes.push(Node {
                block: Some(block),
                parent: place,
                jump: if doubles { near.jump } else { place },
                messages: parent.messages + 1,
                text_bytes: parent.text_bytes + if block.opaque { 0 } else { block.bytes },
                has_begun: parent.has_begun || !is_preamble(block),
            });
            place = self.nodes.len() - 1;
            self.places.insert(block.id, place);
        }
        Some(place)
    }

    /// The blocks of any chain that are still stored, the last first.
    pub fn chain(&self, tip: Option<Fingerprint>) -> impl Iterator<Item = &'a Block> + use<'a> {
        let blocks = self.blocks;
        successors(tip.and_then(|id| blocks.get(&id)), |block| blocks.get(&block.parent?)).take(blocks.len())
    }

    /// This history, and each shorter one that it goes on from.
    pub fn ancestors(&self, place: Place) -> impl Iterator<Item = Place> {
        successors(Some(place), |place| (*place != EMPTY).then(|| self[*place].parent))
    }

    /// The messages that come after its ancestor `fork`, the last first.
    pub fn since(&self, fork: Place, place: Place) -> impl Iterator<Item = &'a Block> {
        self.ancestors(place).take_while(move |place| *place != fork).filter_map(|place| self[place].block)
    }

    /// Its first `messages` messages.
    pub fn cut(&self, mut place: Place, messages: u64) -> Place {
        while self[place].messages > messages {
            let Node { jump, parent, .. } = self[place];
            place = if self[jump].messages >= messages { jump } else { parent };
        }
        place
    }

    /// `new` up to its last message that `old` has too, wherever that stands.
    pub fn last_shared(&self, old: Place, new: Place) -> Place {
        let fork = self.fork(old, new);
        let old: HashSet<_> = self.since(fork, old).take(SEARCHED).map(|block| block.content).collect();
        let is_shared = |place: &Place| self[*place].block.is_some_and(|block| old.contains(&block.content));
        self.ancestors(new).take_while(|place| *place != fork).take(SEARCHED).find(is_shared).unwrap_or(fork)
    }

    /// The longest history that both start with.
    pub fn fork(&self, a: Place, b: Place) -> Place {
        let (mut a, mut b) = (self.cut(a, self[b].messages), self.cut(b, self[a].messages));
        while a != b {
            let (x, y) = (&self[a], &self[b]);
            (a, b) = if x.jump == y.jump { (x.parent, y.parent) } else { (x.jump, y.jump) };
        }
        a
    }
}

impl<'a> Index<Place> for Histories<'a> {
    type Output = Node<'a>;

    fn index(&self, place: Place) -> &Node<'a> {
        &self.nodes[place]
    }
}
