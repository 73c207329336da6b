//! Users and service accounts.

use maud::{Markup, html};
use wakeline_core::{CallerKind, Owner};

use super::{KEYS, SERVICE_ACCOUNTS, USERS, back, keys};
use crate::api::PageQuery;
use crate::api::people::owners::{self, ByOwner, NewOwner, OwnerChange};
use crate::api::people::{self, Entry};
use crate::failure::Failure;
use crate::pages::form::{self, Form};
use crate::pages::parts::{self, card, grid, values};
use crate::pages::{Screen, controls};
use crate::routes::Call;
use crate::words;

pub fn list(call: &Call<'_>, kind: CallerKind, query: PageQuery) -> Result<Screen, Failure> {
    let (title, about, label, add) = match kind {
        CallerKind::User => {
            ("Users", "People who sign in, and whose agents use the gateway", "Email", "Add user")
        }
        CallerKind::ServiceAccount => {
            ("Service accounts", "Owners of keys for CI and other automation", "Name", "Add service account")
        }
    };
    let page = people::listed(owners::all(call, kind), query)?;
    let rows = page.items.iter().map(|Entry { value: owner, configured }| {
        [
            html! { a href=(path(owner)) { (owner.name) } },
            html! { @if let Some(team) = &owner.team { (team) " · " (words::label(owner.role)) } @else { (parts::figure("None")) } },
            html! {
                span.badge.succeeded[owner.active] { @if owner.active { "Active" } @else { "Inactive" } } " "
                @if owner.platform_admin { span.badge.open { "Platform admin" } " " }
                @if *configured { (form::configured()) }
            },
        ]
    });
    let fields = |form: &Form<'_>| html! { (form.required(label, "name")) (settings(call, form, &Owner::new(kind, ""))) };
    let content = html! {
        (parts::heading(title, about, html! {}))
        (card(add, form::post(call, list_path(kind), "Add", fields)))
        @if page.total > 0 { .card { (grid([label, "Team", "Status"], 3, rows)) } }
        (controls::paging(call.incoming, &page, query.paging()?))
    };
    Ok(Screen::page(title, content))
}

pub fn show(call: &Call<'_>, ByOwner { id }: ByOwner) -> Result<Screen, Failure> {
    let Entry { value: owner, configured } = owners::find(call, id)?;
    let fields = |form: &Form<'_>| {
        html! {
            (form.choice("Status", "active", &owner.active.to_string(), [("true", "Active"), ("false", "Inactive")]))
            (settings(call, form, &owner))
        }
    };
    let invite = html! { @if owner.active && owner.kind == CallerKind::User {
        form method="post" action={ (path(&owner)) "/sign-in-link" } { button { "Issue a sign-in link" } }
    } };
    let content = html! {
        (parts::heading(&owner.name, html! { a href=(list_path(owner.kind)) { "Back to the list" } }, invite))
        (card("Settings", html! {
            @if configured { p.note { "These come from the configuration file. Change them there." } (fixed(&owner)) }
            @else { (form::post(call, &path(&owner), "Save", fields)) }
        }))
        (keys::of_owner(call, &owner, KEYS))
        @if !configured { (card("Delete", html! {
            p.note { "Deleting removes their keys, sessions, requests and spend for good. Making them inactive keeps all that." }
            .toolbar { (form::confirmed(call, &format!("{}/delete", path(&owner)), "Delete…", "Delete with all data")) }
        })) }
    };
    Ok(Screen::page(&owner.name, content))
}

pub fn create(call: &Call<'_>, kind: CallerKind, new: NewOwner) -> Result<Screen, Failure> {
    Ok(Screen::Redirect(path(&owners::create(call, kind, new)?)))
}

pub fn update(call: &Call<'_>, mut wanted: OwnerChange) -> Result<Screen, Failure> {
    // The form sends every field, and "None" as a blank.
    wanted.team.get_or_insert(None);
    Ok(Screen::Redirect(list_path(owners::update(call, wanted)?.kind).into()))
}

pub fn delete(call: &Call<'_>, owner: ByOwner) -> Result<Screen, Failure> {
    back(list_path(owners::find(call, owner.id)?.value.kind), owners::delete(call, owner))
}

pub fn invite(call: &Call<'_>, owner: ByOwner) -> Result<Screen, Failure> {
    let user = owners::find(call, owner.id)?.value;
    let link = owners::invite(call, owner)?.url;
    let about = format!(
        "It signs {} in once, within three days. Their password, other links and tie to single sign-on have ended",
        user.name
    );
    Ok(keys::shown_once("Sign-in link", &about, &link, &path(&user), html! {}))
}

fn fixed(owner: &Owner) -> Markup {
    let of_user = [
        ("Role in the team", words::label(owner.role)),
        ("Platform admin", if owner.platform_admin { "Yes" } else { "No" }.into()),
    ];
    let of_any = [
        ("Status", if owner.active { "Active" } else { "Inactive" }.into()),
        ("Wakeline reads", form::reads(owner.payload_policy).into()),
        ("Team", owner.team.as_deref().unwrap_or("None").into()),
    ];
    values(of_any.into_iter().chain(of_user.into_iter().filter(|_| owner.kind == CallerKind::User)))
}

fn settings(call: &Call<'_>, form: &Form<'_>, owner: &Owner) -> Markup {
    let people = call.console.directory.people();
    let teams = people.teams.values().map(|team| (team.id.as_str(), team.name.as_str()));
    // Otherwise saving would quietly take them out of a team that has left the configuration.
    let gone =
        owner.team.iter().filter(|id| !people.teams.contains_key(*id)).map(|id| (id.as_str(), id.as_str()));
    html! {
        (form.choice("Team", "team", owner.team.as_deref().unwrap_or_default(), [("", "None")].into_iter().chain(gone).chain(teams)))
        @if owner.kind == CallerKind::User {
            (form.choice("Role in the team", "role", owner.role.into(), [("member", "Member"), ("admin", "Admin"), ("owner", "Owner")]))
            (form.choice("Platform admin", "platform_admin", &owner.platform_admin.to_string(), [("false", "No"), ("true", "Yes")]))
        }
        (form.payloads(owner.payload_policy))
    }
}

fn list_path(kind: CallerKind) -> &'static str {
    if kind == CallerKind::User { USERS } else { SERVICE_ACCOUNTS }
}

pub fn path(owner: &Owner) -> String {
    format!("{}/{}", list_path(owner.kind), owner.id)
}
