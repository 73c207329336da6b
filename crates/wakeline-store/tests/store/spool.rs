use std::fs;
use std::path::PathBuf;

use wakeline_core::{Block, Fingerprint, Record};
use wakeline_store::{Spool, SpoolLimit};

use crate::database::Database;
use crate::facts::*;

on_both!(
    what_a_dead_process_flushed_is_stored_and_a_live_ones_is_left,
    a_rejected_record_is_set_aside_and_can_be_tried_again,
    records_wait_while_the_database_cannot_take_them,
    a_large_backlog_is_kept_in_small_segments_and_counts_after_a_restart,
    with_no_disk_records_go_straight_to_the_database,
    a_segment_that_a_frozen_process_holds_keeps_no_other_back,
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

fn a_large_backlog_is_kept_in_small_segments_and_counts_after_a_restart(database: &Database) {
    let blocks = |n: u64| {
        let blocks =
            vec![Block { id: Fingerprint(n), content: Fingerprint(u64::MAX), ..Block::default() }; 4000];
        Record::Blocks {
            owner: Default::default(),
            conversation: Default::default(),
            seen_at: minute(0),
            blocks,
        }
    };
    let written = spool_with(database, "one", &Vec::from_iter((0..50).map(blocks))).status().bytes;
    let sizes = Vec::from_iter(files(database, "spool").iter().map(|file| file.metadata().unwrap().len()));
    assert!(sizes.len() > 2 && sizes.iter().all(|size| *size < 2 << 20), "{sizes:?}");

    let limit = SpoolLimit { max_bytes: written, ..SpoolLimit::default() };
    let spool = Spool::bounded(database.folder.path().join("spool"), "two".into(), limit).unwrap();
    assert!(spool.status().is_refusing && !spool.status().oldest_age.is_zero() && spool.put(&[]).is_err());
    spool.drain(&database.open()).unwrap();
    let status = spool.status();
    assert_eq!(
        (status.bytes, status.is_full, status.oldest_age.is_zero(), database.count("blocks")),
        (0, false, true, 50)
    );
}

fn with_no_disk_records_go_straight_to_the_database(database: &Database) {
    let (store, spool, folder) =
        (database.open(), spool_with(database, "one", &[]), database.folder.path().join("spool"));
    // Nothing can be made under a link that leads nowhere.
    fs::remove_dir(&folder).and_then(|()| std::os::unix::fs::symlink("nowhere/else", &folder)).unwrap();
    spool.push(&turn("a", 0));
    database.sql("ALTER TABLE request_logs RENAME TO away");
    assert!(spool.flush().is_err() && spool.drain(&store).is_err() && spool.status().bytes_in_memory > 0);
    database.sql("ALTER TABLE away RENAME TO request_logs");
    spool.drain(&store).unwrap();
    assert_eq!((request_counts(&store), spool.status().bytes), (vec![1], 0));
}

fn a_segment_that_a_frozen_process_holds_keeps_no_other_back(database: &Database) {
    let (store, held) = (database.open(), database.folder.path().join("spool/a.v1-sealed"));
    let spool = spool_with(database, "one", &[turn("a", 0)]);
    let file = fs::File::create(&held).unwrap();
    file.lock().unwrap();
    assert_eq!((spool.forward(&store).unwrap(), request_counts(&store)), (vec![held], vec![1]));
}
