//! The administration pages, and each person's account.

mod keys;
mod owners;
mod teams;

use maud::html;
use wakeline_core::CallerKind::{ServiceAccount, User};

use super::parts::{self, grid};
use super::{Screen, controls, form};
use crate::access::Capability::{Account, Administration};
use crate::api::people::owners::ByOwner;
use crate::api::{PageQuery, people};
use crate::failure::Failure;
use crate::routes::{Call, GET, Nothing, POST, Routes, Section};

const USERS: &str = "/admin/users";
const SERVICE_ACCOUNTS: &str = "/admin/service-accounts";
const TEAMS: &str = "/admin/teams";
const KEYS: &str = "/admin/keys";
const ACCOUNT: &str = "/admin/account";
const FIRST_PAGE: PageQuery = PageQuery { page: None, page_size: None };

pub fn add(routes: &mut Routes) {
    let (admin, menu) = (Administration, Section::Administration);
    let team_list = |call: &Call<'_>| teams::list(call, Nothing {});
    let account = |call: &Call<'_>| keys::account(call, Nothing {});
    let owner = |call: &Call<'_>| owners::show(call, ByOwner { id: form::sent(call, "id")? });
    let key_owner = |call: &Call<'_>| owners::show(call, ByOwner { id: form::sent(call, "owner_id")? });
    routes.page(GET, USERS, admin, |call, query| owners::list(call, User, query)).in_menu(menu, "Users");
    routes.form(
        USERS,
        admin,
        |call| owners::list(call, User, FIRST_PAGE),
        |call, new| owners::create(call, User, new),
    );
    routes.page(POST, &format!("{USERS}/{{id}}/sign-in-link"), admin, owners::invite);
    routes.page(GET, TEAMS, admin, teams::list).in_menu(menu, "Teams");
    routes.form(TEAMS, admin, team_list, |call, new| back(TEAMS, people::teams::create(call, new)));
    routes.form(&format!("{TEAMS}/{{id}}"), admin, team_list, |call, new| {
        back(TEAMS, people::teams::replace(call, new))
    });
    routes.form(&format!("{TEAMS}/{{id}}/delete"), admin, team_list, |call, id| {
        back(TEAMS, people::teams::delete(call, id))
    });
    routes
        .page(GET, SERVICE_ACCOUNTS, admin, |call, query| owners::list(call, ServiceAccount, query))
        .in_menu(menu, "Service accounts");
    routes.form(
        SERVICE_ACCOUNTS,
        admin,
        |call| owners::list(call, ServiceAccount, FIRST_PAGE),
        |call, new| owners::create(call, ServiceAccount, new),
    );
    for list in [USERS, SERVICE_ACCOUNTS] {
        routes.page(GET, &format!("{list}/{{id}}"), admin, owners::show);
        routes.form(&format!("{list}/{{id}}"), admin, owner, owners::update);
        routes.form(&format!("{list}/{{id}}/delete"), admin, owner, owners::delete);
    }
    routes.page(GET, KEYS, admin, keys::list).in_menu(menu, "Keys");
    routes.form(KEYS, admin, key_owner, |call, new| keys::create(call, KEYS, new));
    routes.page(POST, &format!("{KEYS}/{{id}}/revoke"), admin, |call, id| {
        back(KEYS, people::keys::revoke(call, id))
    });
    routes.page(GET, "/admin/audit-log", admin, audit_log).in_menu(menu, "Audit log");
    routes.page(GET, ACCOUNT, Account, keys::account).in_menu(Section::You, "Account");
    routes.form(ACCOUNT, Account, account, |call, new| keys::create(call, ACCOUNT, new));
    routes.page(POST, &format!("{ACCOUNT}/{{id}}/revoke"), Account, |call, id| {
        back(ACCOUNT, people::keys::revoke(call, id))
    });
    routes.form(&format!("{ACCOUNT}/password"), Account, account, keys::change_password);
}

fn back<T>(path: &str, result: Result<T, Failure>) -> Result<Screen, Failure> {
    result.map(|_| Screen::Redirect(path.into()))
}

fn audit_log(call: &Call<'_>, query: PageQuery) -> Result<Screen, Failure> {
    let log = people::audit_log(call, query)?;
    let rows = log.items.iter().map(|entry| {
        let action = entry.action.replace(['.', '_'], " ");
        [
            parts::time(entry.at, "%b %-d, %Y, %H:%M"),
            html! { (entry.actor) },
            html! { (action) },
            html! { (entry.subject) },
            html! { span.detail { (entry.detail) } },
        ]
    });
    let content = html! {
        (parts::heading("Audit log", "Every change to people, teams, keys and calibration. Times are UTC", html! {}))
        @if log.total == 0 { section.notice { p { "Nothing has changed yet. Add a user or create a key, and it appears here." } } }
        @else { .card { (grid(["When", "Who", "What", "Subject", "Detail"], 5, rows)) } }
        (controls::paging(call.incoming, &log, query.paging()?))
    };
    Ok(Screen::page("Audit log", content))
}
