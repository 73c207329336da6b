//! A report as a table, JSON or CSV.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use wakeline_console::{inert_cell, words};
use wakeline_core::Money;
use wakeline_store::SpendRow;

use super::{By, Report};
use crate::terminal::{self, print_json};

pub fn table(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let Report { by, sum, .. } = report;
    let has_subscription = sum.spend.api_equivalent.is_some();
    let line = |names: Vec<String>, row: &SpendRow| {
        let bound = if row.spend.priced_requests < row.requests { "≥ " } else { "" };
        let cost =
            |cost: Option<Money>| words::or_unknown(cost.map(|cost| format!("{bound}{}", cost.rounded())));
        let costs = costs(row).map(cost).into_iter().take(1 + usize::from(has_subscription));
        names
            .into_iter()
            .chain([words::count(row.requests)])
            .chain(tokens(row).map(words::tokens))
            .chain(costs)
            .collect()
    };
    let rows = report.rows.iter().map(|row| {
        let name = |(by, name): (&By, &Option<String>)| match by {
            By::Project => name.clone().unwrap_or("No project".into()),
            _ => words::or_unknown(name.as_ref()),
        };
        line(by.iter().zip(&row.key).map(name).collect(), row)
    });
    let mut total = vec![String::new(); by.len()];
    total[0] = "Total".into();
    let figures = ["Requests", "All input", "Cache read", "Cache write", "Output", "Cost"];
    let header =
        by.iter().map(|by| by.names().1).chain(figures).chain(has_subscription.then_some("API-equivalent"));
    terminal::table(out, "", &header.collect::<Vec<_>>(), by.len(), rows.chain([line(total, sum)]))?;

    let [first, last] = report.days.map(words::or_unknown);
    let zone = report.zone.as_deref().unwrap_or("local time");
    writeln!(out, "\n{first} to {last} ({zone}): {}", sum.spend.describe(sum.requests))?;
    if sum.awaiting_price > 0 {
        let waiting = words::counted(sum.awaiting_price, "request");
        writeln!(
            out,
            "No price is known for {waiting}. `--by model` shows which, and `wakeline prices refresh` may find one."
        )?;
    }
    Ok(())
}

pub fn json(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let object = |by, row| fields(by, row).map(|(name, value)| (name.into(), value)).collect::<Map<_, _>>();
    let items: Vec<_> = report.rows.iter().map(|row| object(&report.by, row)).collect();
    let ([since, until], sum) = (report.days, object(&[], &report.sum));
    let all = json!({"timezone": report.zone, "since": since, "until": until, "sum": sum, "total": items.len(), "items": items});
    print_json(out, &all)
}

/// An unknown value is an empty cell.
pub fn csv(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let blank = SpendRow { key: vec![None; report.by.len()], ..SpendRow::default() };
    writer.write_record(fields(&report.by, &blank).map(|(name, _)| name))?;
    for row in &report.rows {
        writer.write_record(fields(&report.by, row).map(|(_, value)| match value {
            Value::Null => String::new(),
            Value::String(text) => inert_cell(text),
            number => number.to_string(),
        }))?;
    }
    out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
}

fn fields<'a>(by: &'a [By], row: &'a SpendRow) -> impl Iterator<Item = (&'static str, Value)> + 'a {
    let ([input, cache_read, cache_write, output], [payable, api_equivalent]) = (tokens(row), costs(row));
    by.iter().zip(&row.key).map(|(by, name)| (by.names().0, json!(name))).chain([
        ("requests", json!(row.requests)),
        ("priced_requests", json!(row.spend.priced_requests)),
        ("input_tokens", json!(input)),
        ("cache_read_tokens", json!(cache_read)),
        ("cache_write_tokens", json!(cache_write)),
        ("output_tokens", json!(output)),
        ("cost_usd", json!(row.spend.to_show(row.requests))),
        ("payable_usd", json!(payable)),
        ("api_equivalent_usd", json!(api_equivalent)),
    ])
}

fn tokens(row: &SpendRow) -> [Option<u64>; 4] {
    [row.input_tokens, row.cache_read_tokens, row.cache_write_tokens, row.output_tokens]
}

/// What is to be paid, and what subscriptions cover. Either is zero only when every request is priced.
fn costs(row: &SpendRow) -> [Option<Money>; 2] {
    let nothing = (row.spend.priced_requests == row.requests).then_some(Money::ZERO);
    [row.spend.payable(), row.spend.api_equivalent]
        .map(|cost| cost.filter(|cost| *cost > Money::ZERO).or(nothing))
}

impl By {
    /// As a field, and as a heading.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Day => ("day", "Day"),
            Self::Week => ("week", "Week of"),
            Self::Month => ("month", "Month"),
            Self::Project => ("project", "Project"),
            Self::Model => ("model", "Model"),
            Self::Agent => ("agent", "Agent"),
        }
    }
}
