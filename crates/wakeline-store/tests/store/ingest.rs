use std::thread;

use proptest::prelude::*;
use wakeline_analysis::session::Totals;
use wakeline_core::*;
use wakeline_store::{Paging, RequestFilter, SessionFilter, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(
    storing_a_batch_again_changes_nothing,
    any_order_and_batching_gives_the_same_sessions,
    a_late_request_joins_two_sessions_and_the_newer_id_redirects,
    writers_that_race_count_each_request_once,
    a_block_is_stored_once_per_conversation,
    an_mcp_call_finds_a_session_that_goes_on_for_days,
    cost_columns_sum_exactly,
    a_price_in_the_configuration_reaches_requests_that_another_process_left_unpriced,
    request_logs_are_found_by_filter_and_id,
);

fn storing_a_batch_again_changes_nothing(database: &Database) {
    let (store, first) = (database.open(), turn("a", 0));
    let batch = [first.clone(), turn("a", 1), first, turn("b", 2)];
    assert_eq!(store.ingest(&batch).unwrap(), [0; 0]);
    let once = sessions(&store);
    assert_eq!(store.ingest(&batch).unwrap(), [0; 0]);
    assert_eq!((sessions(&store), request_counts(&store), database.count("requests")), (once, vec![2, 1], 3));
}

fn any_order_and_batching_gives_the_same_sessions(database: &Database) {
    let (store, case) = (database.open(), std::cell::Cell::new(0));
    let totals_of = |starts: &[i64], batch: usize| -> Vec<Totals> {
        let id = format!("case{}", case.replace(case.get() + 1));
        let records: Vec<_> = starts.iter().map(|start| turn(&id, *start)).collect();
        store_each(&store, &records, batch);
        let filter = SessionFilter { external_id: Some(id.as_str().into()), ..SessionFilter::default() };
        let found = store.sessions(&filter, Paging { page: 1, page_size: 100 }).unwrap().items;
        let with_rows = |stored: wakeline_store::StoredSession| {
            let detail = store.session(stored.session.id, None, minute(0)).unwrap().unwrap();
            assert_eq!(Totals::over(&detail.facts.requests).as_ref(), Some(&stored.session.totals));
            stored.session.totals
        };
        found.into_iter().map(with_rows).collect()
    };
    for_all(20, (prop::collection::vec(0..300_i64, 1..16), 1..4_usize), |(mut starts, batch)| {
        let as_they_came = totals_of(&starts, batch);
        starts.sort_unstable();
        assert_eq!(as_they_came, totals_of(&starts, starts.len()));
    });
}

fn a_late_request_joins_two_sessions_and_the_newer_id_redirects(database: &Database) {
    let store = database.open();
    store.ingest(&[turn("a", 100), turn("a", 50), turn("a", 0)]).unwrap();
    let ids: Vec<_> = sessions(&store).iter().map(|stored| stored.session.id).collect();
    store.ingest(&[turn("a", 75)]).unwrap();
    assert_eq!(request_counts(&store), [1, 3]);
    store.ingest(&[turn("a", 25)]).unwrap();
    for id in &ids {
        let detail = store.session(*id, None, minute(0)).unwrap().unwrap();
        assert_eq!((detail.stored.session.id, detail.facts.requests.len()), (ids[0], 5));
    }
}

fn writers_that_race_count_each_request_once(database: &Database) {
    let records: Vec<_> = (0..60).map(|n| turn("a", n * 37 % 60 * 10)).collect();
    thread::scope(|scope| {
        for batch in [1, 2, 3, 5] {
            let records = &records;
            scope.spawn(move || {
                let store = database.open();
                store_each(&store, records, batch);
            });
        }
    });
    assert_eq!(request_counts(&database.open()), [60]);
}

fn a_block_is_stored_once_per_conversation(database: &Database) {
    let block = Block { id: Fingerprint(u64::MAX), ..Block::default() };
    let seen = |session: &str, at| Record::Blocks {
        owner: OwnerId::default(),
        conversation: ConversationId::of(OwnerId::default(), None, Some(&session.into())),
        seen_at: minute(at),
        blocks: vec![block.clone()],
    };
    database.open().ingest(&[seen("a", 0), seen("a", 2000), seen("a", 1), seen("b", 0)]).unwrap();
    let days = [minute(0), minute(2000)].map(|at| at.day().to_string());
    assert_eq!(database.sql("SELECT last_seen_day FROM blocks ORDER BY last_seen_day"), days);
}

fn with_override(database: &Database, input_mtok: &str) -> Store {
    let terms =
        serde_json::json!({"overrides": [{"model": "local", "input_mtok": input_mtok, "output_mtok": "0"}]});
    Store::open(database.location.clone(), serde_json::from_value(terms).unwrap()).unwrap()
}

fn an_mcp_call_finds_a_session_that_goes_on_for_days(database: &Database) {
    let store = database.open();
    store.ingest(&Vec::from_iter((0..=3000).step_by(20).map(|at| turn("a", at)))).unwrap();
    // The session ends a day after 1558, with the two minutes that a call may come early.
    let call = |at| {
        let (id, started_at) = (RequestId::new(minute(at), 0), minute(at));
        Record::McpCall(Box::new(McpCall { id, started_at, ended_at: started_at, ..McpCall::default() }))
    };
    for at in [-10, 1, 1557, 1558, 1559, 3001] {
        store.ingest(&[call(at)]).unwrap();
        let latest = store.mcp_calls(Paging { page: 1, page_size: 1 }).unwrap().items.remove(0);
        let owners = latest.link.map(|(_, sessions)| sessions);
        assert_eq!(owners, (at > 0).then(|| vec![sessions(&store)[0].session.id]), "{at}");
    }
}

fn cost_columns_sum_exactly(database: &Database) {
    let store = with_override(database, "0.000001234567");
    store.ingest(&[request("a", 0, "local"), request("a", 1, "local")]).unwrap();
    assert_eq!(sessions(&store)[0].session.totals.spend.total().unwrap().to_string(), "0.000000002469134");
    let sums = ["cost_nano", "cost_atto"]
        .map(|column| database.sql(&format!("SELECT sum({column}) FROM spend")).remove(0));
    assert_eq!(sums, ["2", "469134000"]);
}

fn a_price_in_the_configuration_reaches_requests_that_another_process_left_unpriced(database: &Database) {
    let (old, new) = (database.open(), with_override(database, "1"));
    let cost = || sessions(&old)[0].session.totals.spend.total().map(|cost| cost.to_string());
    for (at, before, after) in [(0, None, "0.001"), (1, Some("0.001"), "0.002")] {
        old.ingest(&[request("a", at, "local")]).unwrap();
        assert_eq!(cost().as_deref(), before);
        assert_eq!((new.price_waiting().unwrap(), cost().as_deref()), (1, Some(after)));
    }
    let dearer = with_override(database, "5");
    assert_eq!((dearer.price_waiting().unwrap(), cost().as_deref()), (0, Some("0.002")));
    assert_eq!((dearer.reprice(minute(1)).unwrap(), cost().as_deref()), (1, Some("0.006")));
}

fn request_logs_are_found_by_filter_and_id(database: &Database) {
    let store = database.open();
    store.name_owners(&[(OwnerId::default(), "ada@example.com")]).unwrap();
    store.ingest(&[turn("a", 0), request("a", 1, "other"), turn("b", 2), turn("a", 3)]).unwrap();
    let session = Some(sessions(&store)[0].session.id);
    let filter = RequestFilter { session, model: Some("gpt-5.4".into()), ..RequestFilter::default() };
    let page = store.request_logs(&filter, Paging { page: 2, page_size: 1 }).unwrap();
    assert_eq!((page.total, page.items[0].priced.request.started_at), (2, minute(0)));
    let found = store.request_log(page.items[0].priced.request.id).unwrap().unwrap();
    assert_eq!((found.session, found.owner_name.as_deref()), (session, Some("ada@example.com")));
}
