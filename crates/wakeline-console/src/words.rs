//! Figures as people read them, for pages and terminals alike.

mod report;

use wakeline_core::{Money, Name, Time};
use wakeline_store::Page;

pub use self::report::{Bucket, buckets, cache_use, cost_heading, data_limit, highlights, results, score};

pub const UNKNOWN: &str = "Unknown";
pub const DISABLED: &str = "Disabled";
pub const NOT_AVAILABLE: &str = "Not available";
pub const NOT_SHOWN: &str = "Not shown";
pub(crate) const SCORE_NOT_SHOWN: &str = "Score not shown";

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

pub fn time(at: Time, format: &str) -> String {
    at.timestamp().strftime(format).to_string()
}

pub fn date(at: Time) -> String {
    time(at, "%Y-%m-%d")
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

pub fn tool(server: Option<&Name>, name: &Name) -> String {
    server.map_or_else(|| name.to_string(), |server| format!("{server}: {name}"))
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
