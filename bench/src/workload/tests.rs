use std::time::Duration;

use super::*;
use crate::load;
use crate::mock::Mock;
use crate::reply::EVENTS;
use crate::template::fresh_stamp;

#[test]
fn bodies_are_json_of_the_stated_size() {
    use Workload::{A, G, L, N, S};
    let sizes = [
        (S, 1000, 1000),
        (A, 400_000, 400_000),
        (L, 4_000_000, 4_000_000),
        (G, 60_000, 400_000),
        (N, 400_000, 400_000),
    ];
    for protocol in Protocol::value_variants() {
        for (workload, first, last) in sizes {
            let bodies = workload.script(protocol, 1).bodies;
            for (body, size) in [(&bodies[0], first), (&bodies[bodies.len() - 1], last)] {
                serde_json::from_slice::<serde_json::Value>(&body.bytes).unwrap();
                let actual = body.bytes.len();
                assert!(actual.abs_diff(size) < size / 15, "{workload:?} in {}: {actual}", protocol.name);
            }
        }
    }
}

#[test]
fn only_a_whole_unchanged_stream_is_recognized() {
    for protocol in Protocol::value_variants() {
        let (mut reply, stamp) = (Workload::A.script(protocol, 1).reply, fresh_stamp());
        let mut sent = reply.clone();
        sent.stamp(stamp);
        let mut events: Vec<_> = sent.parts().collect();
        assert_eq!(events.len(), EVENTS);
        assert_eq!(reply.recognize(&events.concat()), Some(stamp));
        assert_eq!(reply.recognize(&events[..EVENTS - 1].concat()), None);
        events.swap(100, 101);
        assert_eq!(reply.recognize(&events.concat()), None);
    }
}

#[test]
fn a_growing_history_is_played_to_its_end() {
    for protocol in Protocol::value_variants() {
        let script = Workload::G.script(protocol, 1);
        let mock = Mock::start(&[&script]).unwrap();
        let latencies = load::run(&script, mock.address, 1, Duration::ZERO).unwrap();
        assert_eq!(latencies.len(), 50);
    }
}

#[test]
fn each_wire_carries_the_reply_whole() {
    for workload in [Workload::Zstd, Workload::Gzip, Workload::WebSocket, Workload::Mcp] {
        let script = workload.script(&RESPONSES, 1);
        let mock = Mock::start(&[&script]).unwrap();
        assert_eq!(load::run(&script, mock.address, 1, Duration::ZERO).unwrap().len(), 1);
    }
}

#[test]
fn escapes_keep_the_text() {
    let text = "a ö 設 🚀";
    let sent = escaped(&json!(text).to_string());
    assert!(sent.is_ascii());
    assert_eq!(serde_json::from_str::<String>(&sent).unwrap(), text);
}
