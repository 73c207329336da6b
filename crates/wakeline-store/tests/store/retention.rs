use std::time::Duration;

use wakeline_analysis::report::{OutcomeState, Policy};
use wakeline_core::*;
use wakeline_store::{Recomputed, Retention, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(
    each_kind_of_data_goes_after_its_own_period,
    a_session_stays_while_a_report_refers_to_it,
    a_recompute_after_the_logs_expired_keeps_what_they_showed,
    blocks_that_a_conversation_still_sends_stay,
    a_purge_goes_in_batches,
    deleting_an_owner_leaves_nothing_of_theirs_and_all_of_the_others,
);

const DAY: i64 = 24 * 60;
const TABLES: [&str; 8] = [
    "analysis_jobs",
    "request_logs",
    "mcp_calls",
    "blocks",
    "conversations",
    "reports",
    "requests",
    "sessions",
];

fn days([queue, request_logs, reports, usage]: [u64; 4]) -> Retention {
    let [queue, request_logs, reports, usage] =
        [queue, request_logs, reports, usage].map(|days| Duration::from_hours(24 * days));
    Retention { request_logs, usage, reports, queue }
}

fn purge(store: &Store, periods: [u64; 4], day: i64) {
    while store.purge(&days(periods), minute(day * DAY)).unwrap() {}
}

fn with_one_report(database: &Database) -> Store {
    let store = database.open();
    store.ingest(&busy_turn(OwnerId::default(), "a", 1)).unwrap();
    work(&store, Some(&Policy::default()), 60);
    store
}

fn each_kind_of_data_goes_after_its_own_period(database: &Database) {
    let store = with_one_report(database);
    store.ingest(&[with(turn("a", 1), |request, _| request.operation = Operation::CountTokens)]).unwrap();
    let emptied_by = |day| {
        purge(&store, [7, 30, 90, 400], day);
        TABLES.iter().filter(|table| database.count(table) == 0).copied().collect::<Vec<_>>()
    };
    for (day, emptied) in [(7, 0), (8, 1), (30, 1), (31, 5), (90, 5), (91, 6), (400, 6)] {
        assert_eq!(emptied_by(day), TABLES[..emptied], "day {day}");
    }
    assert_eq!(store.recompute(&Policy::default(), None, 100).unwrap().matched, 0);
    let detail = details(&store, &Policy::default()).remove(0);
    assert_eq!(
        (detail.report, detail.stored.summary, detail.stored.outcome),
        (None, None, Some(OutcomeState::Succeeded))
    );
    assert_eq!(
        (
            emptied_by(401),
            database.count("spend") + database.count("spend_details"),
            database.count("session_facets")
        ),
        (TABLES.into(), 0, 0)
    );
}

fn a_session_stays_while_a_report_refers_to_it(database: &Database) {
    let (store, other) = (with_one_report(database), Policy { penalty_points: 3.0, ..Policy::default() });
    let report = details(&store, &other).remove(0).report.unwrap();
    purge(&store, [7, 30, 90, 10], 11);
    assert_eq!([database.count("requests"), database.count("request_logs")], [0, 0]);
    assert_eq!(store.recompute(&other, None, 100).unwrap(), Recomputed { matched: 0, enqueued: 0 });

    store.ingest(&[turn("a", 2)]).unwrap();
    work(&store, Some(&other), 12 * DAY);
    let detail = details(&store, &other).remove(0);
    assert_eq!((detail.report, detail.report_is_stale), (Some(report), true));
    purge(&store, [7, 30, 90, 10], 91);
    assert_eq!(database.count("sessions"), 0);
}

fn a_recompute_after_the_logs_expired_keeps_what_they_showed(database: &Database) {
    let store = with_one_report(database);
    let first = details(&store, &Policy::default()).remove(0).report.unwrap();
    assert_eq!(first.summary().tool_calls, Some(2));
    purge(&store, [7, 30, 90, 400], 31);
    let mut without_tools = Policy::default();
    without_tools.metrics.tools = false;
    // The section comes back even after a report in which it was turned off.
    for (policy, tools) in [(without_tools, &Section::Disabled), (Policy::default(), &first.sections.tools)] {
        store.recompute(&policy, None, 100).unwrap();
        work(&store, Some(&policy), 32 * DAY);
        let report = details(&store, &policy).remove(0).report.unwrap();
        assert_eq!(
            (&report.sections.tools, &report.sections.reliability),
            (tools, &first.sections.reliability)
        );
        assert_eq!(
            (report.versions.settings, report.data_limits[0].kind),
            (policy.version(), Limit::ActivityExpired)
        );
    }
}

fn blocks_that_a_conversation_still_sends_stay(database: &Database) {
    let store = with_one_report(database);
    store.ingest(&busy_turn(OwnerId::default(), "a", 20 * DAY)).unwrap();
    purge(&store, [7, 30, 90, 400], 40);
    assert_eq!(
        details(&store, &Policy::default())
            .iter()
            .map(|detail| detail.facts.blocks.len())
            .collect::<Vec<_>>(),
        [0, 1]
    );
}

fn a_purge_goes_in_batches(database: &Database) {
    let store = database.open();
    store.ingest(&(0..2500).map(|_| turn("a", 0)).collect::<Vec<_>>()).unwrap();
    let step =
        || (store.purge(&days([1, 1, 9, 9]), minute(2 * DAY)).unwrap(), database.count("request_logs"));
    assert_eq!([step(), step(), step()], [(true, 500), (true, 0), (false, 0)]);
}

fn deleting_an_owner_leaves_nothing_of_theirs_and_all_of_the_others(database: &Database) {
    let (store, [ada, bob]) = (database.open(), ["ada", "bob"].map(OwnerId::of_user));
    store.name_owners(&[(ada, "ada"), (bob, "bob")]).unwrap();
    for owner in [ada, bob] {
        let count = with(turn("a", 1), |request, _| {
            (request.origin.owner, request.operation) = (owner, Operation::CountTokens)
        });
        store.ingest(&[count]).unwrap();
        [0, 50, 25].into_iter().for_each(|at| drop(store.ingest(&busy_turn(owner, "a", at)).unwrap()));
    }
    work(&store, Some(&Policy::default()), 99);
    let counts = || {
        TABLES
            .iter()
            .chain(&[
                "owners",
                "session_redirects",
                "session_facets",
                "spend",
                "spend_details",
                "request_counts",
            ])
            .map(|table| database.count(table))
            .collect::<Vec<_>>()
    };
    let half: Vec<_> = counts().iter().map(|count| count / 2).collect();
    assert!(!half.contains(&0));
    store.note_deleted(ada, minute(99)).unwrap();
    while store.purge_owner(ada).unwrap() {}
    store.ingest(&busy_turn(ada, "still running", 98)).unwrap();
    assert_eq!((counts(), sessions(&store)[0].session.owner), (half, bob));
}
