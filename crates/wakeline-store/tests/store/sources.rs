//! One request, one count, whichever sources saw it.

use std::cell::Cell;

use proptest::prelude::*;
use wakeline_analysis::report::Policy;
use wakeline_analysis::session::Totals;
use wakeline_core::*;
use wakeline_store::{Paging, RequestFilter, SpendFilter};

use crate::database::Database;
use crate::facts::*;

on_both!(
    any_mix_of_sources_in_any_order_counts_each_request_once,
    a_response_id_matches_however_far_apart_the_clocks_are,
    whole_usage_beats_the_gateways_partial_usage,
    requests_with_equal_usage_match_one_to_one_within_two_minutes,
    a_server_that_repeats_one_id_loses_no_request,
    a_fuller_version_replaces_an_earlier_one_and_a_repeat_changes_nothing,
    a_transcript_tells_of_a_failure_that_the_wire_hid,
    an_upload_cannot_replace_a_request_that_is_not_its_own,
);

fn named(record: Record, id: &str) -> Record {
    with(record, |request, _| request.response_id = Some(id.into()))
}

fn sized(record: Record, input: u64) -> Record {
    with(record, |request, _| request.bill.parts[0].usage.fresh_input = Some(input))
}

fn any_mix_of_sources_in_any_order_counts_each_request_once(database: &Database) {
    let (store, run) = (database.open(), Cell::new(0));
    // When, in which conversation, with which tags, of which size, with an id or not, and seen by whom.
    let request = (0..120_i64, 0..2_usize, 0..3_usize, any::<bool>(), 1..8_u8);
    let hook =
        (0..120_i64, 0..2_usize, prop::sample::select(vec![Event::Started, Event::Active, Event::Completed]));
    let story = (prop::collection::vec(request, 1..10), prop::collection::vec(hook, 0..5), any::<bool>());
    let order = Just((0..64).collect::<Vec<usize>>()).prop_shuffle();
    for_all(20, (story, order, 1..4_usize), |((requests, hooks, is_gemini), order, batch)| {
        let sessions_after = |order: &[usize], batch: usize| {
            let owner = OwnerId::of_user(&run.replace(run.get() + 1).to_string());
            let origin = |id: usize| Origin {
                owner,
                ..coding_agent(if is_gemini { "gemini-cli" } else { "pi" }, Some(["a", "b"][id]))
            };
            let mut records = Vec::new();
            for (n, (at, id, tags, has_id, seen)) in (0..).zip(&requests) {
                let whole = with(sized(turn("", *at), 1000 + n), |request, _| {
                    request.origin = Origin { tags: ["", "", "k=v"][*tags].parse().unwrap(), ..origin(*id) };
                    request.started_at = request.started_at + std::time::Duration::from_secs(n);
                    request.response_id = has_id.then(|| n.to_string().as_str().into());
                });
                let on_wire = with(whole.clone(), |request, _| {
                    _ = request.origin.external_session.take_if(|_| is_gemini)
                });
                let views =
                    [on_wire, seen_by(Source::Transcript, &whole), seen_by(Source::Telemetry, &whole)];
                records
                    .extend((0..).zip(views).filter(|(bit, _)| seen >> bit & 1 == 1).map(|(_, view)| view));
            }
            let in_project = |id| Origin { project: Some("acme/calc".into()), ..origin(id) };
            records.extend(
                hooks.iter().map(|(at, id, event)| declaration(Source::Hook, in_project(*id), *at, *event)),
            );
            let shuffled: Vec<_> = order.iter().filter_map(|index| records.get(*index).cloned()).collect();
            let mut ids = Vec::new();
            let own = || {
                sessions(&store)
                    .into_iter()
                    .map(|stored| stored.session)
                    .filter(|session| session.owner == owner)
            };
            for records in shuffled.chunks(batch) {
                store_each(&store, records, batch);
                ids.extend(own().map(|session| session.id));
            }
            assert!(
                ids.iter().all(|id| store.session(*id, None, minute(0)).unwrap().is_some()),
                "an id was lost"
            );
            let mut found: Vec<_> = own()
                .map(|session| {
                    let rows = store.session(session.id, None, minute(0)).unwrap().unwrap().facts.requests;
                    assert!(rows.is_empty() || Totals::over(&rows).as_ref() == Some(&session.totals));
                    let projects: Vec<_> =
                        rows.iter().map(|row| row.request.origin.project.clone()).collect();
                    format!(
                        "{:?}",
                        (session.external_id, session.tags, session.totals, session.declared, projects)
                    )
                })
                .collect();
            assert_eq!(own().map(|session| session.totals.requests).sum::<u64>(), requests.len() as u64);
            let spend = store.spend(&SpendFilter::default(), &[]).unwrap();
            assert_eq!([spend[0].requests as usize, database.count("request_logs")], [requests.len(); 2]);
            while store.purge_owner(owner).unwrap() {}
            found.sort();
            found
        };
        assert_eq!(sessions_after(&order, batch), sessions_after(&Vec::from_iter(0..64), 64));
    });
}

fn a_response_id_matches_however_far_apart_the_clocks_are(database: &Database) {
    let (store, wire) = (database.open(), named(turn("a", 5000), "msg_1"));
    store_each(&store, &[seen_by(Source::Transcript, &named(turn("a", 0), "msg_1")), wire.clone()], 1);
    let logs = store.request_logs(&RequestFilter::default(), Paging { page: 1, page_size: 9 }).unwrap().items;
    let Record::Request(wire) = wire else { panic!() };
    let kept: Vec<_> = logs.iter().map(|log| (log.priced.request.id, log.priced.request.sources)).collect();
    assert_eq!(
        (kept, request_counts(&store)),
        (vec![(wire.0.id, Source::Gateway | Source::Transcript)], vec![1])
    );
}

fn whole_usage_beats_the_gateways_partial_usage(database: &Database) {
    let (store, whole) = (database.open(), named(turn("a", 0), "msg_1"));
    let cut = with(whole.clone(), |request, _| {
        (request.bill.parts[0].usage.output, request.outcome) = (None, Outcome::Unknown);
        request.limits |= Limit::UsageMissing;
    });
    store_each(&store, &[cut, seen_by(Source::Telemetry, &whole)], 1);
    let totals = sessions(&store).remove(0).session.totals;
    assert_eq!((totals.spend.describe(totals.requests), totals.succeeded), ("$0.0040".into(), 1));
}

fn requests_with_equal_usage_match_one_to_one_within_two_minutes(database: &Database) {
    let store = database.open();
    let other = |session, at| seen_by(Source::Transcript, &turn(session, at));
    // Pairing each with the nearest that has arrived would leave the last of these alone.
    store_each(
        &store,
        &[turn("a", 0), other("a", 2), turn("a", 2), other("a", 4), turn("a", 4), other("a", 0)],
        1,
    );
    store_each(&store, &[turn("b", 100), other("b", 103)], 1);
    store_each(&store, &[request("c", 200, "gpt-5.5"), other("c", 200)], 1);
    assert_eq!(request_counts(&store), [3, 2, 2]);
}

fn a_server_that_repeats_one_id_loses_no_request(database: &Database) {
    let store = database.open();
    let wire: Vec<_> = (0..5).map(|n| named(sized(turn("a", n), 1000 + n as u64), "chatcmpl-0")).collect();
    store_each(&store, &Vec::from_iter(wire.iter().map(|one| seen_by(Source::Transcript, one))), 2);
    assert_eq!(request_counts(&store), [5]);
    store_each(&store, &wire, 1);
    assert_eq!(request_counts(&store), [5]);
}

fn a_fuller_version_replaces_an_earlier_one_and_a_repeat_changes_nothing(database: &Database) {
    let (store, whole) = (database.open(), seen_by(Source::Transcript, &turn("a", 0)));
    let early = with(whole.clone(), |request, _| request.bill.parts[0].usage.output = Some(1));
    store_each(&store, &[early.clone(), whole.clone()], 1);
    work(&store, Some(&Policy::default()), 60);
    let before = sessions(&store);
    store_each(&store, &[whole, early], 1);
    assert_eq!((before[0].session.totals.usage.output, sessions(&store)), (Some(100), before));
}

fn a_transcript_tells_of_a_failure_that_the_wire_hid(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    store.ingest(&busy_turn(OwnerId::default(), "a", 7)[..2]).unwrap();
    work(&store, Some(&policy), 60);
    let report = ReportedCall {
        source: Source::Transcript,
        conversation: ConversationId::of(OwnerId::default(), None, Some(&"a".into())),
        at: minute(9),
        result: ToolResult { key: Fingerprint(7), failed: Some(true), ..ToolResult::default() },
        ..ReportedCall::default()
    };
    store.ingest(&[Record::ReportedCall(Box::new(report))]).unwrap();
    let report = serde_json::to_value(details(&store, &policy).remove(0).report).unwrap();
    assert_eq!([&report["sections"]["tools"]["calls"], &report["sections"]["tools"]["failed"]], [1, 1]);
}

fn an_upload_cannot_replace_a_request_that_is_not_its_own(database: &Database) {
    let (store, wire) = (database.open(), turn("a", 0));
    let forged = |owner| {
        with(wire.clone(), |request, _| {
            (request.sources, request.origin.owner) = (Source::Transcript.into(), owner);
            request.bill.parts[0].usage.output = Some(999);
        })
    };
    store_each(&store, &[wire.clone(), forged(OwnerId::default()), forged(OwnerId::of_user("eve"))], 1);
    let outputs: Vec<_> = sessions(&store).iter().map(|stored| stored.session.totals.usage.output).collect();
    assert_eq!(outputs, [Some(100)]);
}
