//! Finds the separator, the header and the rows that hold charges.

use std::cmp::Reverse;

use csv::{ReaderBuilder, StringRecord};
use wakeline_core::Name;

use super::{StatementError, fault};

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 20;
/// Anthropic's and OpenAI's own names, which win over the general ones.
const EXPORTED_COSTS: [&str; 2] = ["costusd", "amountvalue"];
const OTHER_COSTS: [&str; 6] = ["cost", "amount", "amountusd", "totalcost", "totalcostusd", "spend"];
/// The first that is present counts.
const DATES: [&str; 6] = ["usagedateutc", "starttimeiso", "starttime", "usagedate", "date", "day"];
const CURRENCIES: [&str; 2] = ["amountcurrency", "currency"];
const TOTALS: [&str; 7] = ["total", "totals", "subtotal", "grand", "sum", "summe", "gesamt"];

pub struct Row {
    pub line: u64,
    pub cost: String,
    /// `None` when the file has no dates.
    pub date: Option<String>,
    /// It lacks the date or the labels that a charge would have, so it may be a total.
    pub is_bare: bool,
}

struct Header {
    separator: u8,
    line: u64,
    names: Vec<String>,
    cost: usize,
    date: Option<usize>,
    currency: Option<usize>,
}

pub fn read(text: &str) -> Result<Vec<Row>, StatementError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let top = records(&text, separator).take(MAX_TITLE_ROWS + 1);
        top.filter_map(move |(line, record)| Header::of(separator, line, &record))
    });
    // A title can also say "Cost", but has fewer cells.
    let filled = |header: &Header| header.names.iter().filter(|name| !name.is_empty()).count();
    let header =
        candidates.min_by_key(|header| Reverse(filled(header))).ok_or(StatementError::NoCostColumn)?;
    header.check()?;
    let below = records(&text, header.separator).filter(|(line, _)| *line > header.line);
    below.filter_map(|(line, record)| header.row(line, &record).transpose()).collect()
}

/// `text` is valid and rows may have any length, so the reader has no way to fail.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    builder.from_reader(text.as_bytes()).into_records().flatten().filter_map(|record| {
        // A record's position is before the empty lines that the reader skipped to reach it.
        let position = record.position()?;
        let skipped = text.bytes().skip(position.byte() as usize).take_while(|byte| *byte == b'\n').count();
        Some((position.line() + skipped as u64, record))
    })
}

/// "Cost (USD)" and `cost_usd` are one name.
fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Header {
    fn of(separator: u8, line: u64, record: &StringRecord) -> Option<Self> {
        let names: Vec<_> = record.iter().map(plain).collect();
        let find = |wanted: &[&str]| wanted.iter().find_map(|one| names.iter().position(|name| name == one));
        let cost = find(&EXPORTED_COSTS).or_else(|| find(&OTHER_COSTS))?;
        Some(Self { separator, line, cost, date: find(&DATES), currency: find(&CURRENCIES), names })
    }

    fn check(&self) -> Result<(), StatementError> {
        let is_exported = EXPORTED_COSTS.contains(&&*self.names[self.cost]);
        let rivals: &[&str] = if is_exported { &EXPORTED_COSTS } else { &OTHER_COSTS };
        match self.names.iter().filter(|name| rivals.contains(&name.as_str())).count() {
            1 => Ok(()),
            _ => Err(fault(
                self.line,
                "several columns could be the cost. Name the right one, alone, `cost_usd`",
            )),
        }
    }

    /// `None` for an empty row, a repeated header, a note or a labelled total.
    fn row(&self, line: u64, record: &StringRecord) -> Result<Option<Row>, StatementError> {
        let cell = |column: usize| record.get(column).unwrap_or_default();
        let (cost, date) = (cell(self.cost), self.date.map(cell));
        let label = self.labels(record).map(|(_, text)| text).next();
        let is_dated = date.is_some_and(|date| date.contains(char::is_numeric) && !is_total(date));
        let is_prose = record.len() == 1 && self.names.len() > 1 && !cell(0).starts_with(char::is_numeric);
        let is_note = is_prose || cost.is_empty() && date.map_or(label.is_none(), |_| !is_dated);
        // A workspace may be called Total, but its rows have dates.
        if is_note || !is_dated && label.is_some_and(is_total) || plain(cost) == self.names[self.cost] {
            return Ok(None);
        }
        if let Some(problem) = self.problem_with(record) {
            return Err(fault(line, problem));
        }
        let is_bare = date.map_or(label.is_none() && self.names.len() > 1, str::is_empty);
        Ok(Some(Row { line, cost: cost.into(), date: date.map(String::from), is_bare }))
    }

    fn problem_with(&self, record: &StringRecord) -> Option<String> {
        let (cells, columns) = (record.len(), self.names.len());
        let holds_a_row = |text: &str| {
            text.contains('\n') && text.matches(char::from(self.separator)).count() + 1 >= columns
        };
        if record.iter().any(holds_a_row) {
            return Some("a quotation mark opens here and takes in the rows below. Close it".into());
        }
        if cells > columns || cells <= self.cost {
            let advice =
                if cells > columns { "Quote any value that holds the separator" } else { "Is it cut short?" };
            return Some(format!("the header has {columns} columns, and this row {cells}. {advice}"));
        }
        let currency = self.currency.and_then(|column| record.get(column));
        if let Some(other) = currency.filter(|text| !text.is_empty() && plain(text) != "usd") {
            return Some(format!("the currency is `{}`, and prices are in USD", Name::new(other)));
        }
        // OpenAI lists a day with no spend, with neither an amount nor a currency. Any other blank is unknown.
        let is_idle_day =
            currency == Some("") || self.labels(record).all(|(column, _)| Some(column) == self.date);
        (record[self.cost].is_empty() && !is_idle_day).then(|| "the cost is empty. Write it, or 0".into())
    }

    /// The filled cells beside the cost, with their columns.
    fn labels<'a>(&self, record: &'a StringRecord) -> impl Iterator<Item = (usize, &'a str)> {
        record.iter().enumerate().filter(|(column, text)| *column != self.cost && !text.is_empty())
    }
}

fn is_total(label: &str) -> bool {
    label.split_whitespace().next().is_some_and(|word| TOTALS.contains(&&*plain(word)))
}
