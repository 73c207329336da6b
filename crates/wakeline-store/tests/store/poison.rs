//! Work that fails because of its own data holds up no other.

use wakeline_analysis::budgets::{Budgets, Thresholds};
use wakeline_analysis::report::Policy;
use wakeline_core::*;
use wakeline_store::{AuditEntry, Retention, Spool};

use crate::database::Database;
use crate::facts::*;

on_both!(
    a_panic_is_an_error_that_says_nothing_private_and_frees_the_writers_turn,
    a_record_that_causes_a_panic_is_set_aside,
    a_damaged_session_keeps_no_other_from_its_budget_or_its_report,
    a_sweep_that_is_rejected_keeps_no_other_from_running,
);

fn a_panic_is_an_error_that_says_nothing_private_and_frees_the_writers_turn(database: &Database) {
    let store = database.open();
    let error = store.change_people(|_| -> Result<AuditEntry, ()> { panic!("private") }).unwrap_err();
    assert_eq!(
        (error.to_string().as_str(), store.is_reachable()),
        ("Wakeline has a bug here, and panicked", true)
    );
    [store, database.open()].iter().for_each(|store| store_each(store, &[turn("a", 0)], 1));
    assert_eq!(database.count("requests"), 2);
}

/// No source lets such counts through. Their sum overflows, which panics in a test's build.
fn a_record_that_causes_a_panic_is_set_aside(database: &Database) {
    let poison = with(turn("a", 1), |request, _| request.bill.parts[0].usage.cache_read = Some(u64::MAX));
    let (store, spool) =
        (database.open(), Spool::open(database.folder.path().join("spool"), "a".into()).unwrap());
    [turn("a", 0), poison, turn("a", 2), turn("a", 3)].iter().for_each(|record| spool.push(record));
    spool.drain(&store).unwrap();
    assert_eq!((request_counts(&store), spool.status().set_aside), (vec![3], 1));
}

fn a_damaged_session_keeps_no_other_from_its_budget_or_its_report(database: &Database) {
    let store = database.open();
    let failed = |at| with(turn("requests", at), |request, _| request.outcome = Outcome::Failed);
    let records = (0..5).flat_map(|at| [turn("session", at), failed(at), turn("sound", at + 1)]);
    store_each(&store, &Vec::from_iter(records), 15);
    database.sql("UPDATE sessions SET facts = id WHERE external_id = 'session'");
    database.sql("UPDATE requests SET facts = id WHERE outcome = 'failed'");

    let budgets = Budgets {
        session_spend: Thresholds { alert: "0.01".parse().ok(), limit: None },
        session_repeats: Thresholds { alert: Some(5), limit: None },
        ..Budgets::default()
    };
    assert_eq!([(); 2].map(|()| store.search_loops(&budgets, minute(6)).unwrap()), [3, 0]);
    assert_eq!(store.breaches(&budgets, minute(6)).unwrap().len(), 2);
    work(&store, Some(&Policy::default()), 60);
    assert_eq!(database.sql("SELECT external_id FROM sessions WHERE summary IS NOT NULL"), ["sound"]);
}

fn a_sweep_that_is_rejected_keeps_no_other_from_running(database: &Database) {
    let store = database.open();
    store_each(&store, &busy_turn(OwnerId::default(), "a", 0), 3);
    database.sql(if database.is_sqlite() {
        "CREATE TRIGGER stuck BEFORE DELETE ON mcp_calls BEGIN SELECT RAISE(ABORT, 'no'); END"
    } else {
        "CREATE FUNCTION stuck() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
         CREATE TRIGGER stuck BEFORE DELETE ON mcp_calls EXECUTE FUNCTION stuck()"
    });
    while store.purge(&Retention::default(), minute(3000)).unwrap() {}
    assert_eq!(["mcp_calls", "blocks", "spend"].map(|table| database.count(table)), [1, 0, 0]);
    assert!(store.purge_owner(OwnerId::default()).is_err(), "a deletion must not pass for done");
}
