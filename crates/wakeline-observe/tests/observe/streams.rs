use proptest::prelude::*;
use serde_json::Value;
use wakeline_core::*;
use wakeline_observe::Observer;

fn cases() -> Vec<(Operation, Vec<u8>)> {
    let case = |line: &str| {
        let case: Value = line.parse().unwrap();
        let operation = match case["protocol"].as_str()? {
            "anthropic_messages" => Operation::Messages,
            "openai_chat" => Operation::Chat,
            "openai_responses" => Operation::Responses,
            _ => return None,
        };
        Some((operation, case["response"].as_str()?.into()))
    };
    include_str!("../../../../testdata/usage-cases.jsonl").lines().filter_map(case).collect()
}

fn facts<'a>(
    observer: &Observer,
    operation: Operation,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Request {
    crate::answer(crate::begin(observer, "ada", operation, &[], b"{}"), &[], chunks).0
}

#[test]
fn a_response_split_at_any_byte_gives_the_same_facts() {
    let observer = Observer::default();
    for (operation, bytes) in cases() {
        let whole = facts(&observer, operation, [&bytes[..]]);
        assert_eq!(facts(&observer, operation, bytes.chunks(1)), whole);
        for at in (0..bytes.len()).filter(|at| at % 13 == 0 || bytes[*at] == b'\n') {
            assert_eq!(facts(&observer, operation, <[_; 2]>::from(bytes.split_at(at))), whole);
        }
    }
}

#[test]
fn line_endings_make_no_difference_to_a_stream() {
    let observer = Observer::default();
    for (operation, bytes) in cases() {
        let text = String::from_utf8(bytes).unwrap();
        let expected = facts(&observer, operation, [text.as_bytes()]);
        for variant in [text.replace('\n', "\r\n"), text.replace('\n', "\r"), text.trim_end().into()] {
            assert_eq!(facts(&observer, operation, variant.as_bytes().chunks(3)), expected);
        }
    }
}

#[test]
fn a_response_that_is_cut_anywhere_is_never_a_success() {
    let observer = Observer::default();
    for (operation, bytes) in cases() {
        let end = bytes.trim_ascii_end().len();
        for length in (0..end).rev().step_by(11) {
            assert_ne!(facts(&observer, operation, [&bytes[..length]]).outcome, Outcome::Succeeded);
        }
    }
}

#[test]
fn an_endless_event_is_given_up_on_and_earlier_usage_is_kept() {
    let start = b"data: {\"type\":\"message_start\",\"message\":{\"usage\":{\"input_tokens\":5}}}\n\ndata: ";
    let (head, filler) = (b"{\"type\":\"content_block_delta\",\"x\":\"", vec![b'x'; 1 << 20]);
    let chunks = [&start[..], head].into_iter().chain(std::iter::repeat_n(&filler[..], 200));
    let request = facts(&Observer::default(), Operation::Messages, chunks);
    assert!(request.limits.contains(Limit::ResponseUnreadable));
    assert_eq!(request.bill.usage().fresh_input, Some(5));
}

/// A real response with some of its bytes replaced.
fn damaged() -> impl Strategy<Value = (Operation, Vec<u8>)> {
    let pieces = [
        "\"",
        "{",
        "}",
        "[",
        "]",
        ",",
        "\\",
        "\n\n",
        "null",
        "-1",
        "99999999999999999999",
        "4294967296",
        "\u{0}",
        "é",
    ];
    let damage = (any::<prop::sample::Index>(), 0..12_usize, prop::sample::select(pieces.to_vec()));
    (prop::sample::select(cases()), prop::collection::vec(damage, 1..6)).prop_map(
        |((operation, mut bytes), damages)| {
            for (index, length, piece) in damages {
                let at = index.index(bytes.len());
                bytes.splice(at..bytes.len().min(at + length), piece.bytes());
            }
            (operation, bytes)
        },
    )
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn damaged_bytes_never_panic_and_split_or_whole_read_the_same((operation, bytes) in damaged(), size in 1..40_usize) {
        static OBSERVER: std::sync::LazyLock<Observer> = std::sync::LazyLock::new(Observer::default);
        let as_request = || crate::begin(&OBSERVER, "ada", operation, &[], &bytes);
        let whole = crate::answer(as_request(), &[], [&bytes[..]]);
        prop_assert_eq!(crate::answer(as_request(), &[], bytes.chunks(size)), whole);
    }
}
