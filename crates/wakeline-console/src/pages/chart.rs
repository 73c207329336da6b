//! Charts as SVG. Across, everything is in percent, so they fit any width with their text unstretched. Each
//! mark has its values in `data-tip`, which the script shows on hover and as arrow keys move through the marks.

use maud::{Markup, html};
use wakeline_core::{Money, Time};

use crate::words;

const TOP: f64 = 10.0;
const HEIGHT: f64 = 150.0;
const LANE: f64 = 20.0;
/// The class of the mark on a span.
pub const MARK: &str = "finding";

pub struct Column {
    /// One for each series, from the bottom up.
    pub parts: Vec<f64>,
    pub tip: String,
    /// Under the axis, where there is room.
    pub label: String,
    pub is_flagged: bool,
}

pub struct Columns<'a> {
    pub name: &'a str,
    pub series: &'a [&'a str],
    pub columns: Vec<Column>,
    pub format: fn(f64) -> String,
    /// A level to draw a line at, and its name.
    pub limit: Option<(f64, &'a str)>,
    /// What a flag on a column means.
    pub flag: &'a str,
}

/// A stretch of a timeline, with its ends as shares of the whole.
pub struct Span {
    pub lane: usize,
    pub from: f64,
    pub to: f64,
    pub class: &'static str,
    pub tip: String,
    pub is_marked: bool,
}

impl Column {
    pub fn of_day(day: Time, parts: Vec<f64>, tip: &str) -> Self {
        let label = day.timestamp().strftime("%b %-d").to_string();
        Self { parts, tip: format!("{}\n{tip}", words::date(day)), label, is_flagged: false }
    }
}

impl Columns<'_> {
    pub fn render(&self) -> Markup {
        let highest = self.columns.iter().map(|column| column.parts.iter().sum()).fold(0.0, f64::max);
        // A limit far above the data would flatten it.
        let limit = self.limit.filter(|(level, _)| *level <= highest * 3.0);
        let step = round_step(highest.max(limit.map_or(0.0, |limit| limit.0)) / 4.0);
        let steps = (highest.max(limit.map_or(0.0, |limit| limit.0)) / step).ceil().max(1.0);
        let (y, slot) = (
            |value: f64| TOP + HEIGHT * (1.0 - value / (step * steps)),
            1.0 / self.columns.len().max(8) as f64,
        );
        let levels = || (0..=steps as u32).map(|index| f64::from(index) * step);
        let every = self.columns.len().div_ceil(5).max(1);
        html! {
            figure.chart {
                svg.axis height=(TOP + HEIGHT + 22.0) aria-hidden="true" { @for level in levels() { text x="100%" y=(px(y(level) + 4.0)) { ((self.format)(level)) } } }
                svg.plot height=(TOP + HEIGHT + 22.0) tabindex="0" role="group" aria-label={ (self.name) ". Arrow keys move through it." } {
                    @for level in levels() { line.grid x2="100%" y1=(px(y(level))) y2=(px(y(level))) {} }
                    @for (index, column) in self.columns.iter().enumerate() {
                        @let (left, mut below) = (index as f64 * slot, 0.0);
                        g data-tip=(column.tip) {
                            rect.slot x=(across(left)) width=(across(slot)) y="0" height=(TOP + HEIGHT) {}
                            @for (series, part) in column.parts.iter().enumerate().filter(|(_, part)| **part > 0.0) {
                                @let top = { below += part; y(below) };
                                rect class={ "s" (series) } x=(across(left + slot * 0.12)) width=(across(slot * 0.76)) y=(px(top)) height=(px(y(below - part) - top)) {}
                            }
                            @if column.is_flagged { circle.flag cx=(across(left + slot / 2.0)) cy=(px((y(below) - 7.0).max(4.0))) r="3.5" {} }
                        }
                        @if index % every == 0 { text x=(across(left + slot / 2.0)) y=(TOP + HEIGHT + 16.0) { (column.label) } }
                    }
                    @if let Some((level, _)) = limit { line.limit x2="100%" y1=(px(y(level))) y2=(px(y(level))) {} }
                }
                figcaption {
                    @for (index, name) in self.series.iter().enumerate().filter(|_| self.series.len() > 1) { (key(&format!("s{index}"), name)) }
                    @if self.columns.iter().any(|column| column.is_flagged) { (key("flag", self.flag)) }
                    @if let Some((level, name)) = self.limit {
                        (key("limit", &format!("{name}: {}{}", (self.format)(level), if limit.is_none() { ", far above" } else { "" })))
                    }
                }
            }
        }
    }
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

/// A small row of bars with no axis, of which the last `stressed` stand out. An unknown value leaves a gap, and
/// zero a hairline. It is one path for each colour, since a page has many.
pub fn spark(values: impl Iterator<Item = Option<f64>>, stressed: usize) -> Markup {
    let values: Vec<_> = values.collect();
    let highest = values.iter().flatten().fold(f64::MIN_POSITIVE, |a, b| a.max(*b));
    let bar = |index: usize| {
        values[index]
            .map(|value| format!("M{} 100h4v-{:.0}h-4z", index * 5, (value / highest * 100.0).max(4.0)))
    };
    let split = values.len().saturating_sub(stressed);
    html! { svg.spark viewBox={ "0 0 " (values.len() * 5) " 100" } preserveAspectRatio="none" aria-hidden="true" {
        path d=((0..split).filter_map(bar).collect::<String>()) {}
        path.stressed d=((split..values.len()).filter_map(bar).collect::<String>()) {}
    } }
}

pub fn dollars(amount: Money) -> f64 {
    amount.columns().0 as f64 / 1e9
}

pub fn in_dollars(dollars: f64) -> String {
    if dollars >= 1000.0 { format!("${}", in_units(dollars)) } else { format!("${}", dollars as f32) }
}

/// A level between two whole numbers gets no label.
pub fn in_units(count: f64) -> String {
    if count.fract() == 0.0 { words::short(count as u64) } else { String::new() }
}

fn key(class: &str, name: &str) -> Markup {
    html! { span { i class=(class) {} (name) } }
}

/// The least of 1, 2, 5, 10, 20… that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0, 10.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|step| *step >= rough && *step > 0.0)
        .unwrap_or(1.0)
}

fn across(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

fn px(length: f64) -> String {
    format!("{length:.1}")
}
