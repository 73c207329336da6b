//! The names behind owner ids. They stay when a user leaves the configuration.

use std::borrow::Cow;
use std::fmt::Display;

use wakeline_core::{OwnerId, Record, Time};

use crate::db::{Tx, params};
use crate::{Result, Store, settings};

/// Leaves out what was begun before its owner was deleted.
pub fn without_deleted<'a>(tx: &mut Tx, records: &'a [Record]) -> Result<Cow<'a, [Record]>> {
    let deleted = tx.query("SELECT id, deleted_at FROM deleted_owners", params![], |row| {
        Ok((row.id(0, OwnerId::from_bytes)?, row.int(1)?))
    })?;
    let is_kept = |record: &&Record| {
        let (owner, at) = record.stamp();
        !deleted.iter().any(|(id, until)| *id == owner && at.millis() <= *until)
    };
    Ok(if deleted.is_empty() { records.into() } else { records.iter().filter(is_kept).cloned().collect() })
}

fn history_of(owner: impl Display) -> String {
    format!("history of {owner}")
}

/// Has every import send all again, since a copy of the database may lack some of what was sent.
pub fn forget_imports(tx: &mut Tx) -> Result<()> {
    tx.execute("DELETE FROM settings WHERE name LIKE ?1", params![history_of('%').as_str()])
}

impl Store {
    /// Comes before [`purge_owner`](Self::purge_owner).
    pub fn note_deleted(&self, owner: OwnerId, at: Time) -> Result<()> {
        let sql = "INSERT INTO deleted_owners (id, deleted_at) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET deleted_at = ?2";
        self.pool.write(|tx| {
            tx.execute("DELETE FROM settings WHERE name = ?1", params![history_of(owner).as_str()])?;
            tx.execute(sql, params![owner, at])
        })
    }

    /// Lets `owner` bring in history, also from before they were deleted. Gives a name for what is stored of them,
    /// which changes when they are deleted or another database takes this one's place.
    pub fn begin_import(&self, owner: OwnerId, random: impl Fn() -> u128) -> Result<String> {
        let name = history_of(owner);
        if let Some(known) = self.pool.read(|tx| settings::get(tx, &name))? {
            return Ok(known);
        }
        self.pool.write(|tx| tx.execute("DELETE FROM deleted_owners WHERE id = ?1", params![owner]))?;
        self.first_given(&name, || format!("{:032x}", random()))
    }

    pub fn knows_owner(&self, owner: OwnerId) -> Result<bool> {
        Ok(self
            .pool
            .read(|tx| tx.query_one("SELECT 1 FROM owners WHERE id = ?1", params![owner], |_| Ok(())))?
            .is_some())
    }

    pub fn name_owners(&self, owners: &[(OwnerId, &str)]) -> Result<()> {
        let sets = || owners.iter().map(|(id, name)| params![*id, *name]);
        let sql = "SELECT 1 FROM owners WHERE id = ?1 AND name = ?2";
        // Most starts change nothing, and should not wait for a writer.
        if self.pool.read(|tx| tx.query_each(sql, sets(), |_| Ok(())))?.len() == owners.len() {
            return Ok(());
        }
        let sql = "INSERT INTO owners (id, name) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET name = excluded.name";
        self.pool.write(|tx| tx.execute_each(sql, sets()))
    }
}
