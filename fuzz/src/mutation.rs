//! Changes that leave JSON whole, and so reach the code behind the scanner. Random bytes rarely do.

use std::ops::Range;

use fastrand::Rng;

/// Around the limits of counts, times and money.
const NUMBERS: &str = "0 1 -1 2 12.0 0.5 200 429 65536 200001 4294967295 4294967296 4294967297 1798865894274 \
    253402207200000 9223372036854775807 -9223372036854775808 18446744073709551615 170141183460469231731 \
    79228162514264337593543950335 1e10 1e20 1e28 1e308 1e-29 1e-4294967295";
const OTHERS: [&str; 9] = [
    "null",
    "true",
    "false",
    "{}",
    "[]",
    r#""""#,
    r#""\ud83d \u0000\\é""#,
    r#""9999-12-30T00:00:00Z""#,
    r#""1970-01-01T00:00:00Z""#,
];

pub fn of(input: &[u8], words: &[String], rng: &mut Rng) -> Option<Vec<u8>> {
    let from = rng.usize(..=input.len());
    let word = |rng: &mut Rng| rng.choice(words).map(|word| serde_json::json!(word).to_string());
    let number = |rng: &mut Rng| rng.choice(NUMBERS.split_whitespace().collect::<Vec<_>>()).map(String::from);
    let value = |rng: &mut Rng| match rng.u8(..4) {
        0 => word(rng),
        1 => number(rng),
        2 => rng.choice(OTHERS).map(String::from),
        _ => Some(String::from_utf8_lossy(&input[value_after(input, rng.usize(..=input.len()))?]).into()),
    };
    let (span, new) = match rng.u8(..10) {
        0 | 1 => (value_after(input, from)?, value(rng)?.into_bytes()),
        2 => (digits_after(input, from)?, number(rng)?.into()),
        3 => {
            let at = after(input, from, |byte| byte == b'{')? + 1;
            (at..at, format!("{}:{},", word(rng)?, value(rng)?).into())
        }
        // A line is repeated, or takes another's place.
        4 => {
            let (place, line) = (line_after(input, from)?, line_after(input, rng.usize(..=input.len()))?);
            (if rng.bool() { place.start..place.start } else { place }, input[line].to_vec())
        }
        _ => return None,
    };
    Some([&input[..span.start], &new, &input[span.end..]].concat())
}

fn after(input: &[u8], from: usize, test: impl Fn(u8) -> bool) -> Option<usize> {
    Some(from + input[from..].iter().position(|byte| test(*byte))?)
}

fn value_after(input: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from + input[from..].windows(2).position(|pair| pair == b"\":")? + 2;
    let mut values =
        serde_json::Deserializer::from_slice(&input[start..]).into_iter::<serde::de::IgnoredAny>();
    values.next()?.ok().map(|_| start..start + values.byte_offset())
}

/// Not those within a word or an id.
fn digits_after(input: &[u8], from: usize) -> Option<Range<usize>> {
    let begins = |pair: &[u8]| b":,\" ".contains(&pair[0]) && pair[1].is_ascii_digit();
    let start = from + input[from..].windows(2).position(begins)? + 1;
    Some(start..after(input, start, |byte| !byte.is_ascii_digit()).unwrap_or(input.len()))
}

fn line_after(input: &[u8], from: usize) -> Option<Range<usize>> {
    let start = after(input, from, |byte| byte == b'\n')? + 1;
    Some(start..after(input, start, |byte| byte == b'\n')? + 1)
}
