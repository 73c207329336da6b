//! The names behind owner ids. They stay when a user leaves the configuration.

use wakeline_core::OwnerId;

use crate::db::params;
use crate::{Result, Store};

impl Store {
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
