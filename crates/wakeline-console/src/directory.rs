//! Everyone, from the configuration and the database together. It is kept in memory, so that finding a token's
//! owner never waits for the database.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use wakeline_core::{Name, Owner, People, Time};
use wakeline_store::{AuditEntry, PURGE_PAUSE, Store};

use crate::failure::Failure;

pub struct Directory {
    pub(crate) configured: People,
    current: RwLock<Arc<People>>,
    /// Locked during a refresh, so that an older edition never replaces a newer one.
    edition: Mutex<Option<i64>>,
    on_change: Box<dyn Fn(&People) + Send + Sync>,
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
    pub fn open(
        configured: People,
        store: &Store,
        on_change: impl Fn(&People) + Send + Sync + 'static,
    ) -> wakeline_store::Result<Arc<Self>> {
        let (current, edition) = Default::default();
        let directory = Self { configured, current, edition, on_change: Box::new(on_change) };
        directory.refresh(store).map(|()| Arc::new(directory))
    }

    pub fn people(&self) -> Arc<People> {
        self.current.read().clone()
    }

    /// If it fails, the last people stay.
    pub fn refresh(&self, store: &Store) -> wakeline_store::Result<()> {
        let mut known = self.edition.lock();
        if let Some((edition, stored)) = store.people_unless(*known)? {
            let people = Arc::new(self.configured.over(stored));
            (self.on_change)(&people);
            (*self.current.write(), *known) = (people, Some(edition));
        }
        Ok(())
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
        store.change_people(|stored| {
            let before = self.configured.over(stored.clone());
            let done = edit(&before, stored)?;
            if has_admin(&before) && !has_admin(&self.configured.over(stored.clone())) {
                return Err(Failure::Conflict("This would leave no active platform admin.".into()));
            }
            Ok(done.by(actor, at))
        })??;
        // The change is stored, so a failure here must not hide its result. The next refresh catches up.
        _ = self.refresh(store);
        Ok(())
    }
}
