//! How each model caches, and its list prices below any long-context tier.

use crate::{HOUR, Nanos, Seconds, Usage};

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    /// Anthropic: entries are written at the client's markers, and looked for a little way behind them.
    Marked,
    /// OpenAI before GPT-5.6: any prefix is read, in steps, and writing is free.
    AnyPrefix,
    /// OpenAI since: one entry is written at the end of each prompt.
    WholePrompt,
}

pub struct Model {
    name: &'static str,
    pub scheme: Scheme,
    pub minimum: u64,
    pub input: Nanos,
    pub read: Nanos,
    output: Nanos,
}

const fn model(name: &'static str, scheme: Scheme, minimum: u64, [input, read, output]: [Nanos; 3]) -> Model {
    Model { name, scheme, minimum, input, read, output }
}

static MODELS: [Model; 9] = [
    model("claude-haiku-4-5", Scheme::Marked, 4096, [1000, 100, 5000]),
    model("claude-sonnet-4-6", Scheme::Marked, 1024, [3000, 300, 15_000]),
    model("claude-opus-4-6", Scheme::Marked, 4096, [5000, 500, 25_000]),
    model("claude-opus-5-6", Scheme::Marked, 512, [4000, 200, 20_000]),
    model("gpt-5.2", Scheme::AnyPrefix, 1024, [1750, 175, 14_000]),
    model("gpt-5.4", Scheme::AnyPrefix, 1024, [2500, 250, 15_000]),
    model("gpt-5.6-sol", Scheme::WholePrompt, 1024, [5000, 500, 30_000]),
    model("gpt-5.6-terra", Scheme::WholePrompt, 1024, [2000, 200, 12_000]),
    model("gpt-6.3-astra", Scheme::WholePrompt, 1024, [8000, 400, 40_000]),
];

impl Model {
    pub fn named(name: &str) -> Option<&'static Self> {
        MODELS.iter().find(|model| model.name == name)
    }

    /// What the input tokens from `start` to `end` cost. A prompt is read, then written, then fresh.
    pub fn cost_between(&self, usage: &Usage, start: u64, end: u64) -> Nanos {
        let stretches = [
            (usage.read, self.read),
            (usage.written_long, self.input * 2),
            (usage.written_short, self.input * 5 / 4),
            (usage.fresh, self.input),
        ];
        let (mut from, mut cost) = (0, 0);
        for (tokens, rate) in stretches {
            cost += (from + tokens).min(end).saturating_sub(from.max(start)) * rate;
            from += tokens;
        }
        cost
    }

    pub fn cost(&self, usage: &Usage) -> Nanos {
        self.cost_between(usage, 0, u64::MAX) + usage.output * self.output
    }
}

/// Whether an entry of this lifetime is written at the dearer rate.
pub fn is_long(lifetime: Seconds) -> bool {
    lifetime >= HOUR
}
