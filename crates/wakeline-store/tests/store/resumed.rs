use wakeline_analysis::report::Policy;
use wakeline_core::{Lifetime, Purpose, Record};

use crate::database::Database;
use crate::facts::*;

on_both!(
    a_resumed_session_gets_the_last_turns_of_the_one_before,
    a_late_session_has_its_neighbours_reported_again
);

fn a_resumed_session_gets_the_last_turns_of_the_one_before(database: &Database) {
    let sent = [
        ("a", 0, Purpose::Turn),
        ("a", 2, Purpose::Turn),
        ("a", 4, Purpose::Side),
        ("b", 50, Purpose::Turn),
        ("a", 90, Purpose::Turn),
    ];
    let records = sent.map(|(id, at, purpose)| {
        let Record::Request(mut facts) = turn(id, at) else { unreachable!() };
        (facts.0.origin.purpose, facts.0.context_tokens) = (purpose, Some(100));
        Record::Request(facts)
    });
    let store = database.open();
    store.ingest(&records).unwrap();
    let details = details(&store, &Policy::default());
    let earlier = details.iter().flat_map(|detail| {
        detail
            .facts
            .earlier
            .iter()
            .map(|(priced, _)| (detail.facts.session.totals.started_at, priced.request.started_at))
    });
    assert_eq!(earlier.collect::<Vec<_>>(), [(minute(90), minute(0)), (minute(90), minute(2))]);
}

fn a_late_session_has_its_neighbours_reported_again(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    // Each turn keeps 10,000 tokens for an hour.
    let turn = |id: &str, at, read: u64| {
        with(request(id, at, "claude-sonnet-4-6"), |request, _| {
            let usage = &mut request.bill.parts[0].usage;
            (usage.fresh_input, usage.cache_read, usage.cache_write) =
                (Some(0), Some(read), Some(10_000 - read));
            (request.context_tokens, request.bill.catalog) = (Some(10_000), "anthropic".into());
            request.bill.terms.asked_lifetime = Some(Lifetime::OneHour);
        })
    };
    let causes_after = |records: &[Record]| {
        store.ingest(records).unwrap();
        work(&store, Some(&policy), 1000);
        let causes = details(&store, &policy).into_iter().map(|detail| {
            let report = detail.report.filter(|report| !report.provisional).unwrap();
            Vec::from_iter(report.findings.iter().map(|finding| <&str>::from(finding.cause))).join(" ")
        });
        causes.collect::<Vec<_>>()
    };
    assert_eq!(causes_after(&[turn("a", 200, 0)]), ["lifetime_too_long"]);
    assert_eq!(causes_after(&[turn("a", 0, 0)]), ["lifetime_too_long", "expired lifetime_too_long"]);
    // The resume gains more from the hour than the session before it paid.
    assert_eq!(causes_after(&[turn("a", 45, 10_000)]), ["", "", "expired lifetime_too_long"]);
}
