//! Processes that race, freeze, or store in another order than things happened.

use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use wakeline_analysis::price::PriceTerms;
use wakeline_analysis::report::Policy;
use wakeline_core::*;
use wakeline_store::{Location, Retention, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(
    first_starts_that_race_agree_on_one_schema_and_one_secret,
    workers_that_race_give_the_scores_of_one,
    ingest_and_retention_that_race_keep_the_sums_exact,
    a_result_that_is_stored_before_its_background_request_is_billed,
);

fn race<T: Send>(work: impl Fn(usize) -> T + Sync) -> [T; 4] {
    let (start, work) = (&Barrier::new(4), &work);
    thread::scope(|scope| {
        let racer = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        [0, 1, 2, 3].map(racer).map(|racer| racer.join().unwrap())
    })
}

fn another(database: &Database) -> Database {
    if database.is_sqlite() { Database::sqlite() } else { Database::postgres() }
}

fn first_starts_that_race_agree_on_one_schema_and_one_secret(database: &Database) {
    let secret = |index: usize| DeploymentSecret::new(&Credential::new(index.to_string()));
    let accepted = race(|index| database.open().accepts_secret(&secret(index)).unwrap());
    assert_eq!(accepted.iter().filter(|accepted| **accepted).count(), 1);
}

fn workers_that_race_give_the_scores_of_one(database: &Database) {
    let costing = |at: i64| {
        with(turn(&at.to_string(), at), |request, _| {
            request.bill.parts[0].usage.output = Some(at as u64 * 7 % 100)
        })
    };
    let (records, alone) = (Vec::from_iter((0..450).map(costing)), another(database));
    [database, &alone].iter().for_each(|database| store_each(&database.open(), &records, 450));
    work(&alone.open(), Some(&Policy::default()), 999);
    race(|_| work(&database.open(), Some(&Policy::default()), 999));
    let reports = |database: &Database| database.sql("SELECT body FROM reports ORDER BY session_id");
    let (raced, expected) = (reports(database), reports(&alone));
    assert_eq!((raced.len(), raced.iter().zip(&expected).filter(|(a, b)| a != b).count()), (450, 0));
}

fn ingest_and_retention_that_race_keep_the_sums_exact(database: &Database) {
    const DAY: i64 = 24 * 60;
    let of_day = |day: i64| Vec::from_iter((0..60).map(|n| turn(&(n % 7).to_string(), day * DAY + n)));
    let (old, new, kept) = (of_day(0), of_day(50), Duration::from_hours(10 * 24));
    let retention = Retention { request_logs: kept, usage: kept, reports: kept, queue: kept };
    let store = database.open();
    store_each(&store, &old, 60);
    work(&store, Some(&Policy::default()), DAY);
    race(|index| {
        let (store, mut batches) = (database.open(), Vec::from_iter(new.chunks(6)));
        batches.rotate_left(index * 2);
        for batch in batches {
            store_each(&store, batch, 6);
            store.work(Some(&Policy::default()), minute(51 * DAY)).unwrap();
            store.purge(&retention, minute(51 * DAY)).unwrap();
        }
    });
    work(&store, Some(&Policy::default()), 51 * DAY);
    while store.purge(&retention, minute(51 * DAY)).unwrap() {}
    let spend = store.spend(&Default::default(), &[]).unwrap();
    assert_eq!((request_counts(&store), spend[0].requests), (vec![9, 9, 9, 9, 8, 8, 8], 60));
    assert!(
        details(&store, &Policy::default()).iter().all(|detail| !detail.report.as_ref().unwrap().provisional)
    );
}

fn a_result_that_is_stored_before_its_background_request_is_billed(database: &Database) {
    let started = with(turn("a", 0), |request, _| {
        (request.response_id, request.limits) = (Some("r".into()), Limit::ResponsePending.into());
        (request.outcome, request.bill.parts) = (Outcome::Unknown, Vec::new());
    });
    let fetch = |at| {
        with(turn("a", at), |it, _| (it.operation, it.response_id) = (Operation::Retrieve, Some("r".into())))
    };
    let store = database.open();
    store_each(&store, &[fetch(1), fetch(2), started.clone(), started], 1);
    let totals = sessions(&store).remove(0).session.totals;
    assert_eq!(
        (totals.requests, totals.succeeded, totals.spend.payable()),
        (1, 1, Some("0.004".parse().unwrap()))
    );
}

fn impatient(database: &Database) -> Store {
    Store::closed(database.location.clone(), PriceTerms::default(), Duration::from_secs(1)).opened().unwrap()
}

fn assert_gets_its_turn(store: &Store) {
    assert!((0..20).any(|_| store.ingest(&[turn("a", 0)]).is_ok()));
    assert_eq!(request_counts(store), [1]);
}

#[test]
fn a_writer_that_freezes_loses_its_turn_and_stores_nothing() {
    let database = Database::postgres();
    database.open();
    let ([frozen, other], (tell, told)) = ([(); 2].map(|()| impatient(&database)), mpsc::channel());
    let changed = frozen.change_people(|_| {
        thread::scope(|scope| scope.spawn(|| assert_gets_its_turn(&other)).join().unwrap());
        tell.send(()).map(|()| crate::people::entry())
    });
    assert!(told.try_recv().is_ok() && changed.is_err());
    assert_eq!(database.count("audit_log"), 0);
}

#[test]
fn a_holder_that_the_server_would_not_end_is_ended_by_one_that_waits() {
    let database = Database::postgres();
    database.open();
    let Location::Postgres(url) = &database.location else { panic!() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _holder = runtime.block_on(async {
        let (client, connection) =
            tokio_postgres::connect(url.expose(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client
            .batch_execute("BEGIN; SELECT pg_advisory_xact_lock(2002873189, hashtext(current_schema()))")
            .await
            .unwrap();
        client
    });
    let store = impatient(&database);
    assert!(store.ingest(&[turn("a", 0)]).is_err() && store.is_reachable());
    assert_gets_its_turn(&store);
}

#[test]
fn a_full_database_costs_neither_a_record_nor_a_report() {
    let database = Database::postgres();
    let store = database.open();
    store.ingest(&[turn("a", 0)]).unwrap();
    database.sql(
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
         CREATE TRIGGER no_room BEFORE INSERT ON reports EXECUTE FUNCTION no_room();
         CREATE TRIGGER no_room BEFORE INSERT ON requests EXECUTE FUNCTION no_room()",
    );
    assert!(store.ingest(&[turn("b", 0)]).is_err());
    store.finalize_idle(true, minute(40)).unwrap();
    assert!((0..8).all(|_| store.work(Some(&Policy::default()), minute(40)).is_err()));
    database.sql("DROP FUNCTION no_room CASCADE");
    work(&store, Some(&Policy::default()), 200);
    assert_eq!(database.count("reports"), 1);
}

/// Hosted servers make new sessions read-only while their disk is full, and a failover can leave one on a standby.
#[test]
fn a_connection_that_is_read_only_is_not_used_again() {
    let database = Database::postgres();
    let Location::Postgres(url) = &database.location else { unreachable!() };
    let role = database.sql("SELECT current_schema()").remove(0);
    drop(database.open());
    database.sql(&format!(
        "DROP ROLE IF EXISTS {role}; CREATE ROLE {role} LOGIN SUPERUSER;
         ALTER ROLE {role} SET default_transaction_read_only = on"
    ));
    let own = Location::Postgres(Credential::new(format!("{}&user={role}", url.expose())));
    let store = Store::open(own, PriceTerms::default()).unwrap();
    let refusal = store.ingest(&[turn("a", 0)]).unwrap_err().to_string();
    assert!(refusal.contains("read-only"), "{refusal}");
    database.sql(&format!("ALTER ROLE {role} RESET ALL"));
    assert_eq!((store.ingest(&[turn("a", 0)]).unwrap(), database.count("requests")), (vec![], 1));
    database.sql(&format!("DROP ROLE {role}"));
}
