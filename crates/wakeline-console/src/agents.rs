//! The agent API: what agents, their hooks and imports call with a gateway key.

mod declare;
pub mod hooks;
pub mod providers;
mod refusal;

use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Caller, CallerKind, Inspection, Name, OwnerId, Record};

use crate::failure::Failure;
use crate::routes::{GET, KeyCall, Nothing, Routes};

type FindCaller = dyn Fn(&HeaderMap) -> Option<Caller> + Send + Sync;
type Sink = dyn Fn(&[Record]) -> wakeline_store::Result<()> + Send + Sync;

pub struct Agents {
    /// The owner of a request's key.
    pub caller: Box<FindCaller>,
    /// Returns once the records are in the spool, and never waits for the database.
    pub record: Box<Sink>,
    pub all_projects: bool,
    pub retention: wakeline_store::Retention,
    pub providers: Vec<providers::Offer<String>>,
}

/// What a client needs to make facts for its own owner.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Me {
    pub owner: OwnerId,
    pub kind: CallerKind,
    pub name: Option<Name>,
    /// Keys this owner's fingerprints, and nobody else's.
    pub fingerprint_key: String,
    pub inspection: Inspection,
    /// Only projects under these top-level groups are reported; `null` allows all.
    pub project_roots: Option<Vec<Name>>,
}

pub fn add(routes: &mut Routes) {
    routes.keyed(GET, "/api/v1/agents/me", "Whose key this is, and what its clients may report", me);
    declare::add(routes);
}

fn me(KeyCall { console, caller, .. }: &KeyCall<'_>, _: Nothing) -> Result<Me, Failure> {
    let people = console.directory.people();
    Ok(Me {
        owner: caller.owner,
        kind: caller.kind,
        name: people.owners.get(&caller.owner).map(|owner| owner.name.clone()),
        fingerprint_key: caller.key.to_credential().expose().into(),
        inspection: caller.inspection,
        project_roots: console.project_roots(),
    })
}
