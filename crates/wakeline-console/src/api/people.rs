//! Administration: users, service accounts, teams, keys and the audit log.

pub mod keys;
pub mod owners;
pub mod teams;

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_core::{CallerKind, People};
use wakeline_store::{AuditEntry, Page};

use super::PageQuery;
use super::query::page_of;
use crate::access::Capability::{Account, Administration};
use crate::directory::Done;
use crate::failure::Failure;
use crate::routes::{Call, DELETE, GET, PATCH, POST, PUT, Routes};

pub fn add(routes: &mut Routes) {
    use CallerKind::{ServiceAccount, User};
    let at = |path: &str| format!("/api/v1/admin/{path}");

    let admin = Administration;
    routes.api(GET, &at("users"), admin, "List users", |call, query| listed(owners::all(call, User), query));
    routes.api(POST, &at("users"), admin, "Add a user", |call, new| owners::create(call, User, new));
    routes.api(POST, &at("users/{id}/sign-in-link"), admin, "Issue a one-time link", owners::invite);
    routes.api(GET, &at("service-accounts"), admin, "List service accounts", |call, query| {
        listed(owners::all(call, ServiceAccount), query)
    });
    routes.api(POST, &at("service-accounts"), admin, "Add a service account", |call, new| {
        owners::create(call, ServiceAccount, new)
    });
    for path in [at("users/{id}"), at("service-accounts/{id}")] {
        routes.api(PATCH, &path, admin, "Change the fields that are given", owners::update);
        routes.api(DELETE, &path, admin, "Delete an owner with all their data", owners::delete);
    }
    routes.api(GET, &at("teams"), admin, "List teams", |call, query| listed(teams::all(call), query));
    routes.api(POST, &at("teams"), admin, "Add a team", teams::create);
    routes.api(PUT, &at("teams/{id}"), admin, "Replace a team's settings", teams::replace);
    routes.api(DELETE, &at("teams/{id}"), admin, "Delete a team that has no members", teams::delete);
    routes.api(GET, &at("keys"), admin, "List keys", |call, query| listed(keys::all(call, None), query));
    routes.api(POST, &at("keys"), admin, "Create a key for any owner", keys::create);
    routes.api(DELETE, &at("keys/{id}"), admin, "Revoke a key", keys::revoke);
    routes.api(GET, &at("audit-log"), admin, "List administrative changes", audit_log);
    routes.api(GET, "/api/v1/account/keys", Account, "List your keys", |call, query| {
        listed(keys::all(call, Some(call.viewer.id)), query)
    });
    routes.api(POST, "/api/v1/account/keys", Account, "Create a key of your own", keys::create);
    routes.api(DELETE, "/api/v1/account/keys/{id}", Account, "Revoke a key of your own", keys::revoke);
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Entry")]
pub struct Entry<T> {
    #[serde(flatten)]
    pub value: T,
    /// It comes from the configuration, and cannot be changed here.
    pub configured: bool,
}

/// The answer to a change that has nothing to show.
#[derive(Serialize, JsonSchema)]
pub struct Changed {}

pub fn audit_log(call: &Call<'_>, query: PageQuery) -> Result<Page<AuditEntry>, Failure> {
    Ok(call.console.store.audit_log(query.paging()?)?)
}

pub fn listed<T>(all: Vec<T>, query: PageQuery) -> Result<Page<T>, Failure> {
    Ok(page_of(all, query.paging()?))
}

fn change(
    call: &Call<'_>,
    edit: impl FnOnce(&People, &mut People) -> Result<Done, Failure>,
) -> Result<Changed, Failure> {
    let console = call.console;
    console.directory.change(&console.store, call.by(), edit)?;
    Ok(Changed {})
}

fn refuse_if_configured(is_configured: bool) -> Result<(), Failure> {
    match is_configured {
        true => Err(Failure::Conflict("This comes from the configuration file. Change it there.".into())),
        false => Ok(()),
    }
}

fn check_slug(field: &str, text: &str) -> Result<(), Failure> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && text.len() <= 64 && text.starts_with(char::is_alphanumeric) {
        return Ok(());
    }
    Err(Failure::BadRequest(format!(
        "`{field}` must be up to 64 letters, digits, dots, hyphens and underscores, and start with a letter or digit."
    )))
}
