//! Amounts in any locale's spelling. `1,234` says nothing of which mark is the decimal one, so the column decides.

use rust_decimal::Decimal;
use wakeline_core::{Money, Name};

use super::{Cell, StatementError, fault};

const MARKS: [char; 2] = ['.', ','];
/// OpenAI leaves a day with no spend empty, and accounting formats write zero as a dash.
const NO_CHARGE: [&str; 3] = ["", "-", "--"];

pub fn read(cells: &[Cell<'_>]) -> Result<Vec<Money>, StatementError> {
    let mut shown = cells.iter().filter_map(|(line, text)| Some((*line, decimal_mark(&bare(text))?)));
    let first = shown.next();
    if let Some((first_line, mark)) = first
        && let Some((line, other)) = shown.find(|(_, other)| *other != mark)
    {
        let problem =
            format!("the decimal mark is `{other}` here, and `{mark}` on line {first_line}. Use one");
        return Err(fault(line, problem));
    }
    let read = |(line, text): &Cell<'_>| match NO_CHARGE.contains(&&*bare(text)) {
        true => Ok(Money::ZERO),
        false => amount(text, first.map(|(_, mark)| mark)).map_err(|problem| fault(*line, problem)),
    };
    cells.iter().map(read).collect()
}

pub fn read_one(text: &str) -> Result<Money, String> {
    amount(text, decimal_mark(&bare(text)))
}

/// Without its currency, and without the spaces or apostrophes that group digits.
fn bare(text: &str) -> String {
    let text = text.to_lowercase().replace("usd", "").replace("us$", "");
    text.replace(|letter: char| letter.is_whitespace() || "$'’".contains(letter), "")
}

/// `None` when the number would be valid with either.
fn decimal_mark(number: &str) -> Option<char> {
    let (whole, fraction) = number.rsplit_once(MARKS)?;
    let last = number[whole.len()..].chars().next()?;
    if whole.contains(last) {
        return Some(other(last));
    }
    let could_group = (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && fraction.len() == 3
        && fraction.bytes().all(|byte| byte.is_ascii_digit());
    (!could_group).then_some(last)
}

fn other(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

fn amount(text: &str, mark: Option<char>) -> Result<Money, String> {
    let (number, shown) = (bare(text), Name::new(text));
    let invalid = || format!("`{shown}` is not an amount in US dollars, such as 1234.50");
    let unsigned = number.trim_matches(['-', '−', '(', ')']);
    let value = exact(unsigned.trim_start_matches('+'), mark.unwrap_or('.'));
    match (value, mark) {
        (Some(value), _) if unsigned != number && value > Money::ZERO => {
            Err(format!("`{shown}` is negative. Leave credits and refunds out, since no request has them"))
        }
        (Some(_), None) if number.contains(MARKS) => {
            let (whole, decimal) = (number.replace(MARKS, ""), number.replace(',', "."));
            Err(format!("`{shown}` can be read in two ways. Write {whole} or {decimal}0"))
        }
        (value, _) => value.ok_or_else(invalid),
    }
}

fn exact(number: &str, mark: char) -> Option<Money> {
    let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let mut groups = whole.split(other(mark));
    // India groups by twos above the thousands.
    let is_grouped = !whole.contains(other(mark))
        || groups.next_back().is_some_and(|last| last.len() == 3)
            && groups.all(|g| (1..=3).contains(&g.len()));
    let whole = whole.replace(other(mark), "");
    let all = format!("{whole}{fraction}");
    if !is_grouped || all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (value, exponent): (Decimal, i16) =
        (format!("0{whole}.{fraction}0").parse().ok()?, exponent.parse().ok()?);
    // OpenAI writes zero as 0E-6176, which is beyond what `Decimal` parses.
    let step = if exponent < 0 { Decimal::new(1, 1) } else { Decimal::TEN };
    Money::from_dollars(
        (0..exponent.unsigned_abs().min(60)).try_fold(value, |value, _| value.checked_mul(step))?,
    )
}
