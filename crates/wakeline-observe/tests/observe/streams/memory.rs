//! What an observer holds has a ceiling, however much it is sent.

use std::iter::repeat_n;

use wakeline_core::{Limit, Operation};

use super::{OBSERVER, OPERATIONS, aws, facts, mcp, socket};

const MIB: usize = 1 << 20;

/// The most that was allocated at once on this thread.
fn peak(work: impl FnOnce()) -> usize {
    std::sync::LazyLock::force(&OBSERVER);
    allocation_counter::measure(work).bytes_max as usize
}

#[test]
fn a_message_that_never_ends_is_given_up_on() {
    // A buffer of 64 MiB that grows once more is counted together with its larger copy.
    const CEILING: usize = 256 * MIB;
    let (filler, line) = (vec![b'x'; MIB], [b"data:", &[b'x'; MIB][..], b"\n"].concat());
    let endless_frame =
        [aws::frame("e", b"{}"), aws::with_checksum(vec![0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0])].concat();
    for (start, piece) in [(&b"[\""[..], &filler), (b"", &line), (&endless_frame, &filler)] {
        let chunks = || [start].into_iter().chain(repeat_n(&piece[..], 1000));
        let read = || {
            assert!(
                facts(&OBSERVER, Operation::Converse, chunks()).limits.contains(Limit::ResponseUnreadable)
            )
        };
        assert!(peak(read) < CEILING);
    }
    let chunks = [&b"{\""[..]].into_iter().chain(repeat_n(&filler[..], 1000));
    assert!(peak(|| assert_eq!(mcp::calls(mcp::BATCH, chunks).len(), 2)) < CEILING);
}

/// An event that starts a call, different for each `n`.
fn call(operation: Operation, n: usize) -> Vec<u8> {
    let data = match operation {
        Operation::Chat => {
            r#"{"choices":[{"delta":{"tool_calls":[{"index":@,"id":"@","function":{"name":"t@"}}]}}]}"#
        }
        Operation::Responses => {
            r#"{"type":"response.output_item.done","item":{"type":"function_call","name":"t@"}}"#
        }
        Operation::GenerateContent => {
            r#"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t@"}}]}}]}"#
        }
        Operation::Converse => r#"{"contentBlockIndex":@,"start":{"toolUse":{"name":"t@"}}}"#,
        _ => r#"{"type":"content_block_start","index":@,"content_block":{"type":"tool_use","name":"t@"}}"#,
    };
    let data = data.replace('@', &n.to_string());
    match operation {
        Operation::Converse => aws::frame("contentBlockStart", data.as_bytes()),
        Operation::Invoke => aws::frame("chunk", data.as_bytes()),
        _ => format!("data: {data}\n\n").into(),
    }
}

#[test]
fn more_calls_take_no_more_memory() {
    for operation in OPERATIONS {
        let events: Vec<_> = (0..4000).map(|n| call(operation, n)).collect();
        let [some, more] = [2000, 4000].map(|count| {
            let chunks = events[..count].iter().map(Vec::as_slice);
            peak(|| assert!(facts(&OBSERVER, operation, chunks).limits.contains(Limit::ActivityLimitReached)))
        });
        assert!(more <= some, "{operation:?}: {some}, then {more}");
    }
}

#[test]
fn more_unanswered_requests_and_unasked_responses_take_no_more_memory() {
    let [some, more] = [600, 1200].map(|count| {
        peak(|| {
            let mut socket = socket::socket();
            for n in 0..count {
                socket::pass(&mut socket, true, socket::CREATE);
                let unasked = format!(r#"{{"type":"response.created","stream_id":"{n}","response":{{}}}}"#);
                socket::pass(&mut socket, false, unasked.as_bytes());
            }
        })
    });
    assert!(more < some + some / 10, "{some}, then {more}");
}

#[test]
fn large_mcp_arguments_take_no_memory_of_their_own() {
    let request = format!(
        r#"{{"id":1,"method":"tools/call","params":{{"name":"a","arguments":[{}0]}}}}"#,
        "0,".repeat(MIB / 4)
    );
    assert!(peak(|| assert_eq!(mcp::calls(request.as_bytes(), []).len(), 1)) < MIB / 8);
}
