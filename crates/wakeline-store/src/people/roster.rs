//! Who was in the configuration that was last served. Someone whom it no longer lists cannot get in. What they had in
//! the database is kept just long enough to undo a mistake, and then ends, since their email may pass to another.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_core::{Name, OwnerId, People, Time};

use super::{AuditEntry, audit, end_access, load, save};
use crate::db::{Tx, params};
use crate::{Error, Result, Store, settings};

const ROSTER: &str = "roster";
/// Nothing tells someone who comes back from a new holder of their email, except that a slip is mended soon.
const GRACE: Duration = Duration::from_hours(24);
/// A file that drops most people at once is far more likely the wrong one, and a stray server can go unnoticed.
const GRACE_FOR_MOST: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    /// When its file was last changed.
    changed_at: Time,
    owners: BTreeSet<OwnerId>,
    /// Those who have left and may still come back, and until when.
    #[serde(default)]
    absent: BTreeMap<OwnerId, Time>,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Left {
        with_most: bool,
    },
    Returned,
    Expired,
    /// A server with an older file may have given an earlier holder of the name something.
    Joined,
}

impl Store {
    /// Suspends, restores or ends the stored keys and ways to sign in of those who have left the configuration. It does
    /// nothing, and says so, if a server has started with a newer file that lists other people.
    pub fn adopt_roster(&self, configured: &People, changed_at: Time, now: Time) -> Result<bool> {
        let plan = |tx: &mut Tx| {
            let owners = configured.owners.keys().copied().collect();
            let (old, mut new) = (stored(tx)?, Roster { changed_at, owners, absent: BTreeMap::new() });
            Ok(match old {
                Some(old) if old.changed_at > changed_at => Err(old.owners == new.owners),
                Some(old) => {
                    let changes = new.follow(&old, now);
                    if new == old { Err(true) } else { Ok((new, changes)) }
                }
                None => Ok((new, Vec::new())),
            })
        };
        // Most starts change nothing, and should not wait for a writer.
        if let Err(is_current) = self.pool.read(plan)? {
            return Ok(is_current);
        }
        let noted = self.pool.write(|tx| match plan(tx)? {
            Err(is_current) => Ok(Err(is_current)),
            Ok((new, changes)) => {
                settings::set(tx, ROSTER, &serde_json::to_string(&new).map_err(Error::encoding)?)?;
                carry_out(tx, &changes, now).map(Ok)
            }
        })?;
        for entry in noted.iter().flatten() {
            tracing::warn!("{} {}", entry.subject, entry.detail);
        }
        Ok(noted.err().unwrap_or(true))
    }
}

pub fn stored(tx: &mut Tx) -> Result<Option<Roster>> {
    settings::get(tx, ROSTER)?.map(|text| serde_json::from_str(&text)).transpose().map_err(Error::encoding)
}

impl Roster {
    /// Changes `people` as adopting `configured` would.
    pub fn foresee(&self, configured: &People, people: &mut People, now: Time) {
        let owners = configured.owners.keys().copied().collect();
        for (id, change) in (Self { owners, ..self.clone() }).follow(self, now) {
            change.apply(id, people);
        }
    }

    /// Takes over the absent of `old`, and gives what has happened to whom.
    fn follow(&mut self, old: &Self, now: Time) -> Vec<(OwnerId, Change)> {
        let left = old.owners.difference(&self.owners);
        let with_most = 2 * left.clone().count() > old.owners.len();
        let left = left.map(|id| (*id, Change::Left { with_most }));
        let joined = self.owners.difference(&old.owners).filter(|id| !old.absent.contains_key(id));
        let mut changes: Vec<_> = left.clone().chain(joined.map(|id| (*id, Change::Joined))).collect();
        let until = now + if with_most { GRACE_FOR_MOST } else { GRACE };
        self.absent = left.map(|(id, _)| (id, until)).collect();
        for (&id, &until) in &old.absent {
            match self.owners.contains(&id) {
                _ if until < now => changes.push((id, Change::Expired)),
                true => changes.push((id, Change::Returned)),
                false => _ = self.absent.insert(id, until),
            }
        }
        changes
    }
}

impl Change {
    /// Gives the audit log's action and detail, unless there is nothing to do.
    fn apply(self, id: OwnerId, people: &mut People) -> Option<(&'static str, &'static str)> {
        let told = match (self, people.owners.get_mut(&id)) {
            (Self::Left { with_most }, stored) => {
                // An entry from before they were in the configuration must not let them back in.
                stored.into_iter().for_each(|stored| stored.active = false);
                let detail = match with_most {
                    true => "left the configuration, and keeps their keys and password if back within 7 days",
                    false => "left the configuration, and keeps their keys and password if back within a day",
                };
                ("access.suspended", detail)
            }
            (Self::Returned, _) => {
                ("access.restored", "came back to the configuration, with their keys and password")
            }
            // An admin has taken them on in the console.
            (Self::Expired, Some(stored)) if stored.active => return None,
            (Self::Joined, Some(_)) => return None,
            (Self::Expired, _) => ("access.ended", "was not back in the configuration in time"),
            (Self::Joined, None) => (
                "access.ended",
                "is new to the configuration, and gets nothing of an earlier holder of the name",
            ),
        };
        let tokens = people.tokens.values_mut().filter(|token| self.ends() && token.owner_id == Some(id));
        tokens.for_each(|token| token.revoked = true);
        Some(told)
    }

    fn ends(self) -> bool {
        matches!(self, Self::Expired | Self::Joined)
    }
}

/// Gives the audit entries, which only those get who had something.
fn carry_out(tx: &mut Tx, changes: &[(OwnerId, Change)], now: Time) -> Result<Vec<AuditEntry>> {
    let (before, mut entries) = (load(tx)?, Vec::new());
    let mut after = before.clone();
    let sql = "SELECT owner_id FROM passwords UNION SELECT owner_id FROM sso_identities";
    let mut had_any = BTreeSet::from_iter(tx.query(sql, params![], |row| row.id(0, OwnerId::from_bytes))?);
    had_any.extend(before.tokens.values().filter(|token| !token.revoked).filter_map(|token| token.owner_id));
    had_any.extend(before.owners.values().filter(|owner| owner.active).map(|owner| owner.id));
    for &(id, change) in changes.iter().filter(|(id, _)| had_any.contains(id)) {
        let Some((action, detail)) = change.apply(id, &mut after) else { continue };
        if change.ends() {
            end_access(tx, id)?;
        }
        let name = "SELECT name FROM owners WHERE id = ?1";
        let name = tx.query_one(name, params![id], |row| Ok(row.text(0)?.map(Name::new)))?.flatten();
        let (actor, subject) = ("configuration".into(), name.unwrap_or_default());
        let entry = AuditEntry { at: now, actor, action: action.into(), subject, detail: detail.into() };
        audit(tx, entries.push_mut(entry))?;
    }
    save(tx, &before, &after).map(|()| entries)
}
