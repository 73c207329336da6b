//! The usage block of Chat Completions and Responses.

use rust_decimal::Decimal;
use wakeline_core::{Lifetimes, Limit, Money, Part, Usage};

use super::Answer;
use crate::json::Json;

/// The names of the members that differ between the two protocols.
pub struct Spelling {
    pub input: &'static str,
    pub output: &'static str,
    pub input_details: &'static str,
    pub output_details: &'static str,
}

/// Token counts as OpenAI reports them: the input includes the cache, and the output includes the reasoning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenAiCounts {
    pub input: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub output: Option<u64>,
    pub reasoning: Option<u64>,
}

impl OpenAiCounts {
    pub(super) fn is_empty(&self) -> bool {
        self.input.is_none() && self.output.is_none()
    }

    /// Replaces the answer's usage. `split` is that of the cache writes.
    pub(super) fn write_to(self, answer: &mut Answer, split: Option<Lifetimes>) {
        let Self { input, cache_read, cache_write, output, reasoning } = self;
        let usage = Usage { output, reasoning, ..Usage::from_total_input(input, cache_read, cache_write) };
        answer.limits -= Limit::UsageInconsistent;
        answer.limits |= Limit::UsageInconsistent.when(input.is_some() && usage.fresh_input.is_none());
        answer.parts =
            vec![Part { usage, lifetimes: Lifetimes::checked(split, cache_write), ..Part::default() }];
        answer.context_tokens = input;
    }
}

/// Replaces the answer's usage with `block`, unless that holds no counts.
pub fn take(answer: &mut Answer, block: Json<'_>, spelling: &Spelling) {
    let [input, output, input_details, output_details, total, cost, is_byok, other_reads @ ..] = block
        .fields([
            spelling.input,
            spelling.output,
            spelling.input_details,
            spelling.output_details,
            "total_tokens",
            "cost",
            "is_byok",
            // Cache reads, as DeepSeek, Mistral and Moonshot name them.
            "prompt_cache_hit_tokens",
            "num_cached_tokens",
            "cached_tokens",
        ]);
    let [read, write, split, audio_in] = input_details.fields([
        "cached_tokens",
        "cache_write_tokens",
        "cache_write_tokens_details",
        "audio_tokens",
    ]);
    let [reasoning, audio_out, image_out] =
        output_details.fields(["reasoning_tokens", "audio_tokens", "image_tokens"]);
    let mut counts = OpenAiCounts {
        input: input.count(),
        cache_read: read.count().or_else(|| other_reads.into_iter().find_map(Json::count)),
        cache_write: write.count(),
        output: output.count(),
        reasoning: reasoning.count(),
    };
    if counts.is_empty() {
        return;
    }

    // xAI leaves reasoning out of the output count, and Gemini shows it only in the total. Both bill it.
    let uncounted = uncounted(counts, total.count());
    let is_reasoning = |tokens: &u64| counts.reasoning.is_none_or(|known| known == 0 || known == *tokens);
    let hidden_reasoning = uncounted.filter(is_reasoning);
    if let Some(tokens) = hidden_reasoning {
        (counts.output, counts.reasoning) = (counts.output.map(|visible| visible + tokens), Some(tokens));
    }
    counts.write_to(answer, lifetimes(split));

    let has_media = [audio_in, audio_out, image_out].iter().any(|tokens| tokens.count() > Some(0));
    answer.limits |=
        Limit::UsageInconsistent.when(uncounted != hidden_reasoning) | Limit::MediaTokens.when(has_media);
    // With the caller's own provider key, OpenRouter's `cost` is only its fee.
    answer.reported_cost = dollars(cost).filter(|_| !is_byok.is_true());
}

/// What the total has beyond the input and the output.
fn uncounted(counts: OpenAiCounts, total: Option<u64>) -> Option<u64> {
    total?.checked_sub(counts.input? + counts.output?).filter(|tokens| *tokens > 0)
}

fn lifetimes(split: Json<'_>) -> Option<Lifetimes> {
    let [thirty_minutes, twelve_hours] = split
        .try_fields(["ttl_30m_tokens", "ttl_12h_tokens"])
        .ok()?
        .map(|tokens| tokens.count().unwrap_or(0));
    Some(Lifetimes { thirty_minutes, twelve_hours, ..Lifetimes::default() })
}

fn dollars(number: Json<'_>) -> Option<Money> {
    let text = str::from_utf8(number.raw()).ok()?;
    Money::from_dollars(text.parse().or_else(|_| Decimal::from_scientific(text)).ok()?)
}
