use wakeline_analysis::price::PriceTerms;
use wakeline_core::{Credential, DeploymentSecret, OwnerId, TokenHash};
use wakeline_store::{SignIn, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(a_newer_format_is_refused, the_first_secret_is_the_only_one_accepted, a_sign_in_link_works_once);

fn a_newer_format_is_refused(database: &Database) {
    database.open();
    database.sql("UPDATE settings SET value = '99' WHERE name = 'format'");
    let refused = Store::open(database.location.clone(), PriceTerms::default()).err().unwrap().to_string();
    assert!(refused.contains("format 99") && refused.contains("upgrade"), "{refused}");
}

fn the_first_secret_is_the_only_one_accepted(database: &Database) {
    let accepts =
        |text: &str| database.open().accepts_secret(&DeploymentSecret::new(&Credential::new(text))).unwrap();
    assert_eq!(["one", "two", "one"].map(accepts), [true, false, true]);
}

fn a_sign_in_link_works_once(database: &Database) {
    let (store, token, owner) = (database.open(), TokenHash::of(b"t"), OwnerId::of_user("ada@example.com"));
    store.add_sign_in(SignIn::Link, token, owner, minute(0), minute(15)).unwrap();
    let redeem = |at| store.end_sign_in(SignIn::Link, token, minute(at)).unwrap();
    assert_eq!([15, 14, 14].map(redeem), [None, Some(owner), None]);
}

#[test]
fn a_connection_that_postgres_closed_is_replaced() {
    let database = Database::postgres();
    let store = database.open();
    let ended = database.sql(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
         WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()",
    );
    assert!(!ended.is_empty());
    store.ingest(&[turn("a", 0)]).unwrap();
    assert_eq!(request_counts(&store), [1]);
}
