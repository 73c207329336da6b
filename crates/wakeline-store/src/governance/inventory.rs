//! Identities as an admin sees and changes them.

use wakeline_analysis::governance::{Container, IDENTITY_LIFETIME, Identity, IdentityState};
use wakeline_analysis::session::Session;
use wakeline_core::{IdentityId, Name, Time};

use super::{containers, identities};
use crate::db::{Row, Tx, params};
use crate::listing::{Conditions, Listing};
use crate::people::audit;
use crate::{AuditEntry, Page, Paging, Result, Store, sessions};

const LISTING: Listing = Listing {
    columns: "m.facts, (SELECT name FROM owners WHERE id = m.owner_id)",
    from: "identities m",
    extra: "",
    order: "m.used_at DESC, m.id",
    is_capped: false,
};

#[derive(Default)]
pub struct IdentityFilter {
    /// Any of them will do. `None` is everything.
    pub scopes: Vec<Option<Container>>,
    pub owner: Option<Name>,
    pub agent_type: Option<Name>,
    pub state: Option<IdentityState>,
}

pub struct StoredIdentity {
    pub identity: Identity,
    pub owner_name: Option<String>,
}

impl Store {
    /// The last used first.
    pub fn identities(
        &self,
        filter: &IdentityFilter,
        paging: Paging,
        now: Time,
    ) -> Result<Page<StoredIdentity>> {
        let within = " OR m.path >= ? AND m.path < ?".repeat(filter.scopes.len());
        let ranges = filter.scopes.iter().flat_map(|scope| containers::range(scope.as_ref()));
        let expiry_if = |state| (filter.state == Some(state)).then_some(now - IDENTITY_LIFETIME);
        let conditions = Conditions::default()
            .and_with(&format!("m.registered_at IS NOT NULL AND (FALSE{within})"), ranges)
            .and("m.owner_id IN (SELECT id FROM owners WHERE lower(name) = lower(?))", filter.owner.as_ref())
            .and("m.agent_type = ?", filter.agent_type.as_ref())
            .and("m.is_revoked = ?", filter.state.map(|state| state == IdentityState::Revoked))
            .and("m.used_at > ?", expiry_if(IdentityState::Active))
            .and("m.used_at <= ?", expiry_if(IdentityState::Expired));
        self.pool.read(|tx| conditions.page(tx, &LISTING, paging, stored))
    }

    pub fn identity(&self, id: IdentityId) -> Result<Option<StoredIdentity>> {
        let Listing { columns, from, .. } = LISTING;
        let sql = format!("SELECT {columns} FROM {from} WHERE m.id = ?1 AND m.registered_at IS NOT NULL");
        self.pool.read(|tx| tx.query_one(&sql, params![id], stored))
    }

    /// Its earlier sessions stay its own. Doing it again changes nothing.
    pub fn revoke_identity(&self, id: IdentityId, entry: &AuditEntry) -> Result<()> {
        self.pool.write(|tx| {
            let Some(identity) = registered(tx, id)?.filter(|one| one.revoked_at.is_none()) else {
                return Ok(());
            };
            identities::save(tx, [&Identity { revoked_at: Some(entry.at), ..identity }])?;
            audit(tx, entry)
        })
    }

    /// Its sessions stay, and are counted by their product. Says whether it was there.
    pub fn delete_identity(&self, id: IdentityId, entry: &AuditEntry) -> Result<bool> {
        self.pool.write(|tx| {
            let Some(identity) = registered(tx, id)? else { return Ok(false) };
            let sql = "SELECT s.facts FROM instances i JOIN sessions s ON s.instance = i.id WHERE i.identity_id = ?1";
            let counted: Vec<Session> = tx.query(sql, params![id], |row| row.facts(0))?;
            // A client whose clock runs ahead may have started one later than now.
            let used_at = counted.iter().map(|session| session.totals.started_at).fold(entry.at, Time::max);
            let deleted_at = Some(used_at);
            identities::save(tx, [&Identity { registered_at: None, revoked_at: None, deleted_at, used_at, ..identity }])?;
            sessions::restate(tx, &counted)?;
            audit(tx, entry).map(|()| true)
        })
    }
}

fn registered(tx: &mut Tx, id: IdentityId) -> Result<Option<Identity>> {
    Ok(identities::one(tx, id)?.filter(|one| one.registered_at.is_some()))
}

fn stored(row: &Row<'_>) -> Result<StoredIdentity> {
    Ok(StoredIdentity { identity: row.facts(0)?, owner_name: row.text(1)?.map(String::from) })
}
