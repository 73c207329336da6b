//! The four figures, each with its change and its trend.

use maud::{Markup, html};
use wakeline_analysis::governance::Figures;
use wakeline_core::Money;
use wakeline_store::SessionFilter;

use super::Board;
use crate::access::Capability;
use crate::failure::Failure;
use crate::pages::parts::{figure, term};
use crate::words;

const TREND_HEIGHT: f64 = 40.0;

#[derive(Clone)]
struct Reading {
    /// For drawing and comparing.
    size: f64,
    text: String,
}

/// Takes one of the four figures.
type Read = fn(&Figures) -> Option<Reading>;

pub fn render(board: &Board<'_>) -> Result<Markup, Failure> {
    let now = &board.metrics.current;
    let gaps = [
        (now.requests - now.spend.priced_requests, "unpriced request"),
        (now.sessions_without_requests, "unmeasured session"),
    ];
    let without = |gaps: &[(u64, &str)]| {
        let named: Vec<_> =
            gaps.iter().filter(|gap| gap.0 > 0).map(|(count, noun)| words::counted(*count, noun)).collect();
        html! { @if !named.is_empty() { small { "Leaves out " (named.join(" and ")) } } }
    };
    let covered = now.api_equivalent().filter(|amount| *amount > Money::ZERO);
    Ok(html! {
        dl.tiles.kpis {
            (tile(board, "Agents", |of| count(of.agents), html! { "Each counts once, however often it ran" }))
            (tile(board, "Sessions", |of| count(of.sessions), explorer(board)?))
            (tile(board, "Payable", payable, html! {
                @if let Some(amount) = covered { "And " (amount.rounded()) " " (term("API-equivalent")) } @else { "For " (words::counted(now.requests, "request")) }
                (without(&gaps))
            }))
            (tile(board, "Tokens", |of| of.tokens.map(|sum| Reading { size: sum as f64, text: words::short(sum) }), html! { "Input and output" (without(&gaps[1..])) }))
        }
    })
}

fn count(number: u64) -> Option<Reading> {
    Some(Reading { size: number as f64, text: words::count(number) })
}

fn payable(figures: &Figures) -> Option<Reading> {
    let (amount, mark) = (figures.payable()?, if figures.is_fully_priced() { "" } else { "≥ " });
    Some(Reading { size: amount.attodollars() as f64, text: format!("{mark}{}", amount.rounded()) })
}

/// A group can hold sessions of other teams, which a team's admin may count but not open.
fn explorer(board: &Board<'_>) -> Result<Markup, Failure> {
    let (viewer, all) = (board.call.viewer, board.metrics.current.sessions);
    let Some(link) = board.explorer(&[]).filter(|_| all > 0) else {
        return Ok(html! { "Chats are left out" });
    };
    let visible = match viewer.can(Capability::AllSessions) {
        true => all,
        false => board.call.console.store.count_sessions(&SessionFilter {
            scope: viewer.session_scope(),
            counted: Some(board.selection.clone()),
            started_from: Some(board.windows.from),
            started_before: Some(board.windows.until()),
            ..SessionFilter::default()
        })?,
    };
    Ok(html! { a.whole href=(link) {
        @if visible >= all { "Open in the explorer" } @else { "Open the " (words::count(visible)) " that you may see" }
    } })
}

fn tile(board: &Board<'_>, name: &str, read: Read, note: Markup) -> Markup {
    html! {
        .card {
            dt { (term(name)) }
            dd { span.value { (figure(&text(read(&board.metrics.current)))) } (change(board, read)) }
            dd { (trend(board, name, read)) }
            dd.note { (note) }
        }
    }
}

/// The last bucket is left out, so that steady use shows no change.
fn change(board: &Board<'_>, read: Read) -> Markup {
    let Some((Reading { size: now, text: now_text }, Reading { size: before, text: before_text })) =
        read(&board.metrics.comparable).zip(read(&board.metrics.previous))
    else {
        return html! {};
    };
    let span = words::counted(board.metrics.trend.len() as u64 - 1, &format!("whole {}", board.step()));
    let tip = format!("{now_text} in the last {span}, and {before_text} in those before");
    let percent = ((now / before - 1.0) * 100.0).abs().round();
    let text = match now - before {
        0.0 => "no change".into(),
        _ if before == 0.0 => "new".into(),
        step => format!(
            "{} {}%",
            if step > 0.0 { "↑" } else { "↓" },
            if percent < 1.0 { "<1".into() } else { words::count(percent as u64) }
        ),
    };
    html! { @if now + before > 0.0 { span.badge.change tabindex="0" data-tip=(tip) aria-description=(tip) { (text) } } }
}

fn trend(board: &Board<'_>, name: &str, read: Read) -> Markup {
    let points: Vec<_> = board.metrics.trend.iter().map(|(start, figures)| (*start, read(figures))).collect();
    let highest = points
        .iter()
        .filter_map(|(_, reading)| Some(reading.as_ref()?.size))
        .fold(f64::MIN_POSITIVE, f64::max);
    let across = |slots: f64| format!("{:.2}%", slots * 100.0 / points.len() as f64);
    html! {
        svg.plot.trend height=(TREND_HEIGHT) tabindex="0" role="group" aria-label={ (name) " by " (board.step()) ". Arrow keys move through it." } {
            @for (index, (start, reading)) in points.iter().enumerate() {
                @let (left, is_filling) = (index as f64, *start == board.windows.last_from);
                g.filling[is_filling] data-tip={ (board.name_of(*start)) @if is_filling { ", so far" } "\n" (text(reading.clone())) } {
                    rect.slot x=(across(left)) width=(across(1.0)) height=(TREND_HEIGHT) {}
                    @if let Some(Reading { size, .. }) = reading {
                        @let height = (size / highest * TREND_HEIGHT).round().max(1.0);
                        rect.s0 x=(across(left + 0.1)) width=(across(0.8)) y=(TREND_HEIGHT - height) height=(height) rx="1.5" {}
                    }
                }
            }
        }
    }
}

fn text(reading: Option<Reading>) -> String {
    words::or_unknown(reading.map(|reading| reading.text))
}
