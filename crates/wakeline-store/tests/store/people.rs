use wakeline_core::{CallerKind, Owner, People, Team, Token, TokenHash};
use wakeline_store::{AuditEntry, Paging};

use crate::database::Database;
use crate::facts::minute;

on_both!(a_change_is_stored_whole_or_not_at_all);

fn a_change_is_stored_whole_or_not_at_all(database: &Database) {
    let (store, ada) = (database.open(), Owner::new(CallerKind::User, "ada@example.com"));
    let entry = AuditEntry {
        at: minute(0),
        actor: "a".into(),
        action: "b".into(),
        subject: "c".into(),
        detail: String::new(),
    };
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
