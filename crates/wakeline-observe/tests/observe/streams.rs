mod aws;
mod mcp;
mod memory;
mod socket;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use serde_json::Value;
use wakeline_core::*;
use wakeline_observe::{Arrival, Observer};

const OPERATIONS: [Operation; 6] = [
    Operation::Messages,
    Operation::Chat,
    Operation::Responses,
    Operation::GenerateContent,
    Operation::Converse,
    Operation::Invoke,
];

static OBSERVER: std::sync::LazyLock<Observer> = std::sync::LazyLock::new(Observer::default);

fn all_cases() -> impl Iterator<Item = Value> {
    include_str!("../../../../testdata/usage-cases.jsonl").lines().map(|line| line.parse().unwrap())
}

/// Those that come over HTTP.
fn cases() -> Vec<(Operation, Vec<u8>)> {
    let case = |case: Value| {
        let operation = match case["protocol"].as_str().unwrap() {
            _ if case["dialect"] == "bedrock_invoke" => Operation::Invoke,
            "anthropic_messages" => Operation::Messages,
            "openai_chat" => Operation::Chat,
            "openai_responses" => Operation::Responses,
            "gemini" => Operation::GenerateContent,
            "bedrock_converse" => Operation::Converse,
            other => panic!("{other}"),
        };
        let text = case["response"].as_str().unwrap();
        (
            operation,
            if case["response_encoding"] == "base64" {
                BASE64_STANDARD.decode(text).unwrap()
            } else {
                text.into()
            },
        )
    };
    all_cases().filter(|case| case["content_type"] != "websocket").map(case).collect()
}

fn is_aws_stream(bytes: &[u8]) -> bool {
    bytes[0] == 0
}

/// Gives `take` the arrival of a frame or of an MCP request.
fn arriving<T>(body: &[u8], take: impl FnOnce(Arrival<'_>) -> T) -> T {
    let (caller, headers) = (crate::caller("ada"), http::HeaderMap::new());
    take(Arrival { streamed: Some(true), ..crate::arrival(&caller, Operation::Responses, &headers, body) })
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
fn a_stated_charge_may_have_an_exponent_but_no_sign() {
    let stated = |cost: &str| {
        let body = format!(r#"{{"choices":[],"usage":{{"prompt_tokens":7,"cost":{cost}}}}}"#);
        let begun = crate::begin(&OBSERVER, "ada@example.com", Operation::Chat, &[], b"{}");
        crate::answer(begun, &[], [body.as_bytes()]).0.bill.reported_cost.map(|cost| cost.to_string())
    };
    assert_eq!(stated("2.5e3").as_deref(), Some("2500"));
    assert_eq!(stated("-1"), None);
}

#[test]
fn line_endings_make_no_difference_to_a_stream() {
    let observer = Observer::default();
    for (operation, bytes) in cases().into_iter().filter(|(_, bytes)| !is_aws_stream(bytes)) {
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
        // An array's last element is its last event.
        let last_event = if is_aws_stream(&bytes) { &bytes } else { bytes.trim_ascii_end() };
        let end = last_event.len() - usize::from(bytes[0] == b'[');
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

/// One of `samples`, with some of its bytes replaced.
fn damaged<T: Clone + std::fmt::Debug + 'static>(
    samples: Vec<(T, Vec<u8>)>,
) -> impl Strategy<Value = (T, Vec<u8>)> {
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
    (prop::sample::select(samples), prop::collection::vec(damage, 1..6)).prop_map(
        |((label, mut bytes), damages)| {
            for (index, length, piece) in damages {
                let at = index.index(bytes.len());
                bytes.splice(at..bytes.len().min(at + length), piece.bytes());
            }
            (label, bytes)
        },
    )
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn damaged_bytes_never_panic_and_split_or_whole_read_the_same((operation, bytes) in damaged(cases()), size in 1..40_usize) {
        let as_request = || crate::begin(&OBSERVER, "ada", operation, &[], &bytes);
        let whole = crate::answer(as_request(), &[], [&bytes[..]]);
        prop_assert_eq!(crate::answer(as_request(), &[], bytes.chunks(size)), whole);
    }

    #[test]
    fn any_bytes_in_any_framing_and_encoding_are_never_a_success(
        operation in prop::sample::select(&OPERATIONS[..]),
        start in prop::sample::select(&["", "{", "[", "data: ", "\0"][..]),
        encoding in prop::sample::select(&["identity", "gzip", "deflate", "br", "zstd"][..]),
        noise in prop::collection::vec(any::<u8>(), 8..200),
    ) {
        let begun = crate::begin(&OBSERVER, "ada", operation, &[], &noise);
        let (request, _) = crate::answer(begun, &[("content-encoding", encoding)], [start.as_bytes(), &noise]);
        prop_assert_eq!((request.outcome, request.bill.usage().known()), (Outcome::Unknown, None));
    }
}
