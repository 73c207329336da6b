//! Where a response's usage stands: in a record of its own or, in older versions, only in a running count.

use wakeline_observe::{Json, OpenAiCounts};

#[derive(Default)]
pub struct Meter {
    has_records: bool,
    /// The last running count, as it was written. A long thread's is above any one request's limit.
    total: Vec<u8>,
}

const NAMES: [&str; 5] = [
    "input_tokens",
    "cached_input_tokens",
    "cache_write_input_tokens",
    "output_tokens",
    "reasoning_output_tokens",
];

impl Meter {
    pub fn recorded(&mut self, usage: Json<'_>) -> Option<OpenAiCounts> {
        self.has_records = true;
        Some(named(usage.try_fields(NAMES).ok()?.map(Json::count)))
    }

    /// The usage of the response that a `token_count` event reports, if it reports one. Events are repeated
    /// when only the rate limits change, and after a compaction one holds an estimate with no input.
    pub fn counted(&mut self, info: Json<'_>) -> Option<OpenAiCounts> {
        if self.has_records {
            return None;
        }
        let [total, last] = info.fields(["total_token_usage", "last_token_usage"]);
        if !total.is_object() || total.raw() == self.total {
            return None;
        }
        let earlier = std::mem::replace(&mut self.total, total.raw().into());
        let counts = if last.is_object() {
            last.fields(NAMES).map(Json::count)
        } else {
            let (now, before) = (total.fields(NAMES), Json::new(&earlier).fields(NAMES));
            std::array::from_fn(|index| now[index].count()?.checked_sub(before[index].count().unwrap_or(0)))
        };
        Some(named(counts)).filter(|counts| counts.input > Some(0))
    }
}

/// They come in the order of [`NAMES`].
fn named([input, cache_read, cache_write, output, reasoning]: [Option<u64>; 5]) -> OpenAiCounts {
    OpenAiCounts { input, cache_read, cache_write, output, reasoning }
}
