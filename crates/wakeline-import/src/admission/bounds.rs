//! Whether a record is within what the gateway could have made of real traffic.

use std::time::Duration;

use wakeline_core::{Block, Note, Request, RequestLog, ToolResult};
use wakeline_observe::{MAX_COUNT, MAX_PARTS};

/// Clocks differ, and no request runs this long.
pub const LEEWAY: Duration = Duration::from_hours(24);
/// Of any list in a record. The readers keep fewer.
const MAX_ITEMS: usize = 4096;

fn are_bounded(figures: impl IntoIterator<Item = Option<u64>>) -> bool {
    figures.into_iter().flatten().all(|figure| figure <= MAX_COUNT)
}

pub fn request_is_bounded(request: &Request, log: &RequestLog) -> bool {
    let during = request.started_at..=request.started_at + LEEWAY;
    let parts = request.bill.parts.iter().flat_map(|part| {
        let (usage, split) = (part.usage, part.lifetimes.unwrap_or_default());
        let written =
            [split.five_minutes, split.thirty_minutes, split.one_hour, split.twelve_hours].map(Some);
        [usage.fresh_input, usage.cache_read, usage.cache_write, usage.output, usage.reasoning]
            .into_iter()
            .chain(written)
    });
    let calls = log.calls.as_deref().unwrap_or_default();
    request.operation.is_inference()
        && during.contains(&request.ended_at)
        && during.contains(&request.id.time())
        && request.bill.parts.len() <= MAX_PARTS
        && are_bounded(parts.chain([request.context_tokens, Some(request.bill.web_searches)]))
        && calls.len() <= MAX_ITEMS
        && calls.iter().all(|call| call.actions.len() <= MAX_ITEMS)
}

pub fn block_is_bounded(block: &Block) -> bool {
    let note_is_bounded = |note: &Note| match note {
        Note::Offered { bytes, .. } | Note::SkillListed { bytes, .. } | Note::SkillBody { bytes, .. } => {
            *bytes <= MAX_COUNT
        }
        Note::Result(result) => result_is_bounded(result),
        _ => true,
    };
    block.bytes <= MAX_COUNT && block.notes.len() <= MAX_ITEMS && block.notes.iter().all(note_is_bounded)
}

pub fn result_is_bounded(result: &ToolResult) -> bool {
    are_bounded([Some(result.bytes), result.duration_ms])
        && result.printed_commands.len() + result.printed_mcp_calls.len() <= MAX_ITEMS
}
