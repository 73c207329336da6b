//! The inventory of machines: each identity, and its revocation and deletion.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_analysis::governance::IdentityState;
use wakeline_core::{IdentityId, Machine, Name, OwnerId, Time};
use wakeline_store::{AuditEntry, IdentityFilter, Page, Paging, StoredIdentity};

use super::people::Changed;
use super::{ById, paging};
use crate::access::{Capability, MACHINES};
use crate::directory::Done;
use crate::failure::Failure;
use crate::routes::{Call, DELETE, GET, POST, Routes};
use crate::{governance, words};

const PATH: &str = "/api/v1/admin/identities";
const NO_IDENTITY: Failure = Failure::NotFound("There is no identity with this id.");

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IdentityQuery {
    group: Option<String>,
    project: Option<String>,
    /// A user's email, or a service account's name.
    owner: Option<Name>,
    agent_type: Option<Name>,
    state: Option<IdentityState>,
    page: Option<u64>,
    /// Up to 200.
    page_size: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct IdentityView {
    pub id: IdentityId,
    pub owner_id: OwnerId,
    pub owner: Option<String>,
    pub project: Option<Name>,
    /// The group of its latest session, if it has no project.
    pub namespace: Option<Name>,
    pub agent_type: Name,
    /// The same for all identities on one machine. It is not the fingerprint.
    pub machine: Machine,
    pub state: IdentityState,
    pub registered_at: Option<Time>,
    pub last_used_at: Time,
    pub revoked_at: Option<Time>,
}

pub fn add(routes: &mut Routes) {
    let one = format!("{PATH}/{{id}}");
    routes.api(GET, PATH, MACHINES, "List agents' identities, the last used first", list);
    routes.api(POST, &format!("{one}/revoke"), MACHINES, "Revoke an identity", revoke);
    // Deleting lifts a revocation, and changes past counts.
    routes.api(DELETE, &one, Capability::Administration, "Delete an identity", delete);
}

impl IdentityQuery {
    pub fn paging(&self) -> Result<Paging, Failure> {
        paging(self.page, self.page_size)
    }
}

impl IdentityView {
    pub fn of(StoredIdentity { identity, owner_name }: StoredIdentity, now: Time) -> Self {
        let project = identity.container.project().cloned();
        Self {
            id: identity.id(),
            owner_id: identity.owner,
            owner: owner_name,
            namespace: project.is_none().then(|| identity.container.path().clone()),
            project,
            machine: identity.machine,
            state: identity.state(now),
            registered_at: identity.registered_at,
            last_used_at: identity.used_at,
            revoked_at: identity.revoked_at,
            agent_type: identity.agent_type,
        }
    }
}

pub fn list(call: &Call<'_>, query: IdentityQuery) -> Result<Page<IdentityView>, Failure> {
    let (paging, now) = (query.paging()?, call.console.clock.now());
    let scopes = match governance::scope(query.group.as_deref(), query.project.as_deref())? {
        Some(scope) => call.viewer.require_governs(Some(&scope)).map(|()| vec![Some(scope)])?,
        None => call.viewer.governed(),
    };
    let agent_type = query.agent_type.map(|name| Name::new(&name.to_lowercase()));
    let filter = IdentityFilter { scopes, owner: query.owner, agent_type, state: query.state };
    Ok(call.console.store.identities(&filter, paging, now)?.map(|stored| IdentityView::of(stored, now)))
}

pub fn revoke(call: &Call<'_>, id: ById) -> Result<Changed, Failure> {
    let (id, entry) = to_change(call, id, "identity.revoked")?;
    Ok(call.console.store.revoke_identity(id, &entry).map(|()| Changed {})?)
}

pub fn delete(call: &Call<'_>, id: ById) -> Result<Changed, Failure> {
    let (id, entry) = to_change(call, id, "identity.deleted")?;
    call.console.store.delete_identity(id, &entry)?.then_some(Changed {}).ok_or(NO_IDENTITY)
}

/// One outside the viewer's groups is answered as if it did not exist.
fn to_change(call: &Call<'_>, ById { id }: ById, action: &str) -> Result<(IdentityId, AuditEntry), Failure> {
    let id = id.parse().or(Err(NO_IDENTITY))?;
    let is_governed = |found: &StoredIdentity| call.viewer.governs(Some(&found.identity.container));
    let StoredIdentity { identity, owner_name } =
        call.console.store.identity(id)?.filter(is_governed).ok_or(NO_IDENTITY)?;
    let detail = format!("{} on {} in {}", identity.agent_type, identity.machine, identity.container.path());
    let done = Done::new(action, &Name::new(&words::or_unknown(owner_name)), detail);
    Ok((id, done.by(&call.viewer.user.name, call.console.clock.now())))
}
