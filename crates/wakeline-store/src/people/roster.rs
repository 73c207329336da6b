//! Who was in the configuration that was last served, so that leaving it ends what someone had in the database.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use wakeline_core::{Name, OwnerId, People, Time};

use super::{AuditEntry, audit, end_access, load, save};
use crate::db::{Tx, params};
use crate::{Error, Result, Store, settings};

const ROSTER: &str = "roster";

#[derive(Serialize, Deserialize)]
struct Roster {
    /// When its file was last changed.
    changed_at: Time,
    owners: Vec<OwnerId>,
}

impl Store {
    /// Ends the stored keys and ways to sign in of everyone who has left the configuration, and of everyone who has
    /// come back to it. It does nothing, and says so, if a server has started with a newer file than this one.
    pub fn adopt_roster(&self, configured: &People, changed_at: Time, now: Time) -> Result<bool> {
        let new = Roster { changed_at, owners: configured.owners.keys().copied().collect() };
        let text = serde_json::to_string(&new).map_err(Error::encoding)?;
        self.pool.write(|tx| {
            if let Some(old) = settings::get(tx, ROSTER)? {
                let old: Roster = serde_json::from_str(&old).map_err(Error::encoding)?;
                if old.changed_at > changed_at {
                    return Ok(false);
                }
                // With nobody in common, one of the two is likelier a stub or another deployment's file than a
                // list from which everyone has left, and what is revoked cannot be given back.
                if old.owners.iter().any(|id| configured.owners.contains_key(id)) {
                    end_for_changes(tx, &old.owners.into_iter().collect(), configured, now)?;
                }
            }
            settings::set(tx, ROSTER, &text).map(|()| true)
        })
    }
}

fn end_for_changes(tx: &mut Tx, old: &HashSet<OwnerId>, configured: &People, now: Time) -> Result<()> {
    let before = load(tx)?;
    let mut after = before.clone();
    let left = old.iter().filter(|id| !configured.owners.contains_key(id)).map(|id| (*id, "left"));
    // A server that still had the older file may have given them something since they left.
    let joined = configured.owners.keys().filter(|id| !old.contains(id) && !before.owners.contains_key(id));
    for (id, what) in left.chain(joined.map(|id| (*id, "came back to"))) {
        let sql = "SELECT 1 FROM passwords WHERE owner_id = ?1 UNION SELECT 1 FROM sso_identities WHERE owner_id = ?1";
        let mut had_any = tx.query_one(sql, params![id], |_| Ok(()))?.is_some();
        end_access(tx, id)?;
        for token in after.tokens.values_mut().filter(|token| token.owner_id == Some(id)) {
            had_any |= !std::mem::replace(&mut token.revoked, true);
        }
        // An entry from before they were in the configuration must not let them back in.
        if let Some(stored) = after.owners.get_mut(&id) {
            had_any |= std::mem::take(&mut stored.active);
        }
        if had_any {
            let name = "SELECT name FROM owners WHERE id = ?1";
            let name = tx.query_one(name, params![id], |row| Ok(row.text(0)?.map(Name::new)))?.flatten();
            let entry = AuditEntry {
                at: now,
                actor: "configuration".into(),
                action: "access.ended".into(),
                subject: name.unwrap_or_default(),
                detail: format!("{what} the configuration"),
            };
            audit(tx, &entry)?;
        }
    }
    save(tx, &before, &after)
}
