//! Finds where a JSON value ends. It checks the brackets and what stands between the strings, but not the
//! inside of a string: most of a prompt is strings, and this passes over them at the speed of a search.

/// The length of the value that `bytes` start with.
#[inline]
pub fn value(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        b'"' => string(bytes, 1),
        b'{' | b'[' => container(bytes),
        _ => scalar(bytes),
    }
}

/// The position after the quote that closes a string whose text begins at `start`.
#[inline]
fn string(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    loop {
        at += quote(bytes.get(at..)?)?;
        let backslashes = bytes[start..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        at += 1;
        if backslashes % 2 == 0 {
            return Some(at);
        }
    }
}

/// Most strings are short keys, for which two machine words are quicker than starting a vector search.
#[inline]
fn quote(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    let Some((head, rest)) = bytes.split_first_chunk::<16>() else {
        return bytes.iter().position(|byte| *byte == b'"');
    };
    let word = u128::from_le_bytes(*head) ^ (ONES * u128::from(b'"'));
    match word.wrapping_sub(ONES) & !word & (ONES << 7) {
        0 => Some(16 + memchr::memchr(b'"', rest)?),
        found => Some(found.trailing_zeros() as usize / 8),
    }
}

fn container(bytes: &[u8]) -> Option<usize> {
    // A bit for each of the outer 64 levels: whether it is an object.
    let (mut at, mut depth, mut objects) = (0, 0_usize, 0_u64);
    loop {
        let byte = *bytes.get(at)?;
        at += 1;
        match byte {
            b'"' => at = string(bytes, at)?,
            b',' | b':' | b' ' | b'\n' | b'\r' | b'\t' => {}
            b'{' | b'[' => {
                if depth < 64 {
                    objects = objects << 1 | u64::from(byte == b'{');
                }
                depth += 1;
            }
            b'}' | b']' => {
                depth -= 1;
                if depth < 64 {
                    objects = (objects & 1 == u64::from(byte == b'}')).then_some(objects >> 1)?;
                }
                if depth == 0 {
                    return Some(at);
                }
            }
            _ => at += scalar(&bytes[at - 1..])? - 1,
        }
    }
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
