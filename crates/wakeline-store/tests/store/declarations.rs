//! What hooks and the agent API add to a conversation.

use wakeline_analysis::report::{OutcomeState, Policy};
use wakeline_core::*;
use wakeline_store::{Dimension, SpendFilter, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(
    a_conversation_with_no_requests_is_one_session_and_one_with_requests_is_its_windows,
    a_late_hook_gives_spend_its_project,
    a_hook_conversation_takes_the_unnamed_requests_that_it_alone_overlaps,
    a_long_conversation_keeps_its_first_requests,
    a_source_with_no_tags_inherits_them,
);

fn hook(session: &str, at: i64, event: Event) -> Record {
    let origin = Origin { project: Some("acme/calc".into()), ..coding_agent("gemini-cli", Some(session)) };
    declaration(Source::Hook, origin, at, event)
}

fn shapes(store: &Store) -> Vec<(String, u64)> {
    let shape = |session: wakeline_analysis::session::Session| {
        (format!("{}{}", session.external_id.unwrap_or_default(), session.tags), session.totals.requests)
    };
    sessions(store).into_iter().map(|stored| shape(stored.session)).collect()
}

fn a_conversation_with_no_requests_is_one_session_and_one_with_requests_is_its_windows(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    store_each(&store, &[hook("a", 0, Event::Started), hook("a", 500, Event::Started)], 1);
    work(&store, Some(&policy), 9000);
    let alone = details(&store, &policy).remove(0);
    assert_eq!(
        (shapes(&store), alone.stored.outcome, alone.stored.session.declared.unwrap().status),
        (vec![("a".into(), 0)], Some(OutcomeState::Unknown), Status::Running)
    );
    assert_eq!(alone.report.unwrap().cost.usd, None);

    store_each(&store, &[turn("a", 1), turn("a", 501), hook("a", 502, Event::Completed)], 1);
    let windows = sessions(&store);
    let statuses: Vec<_> =
        windows.iter().map(|window| window.session.declared.clone().unwrap().status).collect();
    assert_eq!(statuses, [Status::Completed; 2]);
    let found = store.session(alone.stored.session.id, None, minute(0)).unwrap().unwrap();
    assert_eq!(found.stored.session.id, windows[0].session.id);
}

fn a_late_hook_gives_spend_its_project(database: &Database) {
    let store = database.open();
    store_each(&store, &[turn("a", 1), hook("a", 0, Event::Started), turn("a", 2), turn("b", 3)], 1);
    let rows = store.spend(&SpendFilter::default(), &[Dimension::Project]).unwrap();
    let rows: Vec<_> = rows.iter().map(|row| (row.key[0].as_deref(), row.requests)).collect();
    assert_eq!(rows, [(None, 1), (Some("acme/calc"), 2)]);
}

fn a_hook_conversation_takes_the_unnamed_requests_that_it_alone_overlaps(database: &Database) {
    let (store, origin) = (database.open(), coding_agent("gemini-cli", None));
    let [blocks, busy, _] = busy_turn(OwnerId::default(), "", 1);
    let Record::Blocks { blocks, seen_at, owner, .. } = blocks else { panic!() };
    store.ingest(&[Record::Blocks { owner, conversation: origin.conversation(), seen_at, blocks }]).unwrap();
    let unnamed = |record| with(record, |request, _| request.origin = origin.clone());
    store_each(&store, &[busy, turn("", 12), turn("", 16), turn("", 25), turn("", 105)].map(unnamed), 9);
    let (start, end) = (Event::Started, Event::Completed);
    // `killed` is never heard from again, and must not cast doubt on `c`.
    let hooks = [
        ("a", 0, start),
        ("b", 10, start),
        ("a", 15, end),
        ("b", 20, end),
        ("killed", 99, start),
        ("c", 100, start),
        ("c", 110, end),
    ];
    store_each(&store, &hooks.map(|(id, at, event)| hook(id, at, event)), 1);
    let expected = [("a", 1), ("", 2), ("b", 1), ("killed", 0), ("c", 1)];
    assert_eq!(shapes(&store), expected.map(|(id, requests)| (id.into(), requests)));
    assert_eq!(details(&store, &Policy::default())[0].facts.blocks.len(), 1);
}

fn a_long_conversation_keeps_its_first_requests(database: &Database) {
    let store = database.open();
    let unnamed = |at| with(turn("", at), |request, _| request.origin = coding_agent("gemini-cli", None));
    let events = (0..1100).map(|at| hook("a", at, if at == 0 { Event::Started } else { Event::Active }));
    let records: Vec<_> = (1..1100).step_by(25).map(unnamed).chain(events).collect();
    store_each(&store, &records, 500);
    assert_eq!(shapes(&store), [("a".into(), 44)]);
}

fn a_source_with_no_tags_inherits_them(database: &Database) {
    let store = database.open();
    let tagged =
        |at, tags: &str| with(turn("a", at), |request, _| request.origin.tags = tags.parse().unwrap());
    let missed = |at| seen_by(Source::Transcript, &turn("a", at));
    store_each(&store, &[missed(0), missed(10), missed(20), tagged(5, "k=1"), tagged(15, "k=2")], 1);
    assert_eq!(shapes(&store), [("ak=1".into(), 3), ("ak=2".into(), 2)]);
}
