//! AWS event streams whose checksums are right, so that the damage gets past them.

use aws_smithy_eventstream::frame::{read_message_from, write_message_to};
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use serde_json::{Value, json};
use wakeline_core::{Operation, Outcome};
use wakeline_observe::BedrockEvents;

use super::{OBSERVER, cases, damaged, facts, is_aws_stream};

pub fn frame(name: &str, payload: &[u8]) -> Vec<u8> {
    let wrapped = || json!({"bytes": BASE64_STANDARD.encode(payload)}).to_string().into();
    let payload: Vec<u8> = if name == "chunk" { wrapped() } else { payload.into() };
    let header = Header::new(":event-type", HeaderValue::String(name.to_owned().into()));
    let mut bytes = Vec::new();
    write_message_to(&Message::new(payload).add_header(header), &mut bytes).unwrap();
    bytes
}

/// Each event of the cases' streams, by its protocol and name.
fn events() -> Vec<((Operation, String), Vec<u8>)> {
    let mut events = Vec::new();
    for (operation, bytes) in cases().into_iter().filter(|(_, bytes)| is_aws_stream(bytes)) {
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let message = read_message_from(&mut rest).unwrap();
            let name = message.headers().iter().find(|header| header.name().as_str() == ":event-type");
            let name = name.map_or("other", |name| name.value().as_string().unwrap().as_str());
            let payload: Value = serde_json::from_slice(message.payload()).unwrap();
            let inner = payload["bytes"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap());
            events.push(((operation, name.into()), inner.unwrap_or_else(|| message.payload().to_vec())));
        }
    }
    events
}

pub fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let mut checksum = flate2::Crc::new();
    checksum.update(&bytes);
    bytes.extend(checksum.sum().to_be_bytes());
    bytes
}

fn bridged<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut bridge = BedrockEvents::default();
    chunks.flat_map(|chunk| bridge.pass(chunk)).collect()
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn damaged_events_read_and_bridge_the_same_split_or_whole(
        events in prop::collection::vec(damaged(events()), 1..6),
        size in 1..60_usize,
    ) {
        let bytes: Vec<u8> = events.iter().flat_map(|((_, name), payload)| frame(name, payload)).collect();
        let operation = events[0].0.0;
        prop_assert_eq!(facts(&OBSERVER, operation, bytes.chunks(size)), facts(&OBSERVER, operation, [&bytes[..]]));
        prop_assert_eq!(bridged(bytes.chunks(size)), bridged([&bytes[..]].into_iter()));
    }

    #[test]
    fn any_lengths_and_headers_are_never_a_success(
        inside in prop::collection::vec(prop_oneof![0..10_u8, any::<u8>()], 0..40),
        total in prop::option::weighted(0.3, 0..80_u32),
        headers in prop_oneof![9 => 0..40_u32, 1 => u32::MAX - 20..],
        size in 1..20_usize,
    ) {
        let lengths = [total.unwrap_or(inside.len() as u32 + 16), headers].map(u32::to_be_bytes).concat();
        let bytes = with_checksum([with_checksum(lengths), inside].concat());
        let whole = facts(&OBSERVER, Operation::Converse, [&bytes[..]]);
        prop_assert_ne!(whole.outcome, Outcome::Succeeded);
        prop_assert_eq!(facts(&OBSERVER, Operation::Converse, bytes.chunks(size)), whole);
    }
}
