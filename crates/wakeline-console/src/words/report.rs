//! The parts of a session's report, in words.

use wakeline_analysis::price::Cost;
use wakeline_analysis::report::{Cache, DataLimit, OutcomeReport, Report};
use wakeline_analysis::score::ScoreStatus;
use wakeline_analysis::session::Spend;
use wakeline_core::{Limit, Money, Usage};

use super::{NOT_AVAILABLE, SCORE_NOT_SHOWN, count, counted, label, percent};

/// The results behind an outcome, such as "24 succeeded, 1 retried".
pub fn results(outcome: &OutcomeReport) -> String {
    let counts = [
        (outcome.succeeded, "succeeded"),
        (outcome.failed, "failed"),
        (outcome.unknown, "unknown"),
        (outcome.wasted_attempts, "failed and sent again"),
    ];
    let present = counts.iter().filter(|(number, _)| *number > 0);
    present.map(|(number, result)| format!("{} {result}", count(*number))).collect::<Vec<_>>().join(", ")
}

pub fn cache_use(cache: &Cache) -> String {
    let read = format!("{} of input read from cache", percent(cache.read_ratio));
    match cache.write_amplification {
        Some(ratio) => format!("{read}, {ratio:.2} tokens written per token read"),
        None => read,
    }
}

pub fn score(value: Option<f64>, status: ScoreStatus) -> String {
    match (value, status) {
        (Some(value), _) => format!("{value:.1}"),
        (None, ScoreStatus::NotShown) => SCORE_NOT_SHOWN.into(),
        (None, _) => NOT_AVAILABLE.into(),
    }
}

pub fn data_limit(limit: &DataLimit) -> String {
    let noun = if limit.kind == Limit::McpCallAmbiguous { "call" } else { "request" };
    let extent = limit.requests.map(|number| format!(" ({})", counted(number, noun)));
    format!("{}{}", limit.kind.explanation(), extent.unwrap_or_default())
}

/// A line for each section that has something to tell.
pub fn highlights(report: &Report) -> Vec<(&'static str, String)> {
    let sections = &report.sections;
    let list = |parts: &[(u64, String)]| {
        parts
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(_, text)| text.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let noun = |number: u64, noun: &str, after: &str| (number, counted(number, noun) + after);
    let plain = |number: u64, after: &str| (number, format!("{} {after}", count(number)));
    let context = sections.context.values().map(|context| {
        let peak = format!("peak of {} tokens", count(context.size.peak_input_tokens));
        list(&[
            (1, peak),
            noun(context.size.compactions, "compaction", ""),
            noun(context.size.requests_above_boundary, "request", " above the boundary"),
        ])
    });
    let tools = sections.tools.values().map(|tools| {
        list(&[
            noun(tools.calls, "call", ""),
            plain(tools.mcp_calls, "to MCP servers"),
            plain(tools.failed, "failed"),
        ])
    });
    let files = sections.outcomes.values().map(|work| {
        list(&[
            plain(work.files_read, "read"),
            plain(work.files_written, "written"),
            plain(work.files_deleted, "deleted"),
        ])
    });
    let checks = sections.outcomes.values().map(|work| {
        list(&[
            plain(work.checks, "run"),
            plain(work.checks_passed, "passed"),
            plain(work.checks_failed, "failed"),
        ])
    });
    let skills = sections
        .skills
        .values()
        .map(|skills| skills.loaded.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", "));
    let score =
        report.score.value.map(|value| format!("{value:.1}, with {} confidence", label(report.confidence)));
    let lines = [
        ("Context", context.ok()),
        ("Tools", tools.ok()),
        ("Files", files.ok()),
        ("Checks", checks.ok()),
        ("Skills", skills.ok()),
        ("Score", score),
    ];
    lines.into_iter().filter_map(|(name, text)| Some((name, text.filter(|text| !text.is_empty())?))).collect()
}

/// The heading for a column of costs beside token counts, which cover unpriced requests too.
pub fn cost_heading(spend: &Spend, requests: u64) -> &'static str {
    if spend.priced_requests < requests { "Known cost" } else { "Cost" }
}

pub struct Bucket {
    pub name: &'static str,
    pub tokens: Option<u64>,
    pub cost: Option<Money>,
}

/// The four billed buckets. One with unknown tokens has an unknown cost.
pub fn buckets(usage: Usage, cost: Option<Cost>) -> [Bucket; 4] {
    let bucket = |name, tokens: Option<u64>, of: fn(Cost) -> Money| {
        // A charge that was stated as one sum says nothing of the buckets.
        let split = cost.filter(|cost| cost.other == Money::ZERO || cost.other != cost.total());
        Bucket { name, tokens, cost: tokens.and(split).map(of) }
    };
    [
        bucket("Fresh input", usage.fresh_input, |cost| cost.fresh_input),
        bucket("Cache read", usage.cache_read, |cost| cost.cache_read),
        bucket("Cache write", usage.cache_write, |cost| cost.cache_write),
        bucket("Output", usage.output, |cost| cost.output),
    ]
}
