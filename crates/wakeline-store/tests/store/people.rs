use std::time::Duration;

use wakeline_core::{CallerKind, Owner, OwnerId, People, Team, Token, TokenHash};
use wakeline_store::{Allowance, AuditEntry, Paging};

use crate::database::Database;
use crate::facts::minute;

on_both!(
    a_change_is_stored_whole_or_not_at_all,
    a_user_and_a_subject_are_tied_one_to_one,
    guesses_come_back_one_at_a_time,
    only_the_newest_configuration_ends_access,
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
    assert_eq!(store.people_unless(None).unwrap(), Some((1, people)));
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

fn only_the_newest_configuration_ends_access(database: &Database) {
    let (store, bob) = (database.open(), Owner::new(CallerKind::User, "bob"));
    let [with, without, stub] = [&["ada", "bob"][..], &["ada"], &[]].map(|names| {
        let owners = names.iter().map(|name| Owner::new(CallerKind::User, name));
        People { owners: owners.map(|owner| (owner.id, owner)).collect(), ..People::default() }
    });
    let keeps_password = |(people, changed)| {
        store.set_password_hash(bob.id, "hash", &entry()).unwrap();
        store.adopt_roster(people, minute(changed), minute(99)).unwrap();
        store.password_hash(bob.id).unwrap().is_some()
    };
    assert_eq!(
        [(&with, 2), (&without, 1), (&stub, 2), (&with, 2), (&without, 3), (&with, 4)].map(keeps_password),
        [true, true, true, true, false, false]
    );

    let store_bob = |stored: &mut People| {
        *stored = with.clone();
        Ok::<_, ()>(entry())
    };
    store.change_people(store_bob).unwrap().unwrap();
    assert!(!keeps_password((&without, 5)));
    assert_eq!(store.people_unless(None).unwrap().unwrap().1.active_user(bob.id), None);
}
