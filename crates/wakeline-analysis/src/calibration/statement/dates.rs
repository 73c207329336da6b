//! Dates in any locale's spelling. `01/02/2027` says nothing of which number is the month, so the column decides.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use wakeline_core::Name;

use super::{Cell, Day, StatementError, fault};

/// Each way that a whole column might be written, once its times are cut off and its separators are spaces.
const FORMATS: [&str; 11] = [
    "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %Y", "%d %B %Y", "%b %d %Y",
    "%B %d %Y", "%d %b %y", "%Y%m%d",
];

pub fn read(cells: &[Cell<'_>]) -> Result<Vec<Day>, StatementError> {
    let reading = |format: &&str| cells.iter().map_while(|(_, text)| day(text, format)).collect::<Vec<_>>();
    let (whole, partial): (Vec<_>, Vec<_>) =
        FORMATS.iter().map(reading).partition(|days| days.len() == cells.len());
    let complain = |position: usize, problem: &str| {
        let (line, text) = cells[position];
        fault(line, format!("`{}` {problem}. Write dates as 2027-01-31", Name::new(text)))
    };
    let mut whole = whole.into_iter();
    let Some(days) = whole.next() else {
        let furthest = partial.iter().map(Vec::len).max().unwrap_or(0);
        return Err(complain(furthest, "is not a date, or is not written like those above it"));
    };
    match whole.find_map(|other| days.iter().zip(other).position(|(day, other)| *day != other)) {
        Some(position) => Err(complain(position, "could have the day or the month first")),
        None => Ok(days),
    }
}

fn day(text: &str, format: &str) -> Option<Day> {
    let unix = || Timestamp::from_second(text.parse().ok().filter(|_| text.len() == 10)?).ok();
    let date = match text.parse().ok().or_else(unix) {
        Some(instant) => TimeZone::UTC.to_datetime(instant).date(),
        // No locale puts the month first between dots.
        None if format.starts_with("%m") && text.contains('.') && !text.contains('/') => return None,
        None => Date::strptime(format, without_time(text)).ok()?,
    };
    // A two-digit year must not pass for a whole one.
    (date.year() >= 2000).then_some(Day(date))
}

fn without_time(text: &str) -> String {
    let before_time = text.split_once(':').and_then(|(start, _)| start.rsplit_once([' ', 'T']));
    let parts = before_time.map_or(text, |(date, _)| date).split(['-', '/', '.', ',', ' ']);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}
