//! One thread's prompt, in no protocol's terms, and the ways in which it grows and changes.

use fastrand::Rng;

/// A byte of these prompts counts as this many.
pub const SCALE: u64 = 8;

#[derive(Clone)]
pub enum Entry {
    User(Vec<String>),
    /// Text, and the ids of its calls.
    Assistant(String, Vec<String>),
    /// Each with its call's id.
    Results(Vec<(String, String)>),
}

#[derive(Clone)]
pub struct Conversation {
    pub thread: String,
    pub model: &'static str,
    /// Names and descriptions.
    pub tools: Vec<(String, String)>,
    pub system: [String; 2],
    pub history: Vec<Entry>,
    pub effort: &'static str,
    /// Another parameter that is part of the cache's key: the tool choice, or OpenAI's cache key.
    pub is_switched: bool,
}

/// Unlike any other, and of about `tokens`.
pub fn text(rng: &mut Rng, tokens: std::ops::Range<usize>) -> String {
    format!("{:08x} {}", rng.u32(..), "lorem ipsum ".repeat(rng.usize(tokens) * 4 / SCALE as usize / 12))
}

impl Conversation {
    pub fn new(rng: &mut Rng, thread: &str, model: &'static str) -> Self {
        let names = ["Read", "Bash", "mcp__wiki__search", "mcp__wiki__page"];
        Self {
            tools: names.map(|name| (name.into(), text(rng, 400..1500))).into(),
            system: [text(rng, 1500..3000), text(rng, 300..2500)],
            ..Self::bare(rng, thread, model)
        }
    }

    /// No tools, and 2,000 to 3,000 tokens.
    pub fn bare(rng: &mut Rng, thread: &str, model: &'static str) -> Self {
        Self {
            thread: thread.into(),
            model,
            tools: Vec::new(),
            system: [text(rng, 2100..2400), text(rng, 50..100)],
            history: vec![Entry::User(vec![text(rng, 50..400)])],
            effort: "medium",
            is_switched: false,
        }
    }

    pub fn call(&mut self, rng: &mut Rng, calls: usize) {
        let ids: Vec<_> = (0..calls).map(|_| format!("call_{:08x}", rng.u32(..))).collect();
        let results = ids.iter().map(|id| (id.clone(), text(rng, 50..4000 / calls))).collect();
        self.history.extend([Entry::Assistant(text(rng, 30..300), ids), Entry::Results(results)]);
    }

    /// The model answers, and the user writes a message of `parts` blocks.
    pub fn chat(&mut self, rng: &mut Rng, parts: usize) {
        let answer = Entry::Assistant(text(rng, 30..300), Vec::new());
        self.history.extend([answer, Entry::User((0..parts).map(|_| text(rng, 30..200)).collect())]);
    }

    /// The user takes back their last message, if it was not the first, and writes another.
    pub fn rewind(&mut self, rng: &mut Rng) {
        if let Some(last @ 1..) = self.history.iter().rposition(|entry| matches!(entry, Entry::User(_))) {
            self.history.truncate(last);
            self.history.push(Entry::User(vec![text(rng, 30..200)]));
        }
    }

    pub fn change_tools(&mut self, rng: &mut Rng) {
        let index = rng.usize(..self.tools.len());
        match rng.u8(..4) {
            0 => self.tools.insert(index, (format!("mcp__jira__t{}", rng.u16(..)), text(rng, 400..1500))),
            1 => drop(self.tools.remove(index)),
            2 => self.tools[index].1.push_str(" Reworded."),
            _ => self.tools.rotate_left(1),
        }
    }

    /// Rewords, clears or drops something from before the last two exchanges.
    pub fn edit_history(&mut self, rng: &mut Rng) {
        let index = rng.usize(..self.history.len().saturating_sub(4).max(1));
        match &mut self.history[index] {
            Entry::User(parts) => parts[0].push_str(" Reminder."),
            Entry::Results(results) => results[0].1 = "[Old tool result content cleared]".into(),
            Entry::Assistant(said, _) if rng.bool() => said.push_str(" Reworded."),
            Entry::Assistant(..) => drop(self.history.drain(index..index + 2)),
        }
    }
}
