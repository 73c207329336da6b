use http::{HeaderMap, StatusCode};
use proptest::prelude::*;
use wakeline_core::{McpCall, Outcome, Record, RequestId, Time};
use wakeline_observe::{Ending, McpExchange};

use super::{arriving, damaged};

pub const BATCH: &[u8] = br#"[{"id":1,"method":"tools/call","params":{"name":"a","arguments":{"n":[1]}}},
{"id":"two","method":"tools/call","params":{"name":"b","_meta":{"callId":"c"}}}]"#;
const ANSWERS: [&str; 2] = [
    r#"[{"id":"two","error":{"code":1}},{"id":1,"result":{"content":[{"text":"é"}]}}]"#,
    "id: 0\r\ndata:\r\n\r\n: ping\r\n\r\ndata: {\"id\":\"two\",\r\ndata: \"result\":{\"isError\":true}}\r\n\r\n\
     data: {\"id\":1,\"method\":\"roots/list\"}\r\n\r\ndata: {\"id\":1,\"result\":{}}\r\n\r\n",
];

pub fn calls<'a>(request: &[u8], chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<McpCall> {
    let begun =
        arriving(request, |arrival| McpExchange::begin(&arrival, &"server".into(), RequestId::default));
    let records = begun.map(|mut exchange| {
        exchange.respond(StatusCode::OK, &HeaderMap::new());
        chunks.into_iter().for_each(|chunk| exchange.feed(chunk, Time::default));
        exchange.finish(Ending::Complete, Time::default())
    });
    let call = |record| if let Record::McpCall(call) = record { *call } else { panic!("{record:?}") };
    records.into_iter().flatten().map(call).collect()
}

#[test]
fn an_answer_split_at_any_byte_gives_the_same_calls() {
    for bytes in ANSWERS.map(str::as_bytes) {
        let whole = calls(BATCH, [bytes]);
        assert_eq!(
            whole.iter().map(|call| call.outcome).collect::<Vec<_>>(),
            [Outcome::Failed, Outcome::Succeeded]
        );
        (0..bytes.len()).for_each(|at| assert_eq!(calls(BATCH, <[_; 2]>::from(bytes.split_at(at))), whole));
    }
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn damaged_messages_read_the_same_split_or_whole(
        ((), request) in prop_oneof![Just(((), BATCH.to_vec())), damaged(vec![((), BATCH.into())])],
        ((), answer) in damaged(ANSWERS.map(|text| ((), text.into())).into()),
        size in 1..20_usize,
    ) {
        prop_assert_eq!(calls(&request, answer.chunks(size)), calls(&request, [&answer[..]]));
    }
}
