//! The usage block of Chat Completions and Responses. Its input count includes cache reads and writes.

use rust_decimal::Decimal;
use wakeline_core::{Lifetimes, Limit, Money, Part, Usage};

use super::Answer;
use crate::json::Json;

/// No real request comes near this. One absurd charge would ruin every sum that it is in.
const MAX_DOLLARS: u32 = 10_000;

/// The names of the input and output counts, and of their details.
pub type Spelling = [&'static str; 4];

/// Replaces the answer's usage with `block`, unless that holds no counts.
pub fn take(answer: &mut Answer, block: Json<'_>, spelling: Spelling) {
    let [input, output, input_details, output_details] = block.fields(spelling);
    let (input, output) = (input.count(), output.count());
    if input.is_none() && output.is_none() {
        return;
    }
    // The last three cache counts are DeepSeek's, Mistral's and Moonshot's.
    let [total, cost, other_reads @ ..] = block.fields([
        "total_tokens",
        "cost",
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

    let cache_read = read.count().or_else(|| other_reads.into_iter().find_map(Json::count));
    let cache_write = write.count();
    let fresh_input =
        input.and_then(|input| input.checked_sub(cache_read.unwrap_or(0) + cache_write.unwrap_or(0)));
    let mut usage = Usage { fresh_input, cache_read, cache_write, output, reasoning: reasoning.count() };

    // xAI leaves reasoning out of the output count, and Gemini shows it only in the total. Both bill it.
    let uncounted = (|| total.count()?.checked_sub(input? + output?))().filter(|tokens| *tokens > 0);
    let is_reasoning = |tokens: &u64| usage.reasoning.is_none_or(|known| known == 0 || known == *tokens);
    let hidden_reasoning = uncounted.filter(is_reasoning);
    if let Some(tokens) = hidden_reasoning {
        (usage.output, usage.reasoning) = (output.map(|visible| visible + tokens), Some(tokens));
    }

    answer.limits -= Limit::UsageInconsistent;
    if uncounted != hidden_reasoning || input.is_some() != fresh_input.is_some() {
        answer.limits |= Limit::UsageInconsistent;
    }
    if [audio_in, audio_out, image_out].iter().any(|tokens| tokens.count().is_some_and(|tokens| tokens > 0)) {
        answer.limits |= Limit::MediaTokens;
    }
    answer.parts =
        vec![Part { usage, lifetimes: Lifetimes::checked(lifetimes(split), cache_write), ..Part::default() }];
    answer.context_tokens = input;
    // With the caller's own provider key, OpenRouter's `cost` is only its fee.
    answer.reported_cost = dollars(cost).filter(|_| !block.get("is_byok").is_true());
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
    let dollars = text.parse().or_else(|_| Decimal::from_scientific(text)).ok()?;
    Money::from_dollars(dollars).filter(|_| dollars <= MAX_DOLLARS.into())
}
