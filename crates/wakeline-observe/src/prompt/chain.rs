//! The blocks of a prompt's tools, system prompt or history, in order.

use std::sync::Arc;

use enumset::EnumSet;
use wakeline_core::{Block, BlockKind, Fingerprint, Lifetime, Note};

use crate::findings::{Mark, Places};

/// A block, with what else is worth remembering of it.
pub struct Link {
    pub block: Block,
    pub marks: EnumSet<Mark>,
    pub places: Option<Arc<Places>>,
    pub notes_cut: bool,
    pub marker: Marker,
    pub raw_len: usize,
    pub raw_hash: u128,
}

/// The cache markers in a block.
#[derive(Clone, Copy, Default)]
pub struct Marker {
    pub present: bool,
    /// The shortest that any of them asks for.
    pub lifetime: Option<Lifetime>,
}

#[derive(Clone, Default)]
pub struct Chain {
    links: Vec<Arc<Link>>,
    /// Blocks past the limit were left out.
    pub cut: bool,
    pub notes_cut: bool,
    /// How many blocks come up to the last cache marker.
    pub marked: Option<usize>,
    pub shortest_lifetime: Option<Lifetime>,
}

impl Chain {
    pub fn push(&mut self, link: Arc<Link>) {
        let marker = link.marker;
        self.notes_cut |= link.notes_cut;
        self.links.push(link);
        self.mark(marker);
    }

    /// Notes a marker on the last block.
    pub fn mark(&mut self, marker: Marker) {
        if marker.present {
            self.marked = Some(self.links.len());
            self.shortest_lifetime = self.shortest_lifetime.into_iter().chain(marker.lifetime).min();
        }
    }

    pub fn links(&self) -> impl DoubleEndedIterator<Item = &Link> + ExactSizeIterator {
        self.links.iter().map(|link| &**link)
    }

    pub fn first(&self) -> Option<Fingerprint> {
        self.links.first().map(|link| link.block.id)
    }

    pub fn tip(&self) -> Option<Fingerprint> {
        self.links.last().map(|link| link.block.id)
    }

    pub fn offers(&self, name: &str) -> bool {
        let is_it = |note: &Note| matches!(note, Note::Offered { tool, .. } if tool.server.is_none() && *tool.name == *name);
        self.links().any(|link| link.block.notes.iter().any(is_it))
    }

    /// The marks of what was added after the model last spoke.
    pub fn last_prompt_marks(&self) -> EnumSet<Mark> {
        self.links()
            .rev()
            .take_while(|link| link.block.kind != BlockKind::Assistant)
            .flat_map(|link| link.marks)
            .collect()
    }
}
