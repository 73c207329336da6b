//! Figures as people read them, for pages and terminals alike.

use wakeline_analysis::price::Cost;
use wakeline_analysis::report::{Cache, DataLimit, OutcomeReport, Report};
use wakeline_analysis::score::ScoreStatus;
use wakeline_analysis::session::Spend;
use wakeline_core::{Limit, Money, Name, Time, Usage};
use wakeline_store::Page;

pub const UNKNOWN: &str = "Unknown";
pub const DISABLED: &str = "Disabled";
pub const NOT_AVAILABLE: &str = "Not available";
pub const NOT_SHOWN: &str = "Not shown";

pub fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or_else(|| UNKNOWN.into(), |value| value.to_string())
}

/// 1,234,567.
pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// "1 request", "2 requests".
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// "3 sessions", "more than 10,000 sessions".
pub fn total<T>(page: &Page<T>, noun: &str) -> String {
    format!("{}{}", if page.total_is_capped { "more than " } else { "" }, counted(page.total, noun))
}

pub fn tokens(number: Option<u64>) -> String {
    or_unknown(number.map(count))
}

pub fn money(amount: Option<Money>) -> String {
    or_unknown(amount.map(Money::rounded))
}

/// Rounded down, so that only all of something reads as 100%.
pub fn percent(share: Option<f64>) -> String {
    or_unknown(share.map(|share| format!("{}%", (share * 100.0 + 1e-9).floor())))
}

pub fn date(at: Time) -> String {
    at.timestamp().strftime("%Y-%m-%d").to_string()
}

/// 1.2M, where the last digits do not matter.
pub fn short(number: u64) -> String {
    let (unit, suffix) = [(1e9, "B"), (1e6, "M"), (1e3, "K")]
        .into_iter()
        .find(|(unit, _)| number as f64 >= unit * 0.9995)
        .unwrap_or((1.0, ""));
    let scaled = number as f64 / unit;
    format!("{}{suffix}", if scaled < 99.95 { (scaled * 10.0).round() / 10.0 } else { scaled.round() })
}

pub fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match seconds {
        0 => format!("{millis} ms"),
        1..10 => format!("{seconds}.{} s", millis % 1000 / 100),
        10..60 => format!("{seconds} s"),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// An estimate is an upper bound.
pub fn latency(millis: u64, is_estimate: bool) -> String {
    format!("{}{}", if is_estimate { "≤ " } else { "" }, duration(millis))
}

/// `tool_use` as "tool use".
pub fn label(name: impl Into<&'static str>) -> String {
    name.into().replace('_', " ")
}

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

pub fn tool(server: Option<&Name>, name: &Name) -> String {
    server.map_or_else(|| name.to_string(), |server| format!("{server}: {name}"))
}

pub fn score(value: Option<f64>, status: ScoreStatus) -> String {
    match (value, status) {
        (Some(value), _) => format!("{value:.1}"),
        (None, ScoreStatus::NotShown) => "Score not shown".into(),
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
        let peak = format!("peak of {} tokens", count(context.peak_input_tokens));
        list(&[
            (1, peak),
            noun(context.compactions, "compaction", ""),
            noun(context.requests_above_boundary, "request", " above the boundary"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_well_at_their_edges() {
        assert_eq!([0, 999, 1000, 12_003_040].map(count), ["0", "999", "1,000", "12,003,040"]);
        assert_eq!(
            [999, 1050, 59_999, 60_000, 3_660_000].map(duration),
            ["999 ms", "1.0 s", "59 s", "1 min 0 s", "1 h 1 min"]
        );
        assert_eq!(
            [Some(0.999), Some(0.29), Some(1.0), None].map(percent),
            ["99%", "29%", "100%", "Unknown"]
        );
    }
}
