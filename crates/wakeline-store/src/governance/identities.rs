//! Rows of the `identities` table.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use wakeline_analysis::governance::{Container, Identity, MAX_PER_OWNER};
use wakeline_analysis::session::{Attribution, Session};
use wakeline_core::{Declaration, IdentityId, OwnerId, Record, Source, Time};

use crate::db::{Tx, packed, params};
use crate::{Result, Store, sessions};

impl Store {
    /// Its sessions stay, and are counted by their product. Says whether it was there.
    pub fn delete_identity(&self, id: IdentityId, now: Time) -> Result<bool> {
        self.pool.write(|tx| {
            let Some(identity) = find(tx, [id])?.remove(&id).filter(|one| one.registered_at.is_some()) else {
                return Ok(false);
            };
            let sql = "SELECT s.facts FROM instances i JOIN sessions s ON s.instance = i.id WHERE i.identity_id = ?1";
            let counted: Vec<Session> = tx.query(sql, params![id], |row| row.facts(0))?;
            // A client whose clock runs ahead may have started one later than now.
            let deleted_at = counted.iter().map(|session| session.totals.started_at).chain([now]).max();
            save(tx, [&Identity { registered_at: None, revoked_at: None, deleted_at, ..identity }])?;
            sessions::restate(tx, &counted).map(|()| true)
        })
    }
}

/// Each session's identity, which is registered on first use while its owner is below the limit.
pub fn of(
    tx: &mut Tx,
    sessions: &[(&Session, Attribution)],
    containers: &[Container],
) -> Result<Vec<Option<IdentityId>>> {
    let claim = |((session, attribution), container): (&(&Session, Attribution), &Container)| {
        let (agent_type, at) = (attribution.agent_type()?, session.totals.started_at);
        let identity =
            Identity::new(session.owner, container.project(), agent_type, attribution.machine()?, at);
        Some((identity.id(), identity, at))
    };
    let claims: Vec<_> = sessions.iter().zip(containers).map(claim).collect();
    let mut known = find(tx, claims.iter().flatten().map(|(id, ..)| *id))?;
    let (mut counts, mut new, mut ids) = (HashMap::new(), BTreeMap::new(), Vec::new());
    for claim in claims {
        let Some((id, claimed, at)) = claim else {
            ids.push(None);
            continue;
        };
        let stored = known.get(&id);
        let mut is_own = stored.is_none_or(|stored| stored.covers(at));
        if is_own && stored.is_none_or(|stored| stored.registered_at.is_none()) {
            let count =
                counts.get(&claimed.owner).map_or_else(|| count_of(tx, claimed.owner), |count| Ok(*count))?;
            counts.insert(claimed.owner, count + 1);
            is_own = count < MAX_PER_OWNER;
            if is_own {
                let identity =
                    Identity { deleted_at: stored.and_then(|stored| stored.deleted_at), ..claimed };
                new.insert(id, identity.clone());
                known.insert(id, identity);
            }
        }
        ids.push(is_own.then_some(id));
    }
    save(tx, new.values()).map(|()| ids)
}

/// The declarations among `records`, without what the hooks of a revoked identity say.
pub fn without_revoked<'a>(tx: &mut Tx, records: &'a [Record]) -> Result<Vec<&'a Declaration>> {
    let identity = |Declaration { source, origin, .. }: &Declaration| {
        let agent = origin.agent.as_ref().filter(|_| *source == Source::Hook)?;
        Some(IdentityId::of(origin.owner, origin.project.as_ref(), agent, origin.machine?))
    };
    let mut declarations: Vec<_> = records
        .iter()
        .filter_map(|record| if let Record::Declaration(one) = record { Some(&**one) } else { None })
        .collect();
    let known = find(tx, declarations.iter().filter_map(|one| identity(one)))?;
    declarations.retain(|one| {
        identity(one).and_then(|id| known.get(&id)).is_none_or(|known| !known.is_revoked_before(one.at))
    });
    Ok(declarations)
}

pub fn find(tx: &mut Tx, ids: impl IntoIterator<Item = IdentityId>) -> Result<HashMap<IdentityId, Identity>> {
    let sets = BTreeSet::from_iter(ids).into_iter().map(|id| params![id]);
    let found: Vec<Identity> =
        tx.query_each("SELECT facts FROM identities WHERE id = ?1", sets, |row| row.facts(0))?;
    Ok(found.into_iter().map(|identity| (identity.id(), identity)).collect())
}

pub fn save<'a>(tx: &mut Tx, identities: impl IntoIterator<Item = &'a Identity>) -> Result<()> {
    let row = |one: &Identity| Ok(params![one.id(), one.owner, one.registered_at, packed(one)?]);
    tx.execute_each(
        "INSERT INTO identities (id, owner_id, registered_at, facts) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (id) DO UPDATE SET registered_at = ?3, facts = ?4",
        identities.into_iter().map(row).collect::<Result<Vec<_>>>()?,
    )
}

fn count_of(tx: &mut Tx, owner: OwnerId) -> Result<u64> {
    let sql = "SELECT count(*) FROM identities WHERE owner_id = ?1 AND registered_at IS NOT NULL";
    Ok(tx.query_one(sql, params![owner], |row| row.int(0))?.unwrap_or(0).unsigned_abs())
}
