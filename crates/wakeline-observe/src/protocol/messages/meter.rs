//! What a Messages response used. One request can run several models, each as an iteration with counts of its own.

use wakeline_core::{Finish, Lifetimes, Limit, Name, Part, Refusal, Usage};

use crate::json::Json;
use crate::protocol::{Answer, overwrite};

/// Of one request's bill.
pub const MAX_PARTS: usize = 256;

#[derive(Default)]
pub struct Meter {
    counts: Counts,
    /// When present, these are what is billed: the top-level counts leave some of them out.
    iterations: Vec<Iteration>,
    used_server_tools: bool,
    /// Why the model that answered declined.
    pub refusal_category: Option<Name>,
    /// Why an earlier model declined, so that a fallback took over.
    pub fallback_category: Option<Name>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    usage: Usage,
    split: Option<Lifetimes>,
}

struct Iteration {
    /// It answered the prompt itself, unlike a compaction or an advisor.
    answers: bool,
    is_fallback: bool,
    model: Option<Name>,
    counts: Counts,
}

impl Meter {
    /// Takes a usage object, which may give only what has changed since the last.
    pub fn take(&mut self, usage: Json<'_>, answer: &mut Answer) {
        let [_, _, tier, speed, region, tools, iterations, counts @ ..] = members(usage);
        self.counts.overwrite(counts);
        overwrite(&mut answer.terms.service_tier, tier.token());
        overwrite(&mut answer.terms.speed, speed.token());
        overwrite(&mut answer.terms.region, region.token());
        if tools.is_set() {
            let [searches, fetches] =
                tools.fields(["web_search_requests", "web_fetch_requests"]).map(Json::count);
            answer.web_searches = searches.unwrap_or(0);
            self.used_server_tools = searches.max(fetches) > Some(0);
        }
        if iterations.is_set() {
            self.iterations = iterations.items().take(MAX_PARTS + 1).map(Iteration::read).collect();
            answer.limits |= Limit::UsageMissing.when(self.iterations.len() > MAX_PARTS);
            self.iterations.truncate(MAX_PARTS);
        }
    }

    /// The output count at the start of a stream is a placeholder.
    pub fn forget_output(&mut self) {
        (self.counts.usage.output, self.counts.usage.reasoning) = (None, None);
    }

    /// Gives the answer a part for each iteration, and the model of the one that had the last word.
    pub fn bill(self, answer: &mut Answer) {
        let Self { counts, mut iterations, used_server_tools, refusal_category, fallback_category } = self;
        let is_itemised = !iterations.is_empty();
        if !is_itemised && counts.usage.known().is_some() {
            iterations.push(Iteration { answers: true, is_fallback: false, model: None, counts });
        }
        let last = iterations.iter().rposition(|iteration| iteration.answers);
        let first_fallback = iterations.iter().position(|iteration| iteration.is_fallback);
        let started_with = answer.model.clone();
        if let Some(last) = last.map(|index| &iterations[index]) {
            overwrite(&mut answer.model, last.model.clone());
            // A server tool loop samples several times, and the top-level input is their sum.
            answer.context_tokens =
                last.counts.usage.total_input().filter(|_| is_itemised || !used_server_tools);
        }
        let itemises_reasoning =
            iterations.iter().any(|iteration| iteration.counts.usage.reasoning.is_some());
        for (index, iteration) in iterations.into_iter().enumerate() {
            let Counts { mut usage, split } = iteration.counts;
            let is_last = Some(index) == last;
            if is_last && !itemises_reasoning {
                usage.reasoning = counts.usage.reasoning;
            }
            let (has_declined, category) = if is_last {
                (answer.finish == Some(Finish::Filtered), &refusal_category)
            } else {
                (
                    iteration.answers && first_fallback.is_some_and(|first| index + 1 >= first),
                    &fallback_category,
                )
            };
            let refusal =
                (has_declined && usage.output == Some(0)).then(|| Refusal { category: category.clone() });
            let lifetimes = Lifetimes::checked(split.or(counts.split), usage.cache_write);
            answer.limits |=
                Limit::CacheLifetimeUnknown.when(lifetimes.is_none() && usage.cache_write.is_some());
            let model = iteration.model.or_else(|| started_with.clone());
            let model = model.filter(|model| Some(model) != answer.model.as_ref());
            answer.parts.push(Part { model, usage, lifetimes, refusal });
        }
    }
}

impl Counts {
    fn overwrite(&mut self, [fresh, read, write, output, details, split]: [Json<'_>; 6]) {
        overwrite(&mut self.usage.fresh_input, fresh.count());
        overwrite(&mut self.usage.cache_read, read.count());
        overwrite(&mut self.usage.cache_write, write.count());
        overwrite(&mut self.usage.output, output.count());
        overwrite(&mut self.usage.reasoning, details.get("thinking_tokens").count());
        if split.is_set() {
            let [five_minutes, one_hour] = split
                .fields(["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"])
                .map(|tokens| tokens.count().unwrap_or(0));
            self.split = Some(Lifetimes { five_minutes, one_hour, ..Lifetimes::default() });
        }
    }
}

impl Iteration {
    fn read(entry: Json<'_>) -> Self {
        let [kind, model, _, _, _, _, _, given @ ..] = members(entry);
        let (mut counts, is_fallback) = (Counts::default(), kind.is("fallback_message"));
        counts.overwrite(given);
        Self { answers: is_fallback || kind.is("message"), is_fallback, model: model.model_name(), counts }
    }
}

/// Of a usage object or one of its iterations, in one pass.
fn members(object: Json<'_>) -> [Json<'_>; 13] {
    object.fields([
        // An iteration's.
        "type",
        "model",
        // A usage object's.
        "service_tier",
        "speed",
        "inference_geo",
        "server_tool_use",
        "iterations",
        // The counts, which both have.
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "output_tokens",
        "output_tokens_details",
        "cache_creation",
    ])
}
