//! A socket's observer is given whole messages, so here it is their order and their bytes that vary.

use proptest::prelude::*;
use wakeline_core::{Billing, Record, RequestId, Time};
use wakeline_observe::{Ending, Served, Socket};

use super::{OBSERVER, all_cases, arriving, damaged};

pub const CREATE: &[u8] =
    br#"{"type":"response.create","model":"m","stream_id":"lane-1","input":[{"content":"hi"}]}"#;

pub fn socket() -> Socket {
    let (provider, catalog) = ("p".into(), "c".into());
    Socket::new(Served { provider, catalog, billing: Billing::Metered, model: None, priced_as: None })
}

/// How many requests the frame ended.
pub fn pass(socket: &mut Socket, from_client: bool, frame: &[u8]) -> usize {
    let records = if from_client {
        arriving(frame, |arrival| socket.client_frame(&OBSERVER, arrival))
    } else {
        Vec::from_iter(socket.server_frame(frame, |_| RequestId::default(), Time::default))
    };
    records.iter().filter(|record| matches!(record, Record::Request(_))).count()
}

/// Each with whether the client sends it.
fn frames() -> Vec<(bool, Vec<u8>)> {
    let case = all_cases().find(|case| case["content_type"] == "websocket").unwrap();
    let errors =
        [r#"{"type":"error","stream_id":"lane-1"}"#, r#"{"type":"error","stream_id":"lane-1","status":429}"#];
    let served = case["response"].as_str().unwrap().lines().chain(errors).map(|line| (false, line.into()));
    served.chain([(true, CREATE.into())]).collect()
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn whatever_the_provider_sends_no_request_is_lost_and_none_is_invented(
        script in prop::collection::vec(prop_oneof![3 => prop::sample::select(frames()), 1 => damaged(frames())], 0..24),
    ) {
        let mut socket = socket();
        let ended: usize = script.iter().map(|(from_client, frame)| pass(&mut socket, *from_client, frame)).sum();
        let recorded = ended + socket.close(Ending::Broken, Time::default()).len();
        let asked = script.iter().filter(|(_, frame)| frame == CREATE).count();
        let may_begin = script.iter().filter(|(_, frame)| String::from_utf8_lossy(frame).contains("response.create"));
        prop_assert!((asked..=may_begin.count()).contains(&recorded));
        prop_assert!(socket.is_idle());
    }
}
