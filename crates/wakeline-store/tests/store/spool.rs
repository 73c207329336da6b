use std::fs;
use std::path::PathBuf;

use wakeline_core::Record;
use wakeline_store::Spool;

use crate::database::Database;
use crate::facts::*;

on_both!(
    what_a_dead_process_flushed_is_stored_and_a_live_ones_is_left,
    a_rejected_record_is_set_aside_and_can_be_tried_again,
    records_wait_while_the_database_cannot_take_them,
);

fn spool_with(database: &Database, process: &str, records: &[Record]) -> Spool {
    let spool = Spool::open(database.folder.path().join("spool"), process.into()).unwrap();
    records.iter().for_each(|record| spool.push(record));
    spool.flush().unwrap();
    spool
}

fn files(database: &Database, folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(database.folder.path().join(folder)).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

fn what_a_dead_process_flushed_is_stored_and_a_live_ones_is_left(database: &Database) {
    let store = database.open();
    drop(spool_with(database, "dead", &[turn("a", 0), turn("a", 1), turn("a", 2)]));
    let segment = &files(database, "spool")[0];
    let whole = fs::read(segment).unwrap();
    fs::write(segment, &whole[..whole.len() - 9]).unwrap();
    let live = spool_with(database, "live", &[turn("b", 5)]);

    spool_with(database, "next", &[]).drain(&store).unwrap();
    assert_eq!((request_counts(&store), files(database, "spool/set-aside").len()), (vec![2], 1));
    live.drain(&store).unwrap();
    assert_eq!((request_counts(&store), files(database, "spool").len()), (vec![2, 1], 0));
}

fn a_rejected_record_is_set_aside_and_can_be_tried_again(database: &Database) {
    let store = database.open();
    database.sql(if database.is_sqlite() {
        "CREATE TRIGGER picky BEFORE INSERT ON requests WHEN NEW.model = 'bad' BEGIN SELECT RAISE(ABORT, 'no'); END"
    } else {
        "ALTER TABLE requests ADD CONSTRAINT picky CHECK (model <> 'bad')"
    });
    let records: Vec<_> = (0..20).map(|n| request("a", n, if n % 9 == 4 { "bad" } else { "good" })).collect();
    let spool = spool_with(database, "one", &records);
    spool.drain(&store).unwrap();
    assert_eq!(request_counts(&store), [18]);

    database.sql(if database.is_sqlite() {
        "DROP TRIGGER picky"
    } else {
        "ALTER TABLE requests DROP CONSTRAINT picky"
    });
    let aside = &files(database, "spool/set-aside")[0];
    fs::rename(aside, database.folder.path().join("spool").join(aside.file_name().unwrap())).unwrap();
    spool.drain(&store).unwrap();
    assert_eq!(request_counts(&store), [20]);
}

fn records_wait_while_the_database_cannot_take_them(database: &Database) {
    let (store, spool) = (database.open(), spool_with(database, "one", &[]));
    database.sql("ALTER TABLE request_logs RENAME TO away");
    for at in 0..5 {
        spool.push(&turn("a", at));
        spool.flush().unwrap();
        assert!(spool.drain(&store).is_err());
    }
    assert_eq!((files(database, "spool").len(), files(database, "spool/set-aside").len()), (2, 0));
    database.sql("ALTER TABLE away RENAME TO request_logs");
    spool.drain(&store).unwrap();
    assert_eq!(request_counts(&store), [5]);
}
