//! Spend over time, or by what it went to.

mod periods;
mod print;

use std::cmp::Reverse;
use std::io::{self, BufWriter, Write};

use anyhow::{Result, anyhow, ensure};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use wakeline_core::Clock;
use wakeline_store::{Dimension, SpendRow};

use super::HOW_TO_START;
use crate::config::Config;
use crate::deployment::Deployment;

#[derive(clap::Args)]
pub struct Args {
    /// What each row is for. Several go together, as in `month,model`
    #[arg(long, value_delimiter = ',', default_value = "day", ignore_case = true)]
    by: Vec<By>,
    /// The first day, such as 2027-01-31 [default: the first with a request]
    #[arg(long, value_name = "DATE", value_parser = date)]
    since: Option<Date>,
    /// The last day
    #[arg(long, value_name = "DATE", value_parser = date)]
    until: Option<Date>,
    /// Only this many days, up to today or --until
    #[arg(long, conflicts_with = "since", value_parser = clap::value_parser!(i32).range(1..=36_500))]
    days: Option<i32>,
    /// Where days begin, such as Asia/Kolkata [default: this machine's zone]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Print JSON, with every digit
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV, with every digit
    #[arg(long)]
    csv: bool,
}

/// Lengths of time come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum By {
    Day,
    /// From Monday to Sunday
    Week,
    Month,
    Project,
    Model,
    Agent,
}

struct Report {
    by: Vec<By>,
    zone: Option<String>,
    /// The first day and the last; `None` where nothing bounds it.
    days: [Option<Date>; 2],
    /// Their keys are in the order of `by`.
    rows: Vec<SpendRow>,
    sum: SpendRow,
}

pub fn run(config: Config, args: Args) -> Result<()> {
    let (clock, zone, mut by) = (Clock::system(), zone(args.timezone.as_deref())?, args.by);
    by.sort();
    by.dedup();
    let dimensions: Vec<_> = by.iter().filter_map(|by| by.dimension()).collect();
    ensure!(by.len() - dimensions.len() <= 1, "--by takes only one of day, week and month");
    let unit = by.first().copied().filter(|by| by.dimension().is_none());
    let until = args.until.or(args.days.map(|_| periods::day_of(clock.now(), &zone)));
    let since =
        args.since.or(args.days.zip(until).map(|(days, last)| last.saturating_sub((days - 1).days())));
    ensure!(since.zip(until).is_none_or(|(first, last)| first <= last), "--since is after --until");

    // Sums need no analysis, of which an import can leave minutes to do.
    let deployment = Deployment::open(config, clock)?;
    let store = &deployment.store;
    deployment.spool.drain(store)?;
    store.price_waiting()?;

    let stored = store.spend_span()?.map(|span| span.map(|at| periods::day_of(at, &zone)));
    let within = |[first, last]: [Date; 2]| {
        [since.map_or(first, |day| day.max(first)), until.map_or(last, |day| day.min(last))]
    };
    let periods =
        stored.map(|days| periods::split(within(days), unit, &zone)).transpose()?.unwrap_or_default();
    let (labels, ranges): (Vec<_>, Vec<_>) = periods.into_iter().unzip();
    let days = [since.or(stored.map(|[first, _]| first)), until.or(stored.map(|[_, last]| last))];
    let zone = zone.iana_name().map(String::from);
    let mut report = Report { by, zone, days, rows: Vec::new(), sum: SpendRow::default() };
    for (label, mut rows) in labels.into_iter().zip(store.spend_in(&ranges, &dimensions)?) {
        rows.sort_by_key(|row| Reverse(row.spend.total()));
        for mut row in rows {
            report.sum.add(&row);
            row.key.splice(..0, label.clone().map(Some));
            report.rows.push(row);
        }
    }

    let mut out = BufWriter::new(io::stdout().lock());
    match (args.json, args.csv) {
        (true, _) => print::json(&mut out, &report)?,
        (_, true) => print::csv(&mut out, &report)?,
        _ if stored.is_none() => writeln!(out, "No requests yet. {HOW_TO_START}.")?,
        _ if report.rows.is_empty() => writeln!(out, "No requests in that period.")?,
        _ => print::table(&mut out, &report)?,
    }
    Ok(out.flush()?)
}

fn date(text: &str) -> Result<Date, &'static str> {
    // A time after the date would be dropped without a word.
    let date = text.trim().parse().ok().filter(|_| text.trim().len() <= "2027-01-31".len());
    date.ok_or("expected a date such as 2027-01-31")
}

/// A zone that was asked for and is not known must not pass for UTC.
fn zone(name: Option<&str>) -> Result<TimeZone> {
    let unknown = |place: &str, name: &str| {
        anyhow!("{place}: `{name}` is no time zone. Name one such as Europe/Berlin")
    };
    match (name, std::env::var("TZ")) {
        (Some(name), _) => TimeZone::get(name.trim()).map_err(|_| unknown("--timezone", name)),
        (None, Ok(name)) => TimeZone::try_system().map_err(|_| unknown("TZ", &name)),
        (None, Err(_)) => Ok(TimeZone::try_system().unwrap_or(TimeZone::UTC)),
    }
}

impl By {
    /// `None` for a length of time.
    fn dimension(self) -> Option<Dimension> {
        match self {
            Self::Day | Self::Week | Self::Month => None,
            Self::Project => Some(Dimension::Project),
            Self::Model => Some(Dimension::Model),
            Self::Agent => Some(Dimension::Agent),
        }
    }
}
