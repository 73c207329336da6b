//! Administration: users, service accounts, teams, keys and the audit log.

pub mod keys;
pub mod owners;
pub mod teams;

use axum::http::Method;
use schemars::JsonSchema;
use serde::Serialize;
use wakeline_core::{CallerKind, People};
use wakeline_store::{AuditEntry, Page};

use super::logs::PageQuery;
use super::paging;
use crate::access::Capability::{Account, Administration};
use crate::directory::Done;
use crate::failure::Failure;
use crate::routes::{Call, Routes};

pub fn add(routes: &mut Routes) {
    use CallerKind::{ServiceAccount, User};
    let at = |path: &str| format!("/api/v1/admin/{path}");
    let (get, post, patch, delete) = (|| Method::GET, || Method::POST, || Method::PATCH, || Method::DELETE);
    let admin = Administration;
    routes
        .api(get(), &at("users"), admin, "List users", |call, query| listed(owners::all(call, User), query));
    routes.api(post(), &at("users"), admin, "Add a user", |call, new| owners::create(call, User, new));
    routes.api(post(), &at("users/{id}/sign-in-link"), admin, "Issue a one-time link", owners::invite);
    routes.api(get(), &at("service-accounts"), admin, "List service accounts", |call, query| {
        listed(owners::all(call, ServiceAccount), query)
    });
    routes.api(post(), &at("service-accounts"), admin, "Add a service account", |call, new| {
        owners::create(call, ServiceAccount, new)
    });
    for path in [at("users/{id}"), at("service-accounts/{id}")] {
        routes.api(patch(), &path, admin, "Change the fields that are given", owners::update);
        routes.api(delete(), &path, admin, "Delete an owner with all their data", owners::delete);
    }
    routes.api(get(), &at("teams"), admin, "List teams", |call, query| listed(teams::all(call), query));
    routes.api(post(), &at("teams"), admin, "Add a team", teams::create);
    routes.api(Method::PUT, &at("teams/{id}"), admin, "Replace a team's settings", teams::replace);
    routes.api(delete(), &at("teams/{id}"), admin, "Delete a team that has no members", teams::delete);
    routes.api(get(), &at("keys"), admin, "List keys", |call, query| listed(keys::all(call, None), query));
    routes.api(post(), &at("keys"), admin, "Create a key for any owner", keys::create);
    routes.api(delete(), &at("keys/{id}"), admin, "Revoke a key", keys::revoke);
    routes.api(get(), &at("audit-log"), admin, "List administrative changes", audit_log);
    routes.api(get(), "/api/v1/account/keys", Account, "List your keys", |call, query| {
        listed(keys::all(call, Some(call.viewer.id)), query)
    });
    routes.api(post(), "/api/v1/account/keys", Account, "Create a key of your own", keys::create);
    routes.api(delete(), "/api/v1/account/keys/{id}", Account, "Revoke a key of your own", keys::revoke);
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
    Ok(call.console.store.audit_log(paging(query.page, query.page_size)?)?)
}

pub fn listed<T>(all: Vec<T>, query: PageQuery) -> Result<Page<T>, Failure> {
    let (paging, total) = (paging(query.page, query.page_size)?, all.len() as u64);
    let rest = all.into_iter().skip(((paging.page - 1) * paging.page_size) as usize);
    Ok(Page { items: rest.take(paging.page_size as usize).collect(), total, total_is_capped: false })
}

fn change(
    call: &Call<'_>,
    edit: impl FnOnce(&People, &mut People) -> Result<Done, Failure>,
) -> Result<Changed, Failure> {
    let console = call.console;
    console.directory.change(&console.store, (&call.viewer.user.name, console.clock.now()), edit)?;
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
