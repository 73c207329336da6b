//! The agent API's changes. Each checks and writes in one transaction, so calls that race take turns.

use wakeline_analysis::governance::{Container, Identity, IdentityState, MAX_PER_OWNER, Refusal};
use wakeline_analysis::session::Declarations;
use wakeline_core::{Declaration, Event, IdentityId, OwnerId, Record, SessionId, Source, Status, Time};

use super::{containers, identities};
use crate::db::Tx;
use crate::{Result, Store, declarations};

type Answer<T> = Result<Result<T, Refusal>>;

/// Gives up with the refusal, if there is one. Nothing may have been written yet.
macro_rules! unless_refused {
    ($checked:expr) => {
        match $checked {
            Ok(value) => value,
            Err(refusal) => return Ok(Err(refusal)),
        }
    };
}

impl Store {
    pub fn register_identity(&self, fresh: Identity) -> Answer<Identity> {
        self.pool.write(|tx| {
            let (stored, now) = (identities::one(tx, fresh.id())?, fresh.used_at);
            match stored.as_ref().filter(|one| one.registered_at.is_some()).map(|one| one.state(now)) {
                Some(IdentityState::Revoked) => return Ok(Err(Refusal::RevokedIdentity)),
                Some(IdentityState::Active) => {}
                _ if identities::in_use(tx, fresh.owner, now)? < MAX_PER_OWNER => {}
                _ => return Ok(Err(Refusal::TooManyIdentities)),
            }
            unless_refused!(name(tx, fresh.owner, &fresh.container, now)?);
            let identity = stored.map_or(fresh.clone(), |stored| stored.renewed(fresh));
            identities::save(tx, [&identity]).map(|()| Ok(identity))
        })
    }

    /// `identity` gives the session its agent type and machine. A session that was opened before stays as it is.
    pub fn open_session(&self, mut start: Declaration, identity: Option<IdentityId>) -> Answer<Declarations> {
        let declared = unless_refused!(Declarations::of(&start).ok_or(Refusal::UnknownSession));
        let (id, container) = (declared.id(), Container::of(&declared.declared.attribution));
        self.pool.write(|tx| {
            let origin = &mut start.origin;
            if let Some(identity) = identity {
                let own = identities::one(tx, identity)?
                    .filter(|one| one.owner == origin.owner && one.registered_at.is_some());
                let own = unless_refused!(own.ok_or(Refusal::UnknownIdentity));
                unless_refused!(own.admits(&container, declared.declared.attribution.agent_type()));
                (origin.agent, origin.machine) = (Some(own.agent_type), Some(own.machine));
                origin.is_coding_agent = true;
            }
            if let Some(opened) = opened(tx, id)? {
                let said = &opened.declared.attribution;
                let (place, agent_type) =
                    (Container::of(said), origin.agent.as_ref().filter(|_| origin.is_coding_agent));
                let is_same = place == container && said.agent_type() == agent_type;
                return Ok(if is_same {
                    Ok(opened)
                } else {
                    Err(Refusal::OtherSession(place.path().clone()))
                });
            }
            unless_refused!(name(tx, origin.owner, &container, start.at)?);
            self.declare(tx, id, start)
        })
    }

    pub fn close_session(
        &self,
        owner: OwnerId,
        id: SessionId,
        end: Event,
        now: Time,
    ) -> Answer<Declarations> {
        self.pool.write(|tx| {
            let own = opened(tx, id)?.filter(|opened| opened.owner == owner);
            let own = unless_refused!(own.ok_or(Refusal::UnknownSession));
            match own.declared.status {
                Status::Running => self.declare(tx, id, own.ending(end, now)),
                status if status == end.status() => Ok(Ok(own)),
                status => Ok(Err(Refusal::Closed(status))),
            }
        })
    }

    fn declare(&self, tx: &mut Tx, id: SessionId, declaration: Declaration) -> Answer<Declarations> {
        self.store_batch(tx, &[Record::Declaration(Box::new(declaration))])?;
        Ok(opened(tx, id)?.ok_or(Refusal::BeforeDeletion))
    }
}

/// Through the agent API, and not only by a hook.
fn opened(tx: &mut Tx, id: SessionId) -> Result<Option<Declarations>> {
    Ok(declarations::find(tx, [id])?.pop().filter(|found| found.declared.sources.contains(Source::AgentApi)))
}

fn name(tx: &mut Tx, owner: OwnerId, container: &Container, at: Time) -> Answer<()> {
    let refused = containers::register(tx, [(owner, container.clone(), at)], |_| true)?;
    Ok(if refused.is_empty() { Ok(()) } else { Err(Refusal::TooManyContainers(container.kind())) })
}
