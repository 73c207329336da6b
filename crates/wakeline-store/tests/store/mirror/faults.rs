//! Crashes, races, outages and restored backups.

use wakeline_store::{Location, MirrorStep};

use super::link::{Fault, Link};
use super::*;

on_both!(
    a_backfill_resumes_after_a_crash_at_any_call,
    replicas_mirror_at_once,
    the_outbox_is_bounded_and_goes_when_the_mirror_does
);

fn counts(store: &Store) -> (u64, u64) {
    let status = store.mirror().unwrap().status();
    (status.reads, status.fallbacks)
}

fn times_made(link: &Link) -> usize {
    link.requests().iter().filter(|request| request.contains("CREATE TABLE")).count() / TABLES.len()
}

fn a_backfill_resumes_after_a_crash_at_any_call(database: &Database) {
    let (warehouse, plain) = (Warehouse::new(), database.open());
    let link = Link::to(&warehouse);
    let settings = ClickHouse { batch_rows: 25, ..link.settings.clone() };
    (0..8).for_each(|at| add_session(&plain, &format!("user{at}"), at));
    let take_step = || mirrored(database, &settings).mirror().unwrap().step();
    // While the tables are made.
    link.break_after(7, Fault::LosesAnswers);
    assert!(take_step().is_err());
    link.mend();
    assert_eq!([(); 2].map(|()| take_step().unwrap()), [MirrorStep::More; 2]);

    let (store, made) = (mirrored(database, &settings), times_made(&link));
    assert_eq!((spend_by_owner(&store), counts(&store)), (spend_by_owner(&plain), (0, 1)));
    assert!(store.mirror().unwrap().check().unwrap().0.is_filling);
    for calls in 0..3 {
        add_session(&plain, "late", 10 + calls as i64);
        while plain.purge_owner(OwnerId::of_user(&format!("user{calls}"))).unwrap() {}
        for fault in [Fault::LosesRequests, Fault::LosesAnswers] {
            link.break_after(calls, fault);
            assert!(take_step().is_err());
        }
        link.mend();
        assert_eq!(take_step().unwrap(), MirrorStep::More);
    }
    while take_step().unwrap() != MirrorStep::Done {}
    assert_same_rows(database, &warehouse);
    assert_eq!((spend_by_owner(&store), counts(&store)), (spend_by_owner(&plain), (1, 1)));
    assert_eq!(times_made(&link), made, "it went on, and did not start over");
}

fn replicas_mirror_at_once(database: &Database) {
    let warehouse = Warehouse::new();
    let link = Link::to(&warehouse);
    let replicas = [(); 3].map(|()| mirrored(database, &link.settings));
    std::thread::scope(|scope| {
        for (store, name) in replicas.iter().zip(["a", "b", "c"]) {
            scope.spawn(move || {
                store.mirror().unwrap().keep_up().unwrap();
                sync(store);
                let own = SpendFilter { team: Some(name.into()), ..SpendFilter::default() };
                for at in 1..4 {
                    add_session(store, name, at);
                    assert_eq!(
                        store.spend(&own, &[]).unwrap()[0].requests,
                        at as u64,
                        "a read sees every write"
                    );
                }
            });
        }
    });
    sync(&replicas[0]);
    assert_same_rows(database, &warehouse);
    replicas.iter().for_each(assert_only_clickhouse_answered);
    assert_eq!(times_made(&link), 1);
}

#[test]
fn reads_fall_back_while_clickhouse_is_down_slow_or_behind() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let (plain, link) = (database.open(), Link::to(&warehouse));
    let store = mirrored(&database, &ClickHouse { batch_rows: 20, ..link.settings.clone() });
    let read = |store: &Store| {
        let before = link.requests().len();
        assert_eq!(spend_by_owner(store), spend_by_owner(&plain));
        (counts(store), link.requests().len() - before)
    };
    add_session(&plain, "ada", 0);
    copy(&store);
    assert_eq!(read(&store), ((1, 0), 2));

    link.break_after(0, Fault::LosesRequests);
    assert_eq!(read(&store), ((1, 1), 1));
    add_session(&plain, "bob", 0);
    assert!(store.mirror().unwrap().step().is_err());
    let status = store.mirror().unwrap().status();
    let lag = status.lag.unwrap();
    assert!(!status.is_reachable && lag.changes > 0 && lag.age > Duration::ZERO, "{status:?}");
    assert_eq!(read(&store), ((1, 2), 0), "a server that is known to be down is not asked");

    link.mend();
    copy(&store);
    assert_eq!(read(&store), ((2, 2), 2));
    (1..4).for_each(|at| add_session(&plain, "cy", at));
    assert_eq!(read(&store), ((2, 3), 0), "it is more than a step behind");
    copy(&store);

    link.break_after(0, Fault::Hangs);
    let asked = link.requests().len();
    let impatient = mirrored(
        &database,
        &ClickHouse { read_timeout: Some(Duration::from_millis(500)), ..link.settings.clone() },
    );
    assert_eq!([read(&impatient).0, read(&impatient).0], [(0, 1), (0, 2)]);
    assert!(link.requests().len() <= asked + 1, "only the first read waits");
    let unused = mirrored(&database, &ClickHouse { read_timeout: None, ..link.settings.clone() });
    assert_eq!(read(&unused), ((0, 0), 0));
}

#[test]
fn a_clickhouse_that_was_emptied_or_restored_is_filled_again() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let (plain, store) = (database.open(), mirrored(&database, &warehouse.settings));
    add_session(&plain, "ada", 0);
    copy(&store);
    warehouse.sql(
        "CREATE TABLE {db}.saved AS {db}.spend ENGINE = ReplacingMergeTree(version, is_deleted) PARTITION BY tuple() ORDER BY id",
    );
    warehouse.sql("INSERT INTO {db}.saved SELECT * FROM {db}.spend");
    add_session(&plain, "bob", 0);
    copy(&store);
    let losses = [
        "ALTER TABLE {db}.spend REPLACE PARTITION tuple() FROM {db}.saved",
        "TRUNCATE {db}.owners",
        "DROP DATABASE {db} SYNC",
    ];
    for (times, loss) in (1..).zip(losses) {
        warehouse.sql(loss);
        assert_eq!(spend_by_owner(&store), spend_by_owner(&plain));
        copy(&store);
        assert_eq!(
            (spend_by_owner(&store), counts(&store)),
            (spend_by_owner(&plain), (times, times)),
            "{loss}"
        );
    }
    assert_same_rows(&database, &warehouse);
}

#[test]
fn an_insert_does_not_cover_up_a_loss_just_before_it() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let link = Link::to(&warehouse);
    let store = mirrored(&database, &link.settings);
    add_session(&store, "ada", 0);
    copy(&store);
    store.name_owners(&[(OwnerId::of_user("bob"), "bob")]).unwrap();
    link.break_after(1, Fault::LosesRequests);
    assert!(store.mirror().unwrap().step().is_err());
    warehouse.sql("TRUNCATE {db}.owners");
    assert!(link.send(&link.inserts().pop().unwrap()).starts_with("HTTP/1.1 200"));
    link.mend();
    copy(&store);
    assert_same_rows(&database, &warehouse);
}

#[test]
fn a_restored_primary_fills_clickhouse_again() {
    let (database, backup, warehouse) = (Database::sqlite(), Database::sqlite(), Warehouse::new());
    let Location::Sqlite(file) = &backup.location else { unreachable!() };
    let store = mirrored(&database, &warehouse.settings);
    add_session(&store, "ada", 0);
    copy(&store);
    database.sql(&format!("VACUUM INTO '{}'", file.display()));
    add_session(&store, "bob", 0);
    copy(&store);

    let restored = mirrored(&backup, &warehouse.settings);
    assert_eq!((spend_by_owner(&restored), counts(&restored)), (spend_by_owner(&backup.open()), (0, 1)));
    // Its outbox then reaches past where the other's had been.
    (0..3).for_each(|at| add_session(&restored, "cy", at));
    copy(&restored);
    assert_same_rows(&backup, &warehouse);
}

fn the_outbox_is_bounded_and_goes_when_the_mirror_does(database: &Database) {
    let (warehouse, plain) = (Warehouse::new(), database.open());
    let store = mirrored(database, &warehouse.settings);
    let leftovers = || {
        database.count(match database.is_sqlite() {
            true => "sqlite_schema WHERE name LIKE 'mirror%'",
            false => "(SELECT proname, pronamespace FROM pg_proc UNION ALL SELECT relname, relnamespace FROM pg_class) o
                      WHERE proname LIKE 'mirror%' AND pronamespace = current_schema()::regnamespace",
        })
    };
    assert_eq!(leftovers(), 0);
    copy(&store);
    add_session(&plain, "ada", 0);
    database.sql("INSERT INTO mirror_outbox (number, source) VALUES (3000000, 'as if many had come')");
    let (status, _) = store.mirror().unwrap().check().unwrap();
    assert_eq!((database.count("mirror_outbox"), status.is_filling, status.lag), (1, true, None));
    copy(&store);
    assert_same_rows(database, &warehouse);

    // As after a move, which copies the settings and no triggers.
    let on_table = if database.is_sqlite() { "" } else { "ON requests" };
    database.sql(&format!("DROP TRIGGER mirror_requests_insert {on_table}"));
    add_session(&plain, "di", 0);
    copy(&store);
    assert_same_rows(database, &warehouse);

    add_session(&plain, "bob", 0);
    let wait_days = |days: u64| {
        database.sql(&format!("UPDATE mirror_outbox SET noted_at = noted_at - {}", days * 86_400_000));
        expire(&plain, 9999, 0);
    };
    wait_days(6);
    assert!(store.mirror().unwrap().check().unwrap().0.lag.unwrap().age >= Duration::from_hours(6 * 24));
    wait_days(2);
    assert_eq!(leftovers(), 0);
    add_session(&plain, "cy", 0);
    copy(&store);
    assert_same_rows(database, &warehouse);

    database.sql("DROP TABLE mirror_outbox");
    assert!(plain.ingest(&[turn("a", 0)]).is_err());
    expire(&plain, 9999, 0);
    assert!(plain.ingest(&[turn("a", 0)]).unwrap().is_empty());
}

#[test]
fn a_service_that_agrees_to_everything_is_no_mirror() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let link = Link::to(&warehouse);
    link.break_after(0, Fault::AgreesToAll);
    let store = mirrored(&database, &link.settings);
    let refusal = store.mirror().unwrap().step().unwrap_err().to_string();
    assert!(refusal.contains("Check clickhouse.url") && !store.forget_mirror().unwrap(), "{refusal}");
}

#[test]
fn a_mirror_follows_a_move_into_a_database_that_had_its_own() {
    let (source, target, warehouse) = (Database::sqlite(), Database::postgres(), Warehouse::new());
    let Location::Sqlite(file) = &source.location else { unreachable!() };
    copy(&mirrored(&target, &warehouse.settings));
    let store = mirrored(&source, &warehouse.settings);
    copy(&store);
    add_session(&store, "ada", 0);
    drop(store);
    wakeline_store::move_out(file, target.location.clone()).unwrap();

    let moved = mirrored(&target, &warehouse.settings);
    add_session(&moved, "bob", 0);
    assert_eq!(
        (moved.spend(&SpendFilter::default(), &[Dimension::Owner]).unwrap().len(), counts(&moved)),
        (2, (0, 1))
    );
    copy(&moved);
    assert_same_rows(&target, &warehouse);
}

#[test]
fn a_mirror_without_its_primary_is_down_and_has_no_lag() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let store = Store::closed(database.location.clone(), Default::default(), wakeline_store::DEFAULT_TIMEOUT);
    let mirror = store.mirror_to(warehouse.settings.clone()).unwrap();
    let after_a_step =
        || (mirror.step().is_ok(), mirror.status().is_reachable, mirror.status().lag.is_some());
    assert_eq!(after_a_step(), (false, false, false));
    store.let_in(store.opened().unwrap());
    assert_eq!(after_a_step(), (true, true, true));
    database.sql("DROP TABLE settings");
    assert_eq!(after_a_step(), (false, false, false));
}

#[test]
fn a_mirror_that_outlives_its_store_leaves_the_file_whole() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let _busy = mirrored(&database, &warehouse.settings).mirror().unwrap().clone();
    assert!(!database.folder.path().join("test.db-wal").exists());
}
