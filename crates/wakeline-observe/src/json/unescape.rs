//! A quick way through the commonest escapes. A tool's output has one every few words.

use fearless_simd::{Level, Simd, dispatch};

use super::block::{BYTES, Block};

/// What each byte stands for after a backslash, or 0.
const MEANINGS: [u8; 256] = {
    let (written, meant) = (br#""\/bfnrt"#, b"\"\\/\x08\x0c\n\r\t");
    let (mut meanings, mut index) = ([0; 256], 0);
    while index < written.len() {
        meanings[written[index] as usize] = meant[index];
        index += 1;
    }
    meanings
};

/// The text of what stands between a string's quotes. `None` if that has a `\u`, or is malformed.
pub fn simple(inner: &[u8]) -> Option<Vec<u8>> {
    dispatch!(Level::new(), simd => by_blocks(simd, inner))
}

/// Each stretch between two escapes is copied as a whole block, and the next one overwrites the excess.
#[inline(always)]
fn by_blocks<S: Simd>(simd: S, inner: &[u8]) -> Option<Vec<u8>> {
    let mut text = vec![0; inner.len() + BYTES];
    let (mut read, mut written, mut starts_escaped) = (0, 0, false);
    for start in (0..inner.len()).step_by(BYTES) {
        let block = Block::at(simd, &inner[start..]);
        if block.quotes(&mut starts_escaped) != 0 {
            return None;
        }
        let mut backslashes = block.places_of(b'\\');
        while backslashes != 0 {
            let at = start + backslashes.trailing_zeros() as usize;
            backslashes &= backslashes - 1;
            if at >= read {
                Block::at(simd, &inner[read..]).write_to(&mut text[written..]);
                written += at - read;
                text[written] = Some(MEANINGS[usize::from(*inner.get(at + 1)?)]).filter(|byte| *byte != 0)?;
                (read, written) = (at + 2, written + 1);
            }
        }
        let rest = inner.len().min(start + BYTES).saturating_sub(read);
        Block::at(simd, &inner[read..]).write_to(&mut text[written..]);
        (read, written) = (read + rest, written + rest);
    }
    text.truncate(written);
    Some(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_text_reads_as_it_was_written(
            runs in prop::collection::vec((prop::sample::select(vec!["\"", "\\", "\n", "\t\r\x08\x0c", "n", "é"]), 0..70_usize), 0..8)
        ) {
            let text: String = runs.iter().map(|(part, times)| part.repeat(*times)).collect();
            let json = serde_json::to_vec(&text).unwrap();
            prop_assert_eq!(super::simple(&json[1..json.len() - 1]), Some(text.into_bytes()));
            prop_assert_eq!(crate::json::skip::value(&[&json[..], b",\"\""].concat()), Some(json.len()));
        }
    }

    #[test]
    fn other_escapes_and_stray_quotes_are_left_to_the_full_parser() {
        for inner in [r"\u00e9", r"\x", r"cut\", r#"a"b\n"#] {
            assert_eq!(super::simple(inner.as_bytes()), None, "{inner}");
        }
        assert_eq!(super::simple(br"a\/b"), Some(b"a/b".into()));
    }
}
