//! A provider's cost export, as downloaded or as a spreadsheet saved it again.
//!
//! What could be read in two ways is refused with its line, since a wrong total here would approve wrong prices.

mod amounts;
mod dates;
mod table;

use wakeline_core::Money;

use self::table::Row;
use super::{Day, Period};

pub const MAX_STATEMENT_BYTES: usize = 16 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StatementError {
    #[error("it is larger than {} MiB. Export a shorter period, or group by day only", MAX_STATEMENT_BYTES >> 20)]
    TooLarge,
    #[error(
        "it has no cost column, such as `cost_usd`, `amount_value` or `cost`. Export costs rather than tokens, \
         as CSV"
    )]
    NoCostColumn,
    #[error("it has no rows below its header")]
    NoRows,
    #[error("line {line}: {problem}")]
    Line { line: u64, problem: String },
}

/// A cell's text, and the line that it is on.
type Cell<'a> = (u64, &'a str);

fn fault(line: u64, problem: impl Into<String>) -> StatementError {
    StatementError::Line { line, problem: problem.into() }
}

/// Each row's day, if the file has days, and its charge.
#[derive(Debug, PartialEq)]
pub struct Statement(Vec<(Option<Day>, Money)>);

impl Statement {
    pub fn parse(bytes: &[u8]) -> Result<Self, StatementError> {
        if bytes.len() > MAX_STATEMENT_BYTES {
            return Err(StatementError::TooLarge);
        }
        // A byte order mark overrides the encoding.
        let rows = table::read(&encoding_rs::UTF_8.decode(bytes).0)?;
        let amounts = amounts::read(&rows.iter().map(|row| (row.line, &*row.cost)).collect::<Vec<_>>())?;
        let (bare, charges): (Vec<_>, Vec<_>) = rows.iter().zip(amounts).partition(|(row, _)| row.is_bare);
        let sum: Money = charges.iter().map(|(_, amount)| *amount).sum();
        if let Some((row, _)) = bare.iter().find(|(_, amount)| !is_rounded(*amount, sum)) {
            let problem =
                "this amount has no date or label, and is not the sum of the others. Complete or remove it";
            return Err(fault(row.line, problem));
        }
        if charges.is_empty() {
            return Err(StatementError::NoRows);
        }
        let dated = charges.iter().filter_map(|(Row { line, date, .. }, _)| Some((*line, date.as_deref()?)));
        let mut days = dates::read(&dated.collect::<Vec<_>>())?.into_iter();
        Ok(Self(charges.into_iter().map(|(_, amount)| (days.next(), amount)).collect()))
    }

    /// The first and the last; `None` when the file has no dates.
    pub fn days(&self) -> Option<(Day, Day)> {
        let days = || self.0.iter().filter_map(|(day, _)| *day);
        days().min().zip(days().max())
    }

    /// A file with no dates is taken to cover just `period`. `None` when no row falls in it.
    pub fn total(&self, period: Period) -> Option<Money> {
        let within = self.0.iter().filter(|(day, _)| day.is_none_or(|day| period.contains(day)));
        within.map(|(_, amount)| *amount).reduce(|sum, amount| sum + amount)
    }
}

/// One amount, as it is typed or copied from an invoice.
pub fn read_total(text: &str) -> Result<Money, String> {
    amounts::read_one(text)
}

/// A spreadsheet shows a sum to the cent.
fn is_rounded(shown: Money, sum: Money) -> bool {
    const HALF_A_CENT_IN_NANODOLLARS: i64 = 5_000_000;
    (shown.max(sum) - shown.min(sum)).columns().0 <= HALF_A_CENT_IN_NANODOLLARS
}
