//! Rows of the `identities` table.

use std::collections::{BTreeSet, HashMap};

use wakeline_analysis::governance::{Container, IDENTITY_LIFETIME, Identity, MAX_PER_OWNER};
use wakeline_analysis::session::{Attribution, Session};
use wakeline_core::{Declaration, IdentityId, OwnerId, Record, Source, Time};

use super::containers;
use crate::Result;
use crate::db::{Tx, packed, params};

/// Each session's identity, which is registered on first use while its owner is below the limit.
pub fn of(
    tx: &mut Tx,
    sessions: &[(&Session, Attribution)],
    containers: &[Container],
) -> Result<Vec<Option<IdentityId>>> {
    let claim = |((session, attribution), container): (&(&Session, Attribution), &Container)| {
        let (agent_type, machine) = (attribution.agent_type()?.clone(), attribution.machine()?);
        let fresh =
            Identity::new(session.owner, container.clone(), agent_type, machine, session.totals.started_at);
        Some((fresh.id(), fresh))
    };
    let claims: Vec<_> = sessions.iter().zip(containers).map(claim).collect();
    let mut known = find(tx, claims.iter().flatten().map(|(id, _)| *id))?;
    let (mut counts, mut changed) = (HashMap::new(), BTreeSet::new());
    let mut admit = |(id, fresh): (IdentityId, Identity)| -> Result<_> {
        let (stored, at) = (known.get(&id), fresh.used_at);
        if stored.is_some_and(|stored| !stored.covers(at)) {
            return Ok(None);
        }
        if stored.is_none_or(|stored| stored.registered_at.is_none()) {
            let count =
                counts.get(&fresh.owner).map_or_else(|| in_use(tx, fresh.owner, at), |count| Ok(*count))?;
            counts.insert(fresh.owner, count + 1);
            if count >= MAX_PER_OWNER {
                return Ok(None);
            }
        }
        let renewed = stored.map_or(fresh.clone(), |stored| stored.renewed(fresh));
        if stored != Some(&renewed) {
            known.insert(id, renewed);
            changed.insert(id);
        }
        Ok(Some(id))
    };
    let ids = claims.into_iter().map(|claim| claim.map_or(Ok(None), &mut admit)).collect::<Result<_>>()?;
    save(tx, changed.iter().filter_map(|id| known.get(id))).map(|()| ids)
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

fn find(tx: &mut Tx, ids: impl IntoIterator<Item = IdentityId>) -> Result<HashMap<IdentityId, Identity>> {
    let sets = BTreeSet::from_iter(ids).into_iter().map(|id| params![id]);
    let found: Vec<Identity> =
        tx.query_each("SELECT facts FROM identities WHERE id = ?1", sets, |row| row.facts(0))?;
    Ok(found.into_iter().map(|identity| (identity.id(), identity)).collect())
}

pub fn one(tx: &mut Tx, id: IdentityId) -> Result<Option<Identity>> {
    Ok(find(tx, [id])?.remove(&id))
}

pub fn save<'a>(tx: &mut Tx, identities: impl IntoIterator<Item = &'a Identity>) -> Result<()> {
    let row = |one: &'a Identity| {
        let (path, is_revoked) = (containers::key(&one.container), one.revoked_at.is_some());
        Ok(params![
            one.id(),
            one.owner,
            &one.agent_type,
            path,
            one.registered_at,
            one.used_at,
            is_revoked,
            packed(one)?
        ])
    };
    tx.execute_each(
        "INSERT INTO identities (id, owner_id, agent_type, path, registered_at, used_at, is_revoked, facts)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
         ON CONFLICT (id) DO UPDATE SET path = ?4, registered_at = ?5, used_at = ?6, is_revoked = ?7, facts = ?8",
        identities.into_iter().map(row).collect::<Result<Vec<_>>>()?,
    )
}

/// How many of an owner's identities count toward the limit.
pub fn in_use(tx: &mut Tx, owner: OwnerId, now: Time) -> Result<u64> {
    let sql =
        "SELECT count(*) FROM identities WHERE owner_id = ?1 AND registered_at IS NOT NULL AND used_at > ?2";
    Ok(tx
        .query_one(sql, params![owner, now - IDENTITY_LIFETIME], |row| row.int(0))?
        .unwrap_or(0)
        .unsigned_abs())
}
