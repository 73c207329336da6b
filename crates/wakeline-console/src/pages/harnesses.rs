//! Which agents and versions are in use.

use maud::{Markup, html};
use wakeline_core::Time;

use super::chart::{self, Column};
use super::parts::{self, card, figure, grid, if_known, meter};
use super::{Screen, controls};
use crate::api::harnesses::{self, Harness, HarnessQuery, HarnessUsage};
use crate::api::spend::Amounts;
use crate::failure::Failure;
use crate::routes::Call;
use crate::words;

/// The chart has this many colours, and the last stands for all further agents.
const MAX_SERIES: usize = 6;

pub fn page(call: &Call<'_>, query: HarnessQuery) -> Result<Screen, Failure> {
    let usage = harnesses::usage(call, query)?;
    let all: u64 = usage.items.iter().map(|item| item.amounts.requests).sum();
    let cells = |name: Markup, users: &str, amounts: &Amounts| {
        let tokens = |count: Option<u64>| if_known(count.map(words::short));
        let (cost, share) = (
            parts::cost(&amounts.spend, amounts.requests),
            meter(Some(amounts.requests as f64 / all as f64)),
        );
        [
            name,
            figure(users),
            tokens(amounts.input_tokens),
            tokens(amounts.output_tokens),
            cost,
            figure(&words::count(amounts.requests)),
            share,
        ]
    };
    let rows = usage.items.iter().flat_map(|item| {
        let versions =
            item.versions.iter().filter(|version| version.name.is_some() || item.versions.len() > 1);
        let versions = versions.map(|version| {
            cells(html! { span.nested { (words::or_unknown(version.name.as_ref())) } }, "", version)
        });
        [cells(html! { strong { (name(item)) } }, &words::count(item.users), &item.amounts)]
            .into_iter()
            .chain(versions)
    });
    let content = html! {
        (parts::heading("Agent harnesses", "Which agents and versions are in use", controls::tabs(call.incoming, "range", "7d", [("7d", "7 days"), ("31d", "31 days")])))
        @if usage.items.is_empty() { (parts::no_traffic(call, "No agents in this period")) } @else {
            (card("Requests per day", by_day(&usage)))
            .card { (grid(["Agent and version", "Users", "Input", "Output", "Cost", "Requests", "Share"], 1, rows)) }
        }
    };
    Ok(Screen::page("Agent harnesses", content))
}

fn name(harness: &Harness) -> &str {
    harness.amounts.name.as_deref().unwrap_or(words::UNKNOWN)
}

fn by_day(usage: &HarnessUsage) -> Markup {
    let (named, others) =
        usage.items.split_at(if usage.items.len() > MAX_SERIES { MAX_SERIES - 1 } else { usage.items.len() });
    let groups: Vec<_> = named
        .chunks(1)
        .map(|one| (name(&one[0]), one))
        .chain((!others.is_empty()).then_some(("Others", others)))
        .collect();
    let column = |(index, day): (usize, Time)| {
        let counts: Vec<u64> = groups
            .iter()
            .map(|(_, agents)| agents.iter().map(|agent| agent.daily_requests[index]).sum())
            .collect();
        let line = |((name, _), count): (&(&str, _), &u64)| format!("{name}: {}", words::count(*count));
        let lines: Vec<_> = groups.iter().zip(&counts).map(line).collect();
        Column::of_day(day, counts.iter().map(|count| *count as f64).collect(), &lines.join("\n"))
    };
    let series: Vec<_> = groups.iter().map(|(name, _)| *name).collect();
    let columns = (usage.from.day()..usage.before.day()).map(Time::of_day).enumerate().map(column).collect();
    chart::columns("Requests per day", &series, columns, chart::in_units)
}
