use wakeline_analysis::report::Policy;
use wakeline_core::{Purpose, Record};

use crate::database::Database;
use crate::facts::*;

on_both!(a_resumed_session_gets_the_last_turn_of_the_one_before);

fn a_resumed_session_gets_the_last_turn_of_the_one_before(database: &Database) {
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
    assert_eq!(earlier.collect::<Vec<_>>(), [(minute(90), minute(2))]);
}
