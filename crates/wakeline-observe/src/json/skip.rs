//! Finds where a JSON value ends. It checks the brackets and what stands between the strings, but not the
//! inside of a string: most of a prompt is strings, and this passes over them at the speed of a search.

use fearless_simd::{Level, Simd, dispatch};

use super::block::{BYTES, Block};

/// The length of the value that `bytes` start with.
#[inline]
pub fn value(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        b'"' => short_string(bytes).or_else(|| string(bytes)),
        b'{' | b'[' => container(bytes),
        _ => scalar(bytes),
    }
}

/// Most strings are short keys, for which two machine words are quicker than starting a vector search.
#[inline]
fn short_string(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    let word = u128::from_le_bytes(*bytes[1..].first_chunk()?) ^ (ONES * u128::from(b'"'));
    let quotes = word.wrapping_sub(ONES) & !word & (ONES << 7);
    let length = quotes.trailing_zeros() as usize / 8;
    (quotes != 0 && bytes[length] != b'\\').then_some(length + 2)
}

fn string(bytes: &[u8]) -> Option<usize> {
    dispatch!(Level::new(), simd => string_by_blocks(simd, bytes))
}

fn container(bytes: &[u8]) -> Option<usize> {
    dispatch!(Level::new(), simd => container_by_blocks(simd, bytes))
}

#[inline(always)]
fn string_by_blocks<S: Simd>(simd: S, bytes: &[u8]) -> Option<usize> {
    let mut starts_escaped = false;
    for start in (1..bytes.len()).step_by(BYTES) {
        let quotes = Block::at(simd, &bytes[start..]).quotes(&mut starts_escaped);
        if quotes != 0 {
            return Some(start + quotes.trailing_zeros() as usize + 1);
        }
    }
    None
}

#[inline(always)]
fn container_by_blocks<S: Simd>(simd: S, bytes: &[u8]) -> Option<usize> {
    // A bit for each of the outer 64 levels: whether it is an object.
    let (mut depth, mut objects) = (0_usize, 0_u64);
    let (mut start, mut starts_escaped, mut starts_in_string) = (0, false, false);
    'blocks: while start < bytes.len() {
        let block = Block::at(simd, &bytes[start..]);
        let quotes = block.quotes(&mut starts_escaped);
        if starts_in_string && quotes == 0 {
            start += BYTES;
            continue;
        }
        let in_string = after_an_odd_number(quotes ^ u64::from(starts_in_string));
        starts_in_string = in_string >> 63 == 1;
        let separators = block.places_of(b',') | block.places_of(b':') | block.places_of(b' ');
        let mut tokens = !(in_string | quotes | separators);
        while tokens != 0 {
            let offset = tokens.trailing_zeros() as usize;
            tokens &= tokens - 1;
            match bytes[start + offset] {
                b'\n' | b'\r' | b'\t' => {}
                byte @ (b'{' | b'[') => {
                    if depth < 64 {
                        objects = objects << 1 | u64::from(byte == b'{');
                    }
                    depth += 1;
                }
                byte @ (b'}' | b']') => {
                    depth -= 1;
                    if depth < 64 {
                        objects = (objects & 1 == u64::from(byte == b'}')).then_some(objects >> 1)?;
                    }
                    if depth == 0 {
                        return Some(start + offset + 1);
                    }
                }
                _ => match offset + scalar(&bytes[start + offset..])? {
                    end @ ..BYTES => tokens &= u64::MAX << end,
                    end => {
                        start += end;
                        continue 'blocks;
                    }
                },
            }
        }
        start += BYTES;
    }
    None
}

/// The places that have an odd number of `marks` up to and including themselves.
#[inline(always)]
fn after_an_odd_number(marks: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(marks, |odd, shift| odd ^ odd << shift)
}

#[inline]
fn scalar(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(5),
        [b'0'..=b'9' | b'-', ..] => Some(
            bytes
                .iter()
                .take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
                .count(),
        ),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::Value;

    fn any_json() -> impl Strategy<Value = Value> {
        let text = || {
            prop::collection::vec(prop::sample::select(vec!['"', '\\', '}', '[', 'a', 'é', '\n']), 0..40)
                .prop_map(String::from_iter)
        };
        let leaf = prop_oneof![
            text().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            any::<Option<bool>>().prop_map(Value::from)
        ];
        leaf.prop_recursive(4, 32, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_value_ends_where_it_was_written_to_and_no_cut_one_ends(json in any_json()) {
            let text = format!("[{json:#}]");
            prop_assert_eq!(super::value(format!("{json},\"\"]").as_bytes()), Some(json.to_string().len()));
            prop_assert_eq!(super::value(text.as_bytes()), Some(text.len()));
            prop_assert!((0..text.len()).all(|cut| super::value(&text.as_bytes()[..cut]).is_none()));
        }
    }

    #[test]
    fn crossed_brackets_and_bare_words_are_no_value() {
        for text in ["[{]}", r#"{"a":[1}"#, "[nope]", "[\0]", "}"] {
            assert_eq!(super::value(text.as_bytes()), None, "{text}");
        }
    }
}
