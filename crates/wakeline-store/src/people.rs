//! Stored people, their passwords, and the audit log that every change to them is written to.

mod roster;
mod snapshot;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Name, Owner, OwnerId, People, Team, Time, TokenHash};

pub use self::snapshot::StoredPeople;
use crate::db::{Tx, packed, params};
use crate::listing::{Conditions, Listing};
use crate::{Page, Paging, Result, Store};

const END_SIGN_INS: &str = "DELETE FROM sign_ins WHERE owner_id = ?1";
const FORGIVE_GUESSES: &str = "DELETE FROM guesses WHERE owner_id = ?1";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub at: Time,
    pub actor: Name,
    /// Such as `user.created`.
    pub action: String,
    pub subject: Name,
    pub detail: String,
}

impl Store {
    /// The people, unless their edition is still `known`.
    pub fn people_unless(&self, known: Option<i64>) -> Result<Option<StoredPeople>> {
        self.pool.read(|tx| match edition(tx)? {
            edition if Some(edition) == known => Ok(None),
            edition => Ok(Some(StoredPeople { edition, people: load(tx)?, roster: roster::stored(tx)? })),
        })
    }

    /// Stores what `edit` makes of the people, with its audit entry, or nothing if it refuses. An owner who is no
    /// longer active is signed out.
    pub fn change_people<E>(
        &self,
        edit: impl FnOnce(&mut People) -> Result<AuditEntry, E>,
    ) -> Result<Result<StoredPeople, E>> {
        self.pool.write(|tx| {
            let before = load(tx)?;
            let mut after = before.clone();
            match edit(&mut after) {
                Ok(entry) => {
                    save(tx, &before, &after).and_then(|()| audit(tx, &entry))?;
                    Ok(Ok(StoredPeople { edition: edition(tx)?, people: after, roster: roster::stored(tx)? }))
                }
                Err(refusal) => Ok(Err(refusal)),
            }
        })
    }

    pub fn password_hash(&self, owner: OwnerId) -> Result<Option<String>> {
        let sql = "SELECT argon2_hash FROM passwords WHERE owner_id = ?1";
        let found = self.pool.read(|tx| tx.query_one(sql, params![owner], |row| row.parsed(0)))?;
        Ok(found.flatten())
    }

    /// Also ends the owner's links and browser sessions, and forgives the guesses at their old password.
    pub fn set_password_hash(&self, owner: OwnerId, hash: &str, entry: &AuditEntry) -> Result<()> {
        let sql = "INSERT INTO passwords (owner_id, argon2_hash) VALUES (?1, ?2)
                   ON CONFLICT (owner_id) DO UPDATE SET argon2_hash = excluded.argon2_hash";
        self.pool.write(|tx| {
            tx.execute(sql, params![owner, hash])?;
            tx.execute(END_SIGN_INS, params![owner])?;
            tx.execute(FORGIVE_GUESSES, params![owner])?;
            audit(tx, entry)
        })
    }

    /// Ends the owner's password, links, browser sessions and tie to an identity provider.
    pub fn end_access(&self, owner: OwnerId) -> Result<()> {
        self.pool.write(|tx| end_access(tx, owner))
    }

    /// Signs out everyone who is not an active user.
    pub fn end_sign_ins_outside(&self, people: &People) -> Result<()> {
        let sql = "SELECT DISTINCT owner_id FROM sign_ins";
        let mut outside =
            self.pool.read(|tx| tx.query(sql, params![], |row| row.id(0, OwnerId::from_bytes)))?;
        outside.retain(|id| people.active_user(*id).is_none());
        // Most starts change nothing, and should not wait for a writer.
        if outside.is_empty() {
            return Ok(());
        }
        self.pool.write(|tx| tx.execute_each(END_SIGN_INS, outside.iter().map(|id| params![*id])))
    }

    /// The newest first.
    pub fn audit_log(&self, paging: Paging) -> Result<Page<AuditEntry>> {
        let listing =
            Listing { columns: "facts", from: "audit_log", extra: "", order: "id DESC", is_capped: false };
        self.pool.read(|tx| Conditions::default().page(tx, &listing, paging, |row| row.facts(0)))
    }
}

fn end_access(tx: &mut Tx, owner: OwnerId) -> Result<()> {
    [
        "DELETE FROM passwords WHERE owner_id = ?1",
        "DELETE FROM sso_identities WHERE owner_id = ?1",
        END_SIGN_INS,
        FORGIVE_GUESSES,
    ]
    .iter()
    .try_for_each(|sql| tx.execute(sql, params![owner]))
}

/// Every change has an audit entry, so the last one's number tells whether anything changed.
fn edition(tx: &mut Tx) -> Result<i64> {
    let last = tx.query_one("SELECT max(id) FROM audit_log", params![], |row| row.optional_int(0))?;
    Ok(last.flatten().unwrap_or(0))
}

pub fn audit(tx: &mut Tx, entry: &AuditEntry) -> Result<()> {
    let id = edition(tx)? + 1;
    tx.execute("INSERT INTO audit_log (id, facts) VALUES (?1, ?2)", params![id, packed(entry)?])
}

fn load(tx: &mut Tx) -> Result<People> {
    let owners = tx.query("SELECT facts FROM people", params![], |row| row.facts::<Owner>(0))?;
    let teams = tx.query("SELECT facts FROM teams", params![], |row| row.facts::<Team>(0))?;
    let tokens = tx.query("SELECT token_hash, facts FROM tokens", params![], |row| {
        Ok((row.id(0, TokenHash::from_bytes)?, row.facts(1)?))
    })?;
    Ok(snapshot::people(owners, teams, tokens))
}

fn save(tx: &mut Tx, before: &People, after: &People) -> Result<()> {
    let upsert = |table: &str, key: &str, value: &str| {
        format!(
            "INSERT INTO {table} ({key}, {value}) VALUES (?1, ?2) ON CONFLICT ({key}) DO UPDATE SET {value} = excluded.{value}"
        )
    };
    for (id, owner) in after.owners.iter().filter(|(id, owner)| before.owners.get(id) != Some(owner)) {
        tx.execute(&upsert("people", "id", "facts"), params![*id, packed(owner)?])?;
        tx.execute(&upsert("owners", "id", "name"), params![*id, &owner.name])?;
        if !before.owners.contains_key(id) {
            end_access(tx, *id)?;
        } else if !owner.active {
            tx.execute(END_SIGN_INS, params![*id])?;
        }
    }
    for id in before.owners.keys().filter(|id| !after.owners.contains_key(id)) {
        tx.execute("DELETE FROM people WHERE id = ?1", params![*id])?;
    }
    for (id, team) in after.teams.iter().filter(|(id, team)| before.teams.get(id) != Some(team)) {
        tx.execute(&upsert("teams", "id", "facts"), params![id, packed(team)?])?;
    }
    for id in before.teams.keys().filter(|id| !after.teams.contains_key(id)) {
        tx.execute("DELETE FROM teams WHERE id = ?1", params![id])?;
    }
    for (hash, token) in after.tokens.iter().filter(|(hash, token)| before.tokens.get(hash) != Some(token)) {
        tx.execute(
            &upsert("tokens", "token_hash", "facts"),
            params![hash.as_bytes().to_vec(), packed(token)?],
        )?;
    }
    Ok(())
}
