//! Everyone, from the configuration and the database together. It is kept in memory, so that finding a token's
//! owner never waits for the database.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use wakeline_core::{Name, Owner, People, Time};
use wakeline_store::{AuditEntry, PURGE_PAUSE, Store, StoredPeople};

use crate::failure::Failure;

pub struct Directory {
    pub(crate) configured: People,
    current: RwLock<Arc<People>>,
    /// Locked during a refresh, so that an older edition never replaces a newer one.
    edition: Mutex<Option<i64>>,
    on_change: Box<dyn Fn(&People) + Send + Sync>,
    keep: Box<dyn Fn(&StoredPeople) + Send + Sync>,
}

/// What a change did, for the audit log.
pub struct Done {
    pub action: String,
    pub subject: Name,
    pub detail: String,
}

impl Done {
    pub fn new(action: impl Into<String>, subject: &Name, detail: impl Into<String>) -> Self {
        Self { action: action.into(), subject: subject.clone(), detail: detail.into() }
    }

    pub fn by(self, actor: &Name, at: Time) -> AuditEntry {
        AuditEntry {
            at,
            actor: actor.clone(),
            action: self.action,
            subject: self.subject,
            detail: self.detail,
        }
    }
}

impl Directory {
    /// It goes by `stored` until the first refresh. `keep` gets each edition before that takes effect.
    pub fn recalled(
        configured: People,
        stored: People,
        on_change: impl Fn(&People) + Send + Sync + 'static,
        keep: impl Fn(&StoredPeople) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let people = Arc::new(configured.over(stored));
        on_change(&people);
        let (on_change, keep) = (Box::new(on_change), Box::new(keep));
        Arc::new(Self { configured, current: people.into(), edition: None.into(), on_change, keep })
    }

    pub fn people(&self) -> Arc<People> {
        self.current.read().clone()
    }

    /// If it fails, the last people stay.
    pub fn refresh(&self, store: &Store) -> wakeline_store::Result<()> {
        let mut known = self.edition.lock();
        if let Some(stored) = store.people_unless(*known)? {
            self.adopt(stored, &mut known);
        }
        Ok(())
    }

    /// Has the next refresh read everyone, changed or not.
    pub fn doubt(&self) {
        *self.edition.lock() = None;
    }

    fn adopt(&self, stored: StoredPeople, known: &mut Option<i64>) {
        (self.keep)(&stored);
        let people = Arc::new(self.configured.over(stored.people));
        (self.on_change)(&people);
        (*self.current.write(), *known) = (people, Some(stored.edition));
    }

    /// Takes away the owner's keys and password, and then deletes all their data.
    pub fn delete_owner(&self, store: &Store, by: (&Name, Time), owner: &Owner) -> Result<(), Failure> {
        self.change(store, by, |_, stored| {
            stored.remove_owner(owner.id);
            Ok(Done::new(format!("{}.deleted", <&str>::from(owner.kind)), &owner.name, ""))
        })?;
        store.end_access(owner.id)?;
        store.note_deleted(owner.id, by.1)?;
        while store.purge_owner(owner.id)? {
            std::thread::sleep(PURGE_PAUSE);
        }
        Ok(())
    }

    /// `edit` gets everyone to look at, and the stored people to change, inside one transaction.
    pub fn change(
        &self,
        store: &Store,
        (actor, at): (&Name, Time),
        edit: impl FnOnce(&People, &mut People) -> Result<Done, Failure>,
    ) -> Result<(), Failure> {
        let has_admin = |people: &People| people.platform_admins().next().is_some();
        let stored = store.change_people(|stored| {
            let before = self.configured.over(stored.clone());
            let done = edit(&before, stored)?;
            if has_admin(&before) && !has_admin(&self.configured.over(stored.clone())) {
                return Err(Failure::Conflict("This would leave no active platform admin.".into()));
            }
            Ok(done.by(actor, at))
        })??;
        // Not by a refresh: a key that is revoked must stop working even if the database goes away now.
        let mut known = self.edition.lock();
        if *known < Some(stored.edition) {
            self.adopt(stored, &mut known);
        }
        Ok(())
    }
}
