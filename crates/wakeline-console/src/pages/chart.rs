//! Charts as SVG. Across, everything is in percent, so they fit any width with their text unstretched. Each
//! mark has its values in `data-tip`, which the script shows on hover and as arrow keys move through the marks.

mod timeline;

use maud::{Markup, html};
use wakeline_core::{Money, Time};

pub use self::timeline::{MARK, Span, timeline};
use crate::words;

const TOP: f64 = 10.0;
const HEIGHT: f64 = 150.0;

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

impl Column {
    pub fn of_day(day: Time, parts: Vec<f64>, tip: &str) -> Self {
        let label = words::time(day, "%b %-d");
        Self { parts, tip: format!("{}\n{tip}", words::date(day)), label, is_flagged: false }
    }
}

/// A chart of columns with no limit and no flags.
pub fn columns(name: &str, series: &[&str], columns: Vec<Column>, format: fn(f64) -> String) -> Markup {
    Columns { name, series, columns, format, limit: None, flag: "" }.render()
}

impl Columns<'_> {
    pub fn render(&self) -> Markup {
        let highest = self.columns.iter().map(|column| column.parts.iter().sum()).fold(0.0, f64::max);
        // A limit far above the data would flatten it.
        let limit = self.limit.filter(|(level, _)| *level <= highest * 3.0);
        let reach = limit.map_or(highest, |(level, _)| highest.max(level));
        let step = round_step(reach / 4.0);
        let steps = (reach / step).ceil().max(1.0);
        let y = |value: f64| TOP + HEIGHT * (1.0 - value / (step * steps));
        let slot = 1.0 / self.columns.len().max(8) as f64;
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
