//! Spans of time in lanes.

use maud::{Markup, html};

use super::{across, key};

const LANE: f64 = 20.0;
/// The class of the mark on a span.
pub const MARK: &str = "finding";

/// A stretch of a timeline, with its ends as shares of the whole.
pub struct Span {
    pub lane: usize,
    pub from: f64,
    pub to: f64,
    pub class: &'static str,
    pub tip: String,
    pub is_marked: bool,
}

/// `gaps` cross all lanes. `ticks` are spread evenly from the start to the end.
pub fn timeline(
    lanes: &[String],
    spans: &[Span],
    gaps: &[Span],
    ticks: &[String],
    legend: &[(&str, &str)],
) -> Markup {
    let height = LANE * lanes.len() as f64;
    let is_drawn = |class: &str| {
        spans.iter().chain(gaps).any(|span| span.class == class || span.is_marked && class == MARK)
    };
    html! {
        figure.chart.timeline {
            svg.axis height=(height + 22.0) aria-hidden="true" { @for (index, name) in lanes.iter().enumerate() { text x="100%" y=(LANE * index as f64 + 14.0) { (name) } } }
            svg.plot height=(height + 22.0) tabindex="0" role="group" aria-label="Timeline. Arrow keys move through it." {
                @for index in 0..lanes.len() { line.grid x2="100%" y1=(LANE * (index as f64 + 0.5)) y2=(LANE * (index as f64 + 0.5)) {} }
                @for (span, y, height) in gaps.iter().map(|gap| (gap, 0.0, height)).chain(spans.iter().map(|span| (span, LANE * span.lane as f64 + 3.0, LANE - 6.0))) {
                    rect class=(span.class) data-tip=(span.tip) x=(across(span.from.min(0.997))) width=(across((span.to - span.from).max(0.003))) y=(y) height=(height) rx="2" {}
                }
                @for span in spans.iter().filter(|span| span.is_marked) {
                    circle class=(MARK) cx=(across(span.from.min(0.997) + (span.to - span.from).max(0.003) / 2.0)) cy=(LANE * span.lane as f64 + 2.0) r="4.5" {}
                }
                @for (index, tick) in ticks.iter().enumerate() {
                    text.first[index == 0].last[index + 1 == ticks.len()] x=(across(index as f64 / (ticks.len() - 1) as f64)) y=(height + 16.0) { (tick) }
                }
            }
            figcaption { @for (class, name) in legend.iter().filter(|(class, _)| is_drawn(class)) { (key(class, name)) } }
        }
    }
}
