//! The pieces that pages are made of.

use maud::{Markup, Render, html};
use wakeline_analysis::session::Spend;
use wakeline_core::Time;

use super::glossary;
use crate::routes::Call;
use crate::words;

/// A page's heading, a line about it, and its controls.
pub fn heading(title: &str, about: impl Render, controls: Markup) -> Markup {
    html! { header.title { div { h1 { (title) } p { (about) } } .controls { (controls) } } }
}

/// A label that explains itself on hover and focus, if the glossary has it.
pub fn term(label: &str) -> Markup {
    glossary::explain(label).map_or_else(|| label.render(), |meaning| explained(label, meaning))
}

/// Shows `tip` on hover and focus, and tells it to a screen reader.
pub fn explained(content: impl Render, tip: &str) -> Markup {
    html! { span.term tabindex="0" data-tip=(tip) aria-description=(tip) { (content) } }
}

/// Text with `code` between backticks.
pub fn with_code(line: &str) -> Markup {
    html! { @for (index, part) in line.split('`').enumerate() { @if index % 2 == 0 { (part) } @else { code { (part) } } } }
}

pub fn time(at: Time, format: &str) -> Markup {
    html! { time datetime=(at) { (at.timestamp().strftime(format)) } }
}

/// A state or an outcome, coloured by its name.
pub fn badge(name: impl Into<&'static str>) -> Markup {
    let name = name.into();
    html! { span class={ "badge " (name) } { (words::label(name)) } }
}

/// Greys out the words that stand in for a missing value.
pub fn figure(text: &str) -> Markup {
    let is_absent = [
        words::UNKNOWN,
        words::DISABLED,
        words::NOT_AVAILABLE,
        words::NOT_SHOWN,
        words::SCORE_NOT_SHOWN,
        "None",
    ]
    .contains(&text);
    html! { @if is_absent { span.absent { (text) } } @else { (text) } }
}

/// The value, or "Unknown" greyed out.
pub fn if_known(value: Option<impl ToString>) -> Markup {
    figure(&words::or_unknown(value))
}

/// The amount, with a mark that leads to the whole truth when there is more to say.
pub fn cost(spend: &Spend, requests: u64) -> Markup {
    let (amount, in_words) = (words::money(spend.to_show(requests)), spend.describe(requests));
    if amount == in_words {
        return figure(&amount);
    }
    explained(html! { @if spend.priced_requests < requests { "≥ " } (amount) }, &in_words)
}

pub fn meter(share: Option<f64>) -> Markup {
    html! { @if let Some(share) = share { meter value=(format!("{share:.3}")) aria-label=(words::percent(Some(share))) {} } }
}

pub fn tile(name: &str, value: &str, note: impl Render) -> Markup {
    html! { .card { dt { (term(name)) } dd { (figure(value)) } dd.note { (note) } } }
}

pub fn card(title: &str, body: Markup) -> Markup {
    html! { section.card { h2 { (term(title)) } (body) } }
}

pub fn values<'a>(rows: impl IntoIterator<Item = (&'a str, String)>) -> Markup {
    html! { table.values { tbody { @for (name, value) in rows { tr { th scope="row" { (term(name)) } td.long[value.len() > 24] { (figure(&value)) } } } } } }
}

/// A table whose columns from `first_number` on are aligned right. With no rows, it is left out.
pub fn grid<const N: usize>(
    header: [&str; N],
    first_number: usize,
    rows: impl IntoIterator<Item = [impl Render; N]>,
) -> Markup {
    let mut rows = rows.into_iter().peekable();
    html! { @if rows.peek().is_some() { .scroll { table {
        thead { tr { @for (index, name) in header.iter().enumerate() { th.number[index >= first_number] scope="col" { (term(name)) } } } }
        tbody { @for row in rows { tr { @for (index, cell) in row.iter().enumerate() { td.number[index >= first_number] { (cell) } } } } }
    } } } }
}

/// Says how to get data into a page.
pub fn empty(title: &str, how: &str, command: &str) -> Markup {
    html! { section.notice { h2 { (title) } p { (how) } pre { (command) } } }
}

pub fn no_traffic(call: &Call<'_>, title: &str) -> Markup {
    html! { section.notice {
        h2 { (title) }
        p { "On the machine that Wakeline runs on, read your agents' history, or start an agent:" }
        pre { "wakeline import\nwakeline run -- claude" }
        p { "On any other, connect an agent:" }
        pre { (connect_command(call)) }
    } }
}

pub fn connect_command(call: &Call<'_>) -> String {
    format!("wakeline connect claude --server {}", call.console.url(call.incoming))
}
