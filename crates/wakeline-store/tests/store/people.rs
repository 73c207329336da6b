use std::time::Duration;

use wakeline_core::{CallerKind, Owner, OwnerId, People, Team, Token, TokenHash};
use wakeline_store::{Allowance, AuditEntry, Paging, StoredPeople};

use crate::database::Database;
use crate::facts::minute;

on_both!(
    a_change_is_stored_whole_or_not_at_all,
    a_user_and_a_subject_are_tied_one_to_one,
    guesses_come_back_one_at_a_time,
    access_ends_unless_leaving_the_newest_configuration_is_undone_in_time,
);

pub fn entry() -> AuditEntry {
    AuditEntry {
        at: minute(0),
        actor: "a".into(),
        action: "b".into(),
        subject: "c".into(),
        detail: String::new(),
    }
}

fn a_change_is_stored_whole_or_not_at_all(database: &Database) {
    let (store, ada) = (database.open(), Owner::new(CallerKind::User, "ada@example.com"));
    let entry = entry();
    let people = People {
        owners: [(ada.id, ada.clone())].into(),
        teams: [("t".into(), Team { id: "t".into(), ..Team::default() })].into(),
        tokens: [(TokenHash::of(b"k"), Token { owner_id: Some(ada.id), ..Token::default() })].into(),
    };
    for verdict in [Err(()), Ok(entry.clone())] {
        _ = store
            .change_people(|stored| {
                *stored = people.clone();
                verdict
            })
            .unwrap();
    }
    let stored = store.people_unless(None).unwrap().unwrap();
    assert_eq!((stored.edition, &stored.people), (1, &people));
    assert_eq!(StoredPeople::from_bytes(&stored.to_bytes().unwrap()), Some(stored));
    assert_eq!(store.people_unless(Some(1)).unwrap(), None);

    store.set_password_hash(ada.id, "hash", &entry).unwrap();
    assert_eq!(store.password_hash(ada.id).unwrap().as_deref(), Some("hash"));
    while store.purge_owner(ada.id).unwrap() {}
    assert_eq!(store.password_hash(ada.id).unwrap(), None);
    assert_eq!(store.audit_log(Paging { page: 1, page_size: 1 }).unwrap().total, 2);
}

fn a_user_and_a_subject_are_tied_one_to_one(database: &Database) {
    let (store, [ada, bob]) = (database.open(), ["ada", "bob"].map(OwnerId::of_user));
    let bind = |(issuer, subject, user)| store.bind_identity(issuer, subject, user, &entry()).unwrap();
    assert_eq!(
        [("a", "1", ada), ("a", "1", ada), ("a", "2", ada), ("a", "1", bob), ("b", "1", bob)].map(bind),
        [true, true, false, false, true]
    );
    store.end_access(ada).unwrap();
    assert_eq!(["a", "b"].map(|issuer| store.identified(issuer, "1").unwrap()), [None, Some(bob)]);
}

fn guesses_come_back_one_at_a_time(database: &Database) {
    let (store, interval) = (database.open(), Duration::from_mins(5));
    let allowance = [Allowance { id: TokenHash::of(b"a"), owner: None, burst: 2, interval }];
    let wait = |at| store.take_guess(&allowance, minute(at)).unwrap().as_secs() / 60;
    assert_eq!([0, 0, 0, 3, 5, 5].map(wait), [0, 0, 5, 2, 0, 5]);
    store.return_guess(&allowance).unwrap();
    assert_eq!([5, 5, 99, 99, 99].map(wait), [0, 5, 0, 0, 5]);
}

fn access_ends_unless_leaving_the_newest_configuration_is_undone_in_time(database: &Database) {
    let (store, bob, key) = (database.open(), Owner::new(CallerKind::User, "bob"), TokenHash::of(b"k"));
    let [with, without, stub] = [&["ada", "bob"][..], &["ada"], &[]].map(|names| {
        let owners = names.iter().map(|name| Owner::new(CallerKind::User, name));
        People { owners: owners.map(|owner| (owner.id, owner)).collect(), ..People::default() }
    });
    let hour = |hour: i64| minute(hour * 60);
    let stored = || store.people_unless(None).unwrap().unwrap();
    let give = |owners: &People| {
        store
            .change_people(|stored| {
                stored.owners = owners.owners.clone();
                stored.tokens.insert(key, Token { owner_id: Some(bob.id), ..Token::default() });
                Ok::<_, ()>(entry())
            })
            .unwrap()
            .unwrap();
        store.set_password_hash(bob.id, "hash", &entry()).unwrap();
    };
    // Whether Bob has a password and a key. A start without the database must come to the same people.
    let keeps = |(people, changed, now)| {
        let foreseen = stored().under(people, hour(now));
        store.adopt_roster(people, hour(changed), hour(now)).unwrap();
        assert_eq!(stored().people, foreseen);
        let has_password = store.password_hash(bob.id).unwrap().is_some();
        assert_eq!(has_password, !foreseen.tokens[&key].revoked);
        has_password
    };
    give(&stub);
    let older_file = [(&with, 2, 2), (&without, 1, 3), (&with, 2, 500)];
    let slip = [(&without, 501, 501), (&with, 525, 525)];
    let wrong_file = [(&stub, 600, 600), (&without, 601, 601), (&with, 768, 768)];
    assert_eq!(
        (older_file.map(keeps), slip.map(keeps), wrong_file.map(keeps)),
        ([true; 3], [true; 2], [true; 3])
    );
    assert_eq!(
        [(&without, 800, 800), (&with, 825, 825)].map(keeps),
        [true, false],
        "the email has a new holder"
    );

    give(&with);
    assert!(keeps((&stub, 900, 900)));
    assert_eq!(stored().people.active_user(bob.id), None);
    assert!(!keeps((&stub, 900, 1069)));
}
